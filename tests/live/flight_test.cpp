// record --last.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Flight : public LiveTest {
 protected:
  Words traces() const {
    Words names;
    for (const auto& entry : fs::directory_iterator(folder_)) {
      const std::string name = entry.path().filename();
      if (name.find(".schedwhy") != std::string::npos) names.push_back(name);
    }
    std::ranges::sort(names);
    return names;
  }
  bool appears(const std::string& name) const {
    return eventually([&] { return fs::exists(path(name)); });
  }
};

TEST_F(Flight, OnePlantedStallLeavesOneTraceThatNamesTheCulprit) {
  // An emulated machine has stalls of its own.
  const double slow = in_guest() ? 8 : 1;
  const auto seconds = [slow](double time) { return std::to_string(time * slow); };
  const Outcome outcome =
      schedwhy({"record", "--last", seconds(0.3), "--after", seconds(0.1), "--longer-than",
                seconds(0.04) + "s", "--deadline", seconds(0.045) + "s", "--thread", "victim", "--",
                workload_, "one-stall", in_guest() ? "9" : "2", seconds(0.05)});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  ASSERT_THAT(traces(), ElementsAre("trace-001.schedwhy")) << outcome.err;
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("Saved trace-001.schedwhy"), HasSubstr("culprit")));
  EXPECT_EQ(fs::status(path("trace-001.schedwhy")).permissions(), static_cast<fs::perms>(0600));

  const Json stall = json_of({"explain", "trace-001.schedwhy"})["stalls"].at(0);
  EXPECT_EQ(stall["name"], "victim");
  // On a busy machine, others take their share of the core meanwhile.
  EXPECT_TRUE(std::ranges::any_of(stall["causes"], [](const Json& cause) {
    return cause["kind"] == "core_taken" && cause["by"].is_object() && cause["by"]["name"] == "culprit" &&
           cause["duration_ns"] > 10'000'000;
  })) << stall;

  const Outcome summary = schedwhy({"summary", "trace-001.schedwhy", "--format", "json"});
  EXPECT_EQ(summary.err, "");
  const Json trace = summary.json()["trace"];
  const auto length = trace["end_ns"].get<std::int64_t>() - trace["start_ns"].get<std::int64_t>();
  EXPECT_EQ(trace["complete"], true);
  EXPECT_THAT(static_cast<double>(length) / 1e9,
              testing::AllOf(testing::Ge(0.4 * slow), testing::Lt(0.8 * slow)));
  // The main thread sleeps throughout.
  EXPECT_EQ(named(summary.json()["threads"], "workload")["sleeping_ns"], length);
  EXPECT_GE(named(summary.json()["threads"], "victim")["queued_max_ns"], 0.049e9 * slow);
}

TEST_F(Flight, ASignalSavesNumberedTracesUpToTheCapAndReplacesNothing) {
  write_file("night-002.schedwhy", "earlier");
  Process recorder({binary_, "record", "--last", "1s", "--after", "0", "--max-traces", "3", "-o",
                    "night.schedwhy", "--", "sh", "-c", "echo ready; exec sleep 600"},
                   launch_);
  ASSERT_EQ(recorder.first_line(), "ready");
  for (const char* name : {"night-001.schedwhy", "night-003.schedwhy"}) {
    recorder.signal(SIGUSR1);
    ASSERT_TRUE(appears(name));
    EXPECT_EQ(named(json_of({"summary", name, "--all"})["threads"], "kthreadd")["target"], false);
  }
  recorder.signal(SIGUSR1);
  usleep(100'000);
  recorder.signal(SIGTERM);
  EXPECT_THAT(recorder.wait().err, HasSubstr("1 more trace was not saved"));
  EXPECT_EQ(traces().size(), 3);
  EXPECT_EQ(read_file("night-002.schedwhy"), "earlier");

  const Outcome again =
      schedwhy({"record", "--last", "1s", "--max-traces", "3", "-o", "night.schedwhy", "true"});
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.err, HasSubstr("no room for another trace"));
}

TEST_F(Flight, RecordersThatSaveAtOnceShareTheNumbers) {
  const Words command{
      binary_, "record", "-q", "--last", "1s", "--save-at-end", "sh", "-c", "echo ready; exec sleep 600"};
  std::array<Process, 3> recorders{{{command, launch_}, {command, launch_}, {command, launch_}}};
  for (const Process& recorder : recorders) ASSERT_EQ(recorder.first_line(), "ready");
  for (const Process& recorder : recorders) recorder.signal(SIGTERM);
  std::set<std::string> named;
  for (Process& recorder : recorders) {
    const std::string said = recorder.wait().err;
    named.insert(said.substr(said.find("trace-00"), std::strlen("trace-001.schedwhy")));
  }
  EXPECT_THAT(named, testing::ElementsAre("trace-001.schedwhy", "trace-002.schedwhy", "trace-003.schedwhy"));
  for (const std::string& name : named) EXPECT_EQ(json_of({"summary", name})["trace"]["complete"], true);
}

TEST_F(Flight, ABlockedStderrCostsNoTrace) {
  launch_.before_exec = [] {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_NONBLOCK) != 0) _exit(126);
    while (write(ends[1], "full", 4) > 0) {
    }
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
  };
  Process recorder({binary_, "record", "-q", "--source", best_source(), "--last", "1s", "--after", "0", "--",
                    "sh", "-c", "echo ready; exec sleep 600"},
                   launch_);
  ASSERT_EQ(recorder.first_line(), "ready");
  for (const char* name : {"trace-001.schedwhy", "trace-002.schedwhy"}) {
    recorder.signal(SIGUSR1);
    ASSERT_TRUE(appears(name));
  }
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait().status, 128 + SIGTERM);
}

TEST_F(Flight, TheProgramCanAskForATrace) {
  const Outcome outcome = schedwhy({"record", "-q", "--last", "5s", "--", workload_, "mark-each-kind"});
  EXPECT_THAT(traces(), ElementsAre("trace-001.schedwhy"));
  EXPECT_THAT(outcome.err, HasSubstr("asked for a trace: save"));
}

TEST_F(Flight, WithoutATriggerNothingIsLeftUnlessAsked) {
  const Outcome outcome = schedwhy({"record", "--last", "1s", "--", "sh", "-c", "exit 4"});
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.err, HasSubstr("Nothing triggered"));
  EXPECT_THAT(traces(), ElementsAre());

  const Outcome asked = schedwhy({"record", "--last", "60s", "--save-at-end", "--max-size", "256K", "--",
                                  workload_, "ping-pong", in_guest() ? "30000" : "100000"});
  ASSERT_THAT(traces(), ElementsAre("trace-001.schedwhy")) << asked.err;
  EXPECT_THAT(fs::file_size(path("trace-001.schedwhy")),
              testing::AllOf(testing::Gt(128 << 10), testing::Le(256 << 10)));
  const Json ping = named(json_of({"summary", "trace-001.schedwhy"})["threads"], "ping");
  EXPECT_EQ(sum_of_states(ping), ping["lifetime_ns"]);
}

TEST_F(Flight, RefusesOptionsThatCannotWork) {
  for (const auto& [arguments, message] : std::vector<std::pair<Words, std::string>>{
           {{"--longer-than", "5ms"}, "add --last"},
           {{"--last", "1ms"}, "from 100ms"},
           {{"--last", "1s", "--longer-than", "2s"}, "less than --last"},
           {{"--last", "1s", "--max-traces", "0"}, "from 1 to"},
           {{"--last", "1s", "--max-size", "1K"}, "from 256K"},
           {{"--last", "1s", "-o", "nowhere/trace"}, "Cannot write nowhere/trace-001"},
           {{"--last", "1s", "--longer-than", "5ms", "--source", "proc"}, "no single switch"},
       }) {
    const Outcome outcome = schedwhy(Words{"record"} + arguments + Words{"--", "touch", "ran"});
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_FALSE(fs::exists(path("ran")));
  }
}

}  // namespace
}  // namespace schedwhy::test
