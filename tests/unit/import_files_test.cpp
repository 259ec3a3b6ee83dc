// Real recordings: the public samples, and one workload that perf, trace-cmd and we recorded at once.
#include <random>

#include "unit/foreign.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;

class Samples : public ForeignTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(SAMPLES "/expected.json")) GTEST_SKIP() << "the public samples are not here";
  }
  static std::string sample(const std::string& name) { return SAMPLES "/" + name; }
};

TEST_F(Samples, GiveTheExpectedFigures) {
  for (const Json& expected : Json::parse(read_file(sample("expected.json")))) {
    SCOPED_TRACE(expected["file"]);
    const bool is_profile =
        expected.contains("samples") || expected["file"].get<std::string>().starts_with("perf-script");
    const Json answer = json_of({is_profile ? "report" : "summary", sample(expected["file"])});
    // That one is an excerpt: it has 4,454 of the 109,218 events that its header counts.
    EXPECT_EQ(answer["trace"]["complete"],
              expected["file"] != "ftrace-text/tracecompass-android-atrace-tgid.txt");
    for (const char* key : {"switches", "samples"}) {
      if (expected.contains(key)) EXPECT_EQ(answer["trace"][key], expected[key]);
    }
    const Json running = expected.value("running_ns", Json::object());
    for (const auto& [tid, time] : running.items())
      EXPECT_EQ(only(answer["threads"], "tid", std::stoi(tid))["running_ns"], time);
    for (const Json& thread : answer.value("threads", Json::array()))
      EXPECT_EQ(sum_of_states(thread), thread["lifetime_ns"]);
  }
}

TEST_F(Samples, GiveTheirPublishersFigures) {
  const Json binary = json_of({"timeline", sample("trace-dat/bart-arm64-6cpu-ls-v6.dat")})["runs"];
  const Json text =
      json_of({"timeline", sample("ftrace-text/trappy-arm64-report-plugin-format.txt")})["runs"];
  ASSERT_EQ(binary.size(), text.size());
  for (std::size_t run = 0; run < text.size(); ++run) {
    EXPECT_EQ((Json{binary[run]["tid"], binary[run]["end_reason"]}),
              (Json{text[run]["tid"], text[run]["end_reason"]}));
    EXPECT_NEAR(binary[run]["start_ns"].get<double>(), text[run]["start_ns"].get<double>(), 1000);
  }
  const Json ls =
      json_of({"timeline", sample("trace-dat/bart-arm64-6cpu-ls-v6.dat"), "--thread", "4734"})["runs"];
  double running = 0;
  for (const Json& run : ls) running += run["running_ns"].get<double>();
  EXPECT_NEAR(running, ms(3.474), 1000);
  EXPECT_EQ((Json{ls.back()["name"], ls.back()["cpu"], ls.back()["end_reason"]}), (Json{"ls", 5, "exited"}));

  const Json lisa = json_of({"summary", sample("ftrace-text/lisa-arm64-report-raw.txt")});
  EXPECT_NEAR(lisa["trace"]["end_ns"].get<double>() - lisa["trace"]["start_ns"].get<double>(), ms(6676.497),
              1);
  EXPECT_EQ(only(lisa["threads"], "tid", 1383)["name"], "jbd2/sda2-8");
  std::set<int> shells;
  for (const Json& thread : lisa["threads"]) {
    if (thread["name"] == "sh") shells.insert(thread["tid"].get<int>());
  }
  EXPECT_EQ(shells, (std::set{1642, 1702, 1717, 1718}));

  Json runs = json_of({"timeline", sample("perfetto/ms-android-arm64-4.19.pftrace"), "--to", "20ms"})["runs"];
  std::stable_sort(runs.begin(), runs.end(),
                   [](const Json& a, const Json& b) { return a["start_ns"] < b["start_ns"]; });
  EXPECT_EQ((Json{runs[0]["name"], runs[0]["tid"], runs[1]["waker_tid"], runs[1]["end_reason"]}),
            (Json{"kworker/u17:9", 834, 834, "slept"}));
  // The publisher takes state 0x80 for an exit. On Linux 4.19 it is an idle worker's sleep, and this one runs
  // again.
  EXPECT_GT(std::ranges::count(runs, runs[1]["tid"], [](const Json& run) { return run["tid"]; }), 1);

  // FlameGraph leaves out the last stack, since no empty line follows it.
  const std::string script = read_file(sample("perf-script/flamegraph-iperf-pidtid.txt"));
  write_file("script", script.substr(0, script.rfind("\n\n") + 2));
  EXPECT_EQ(schedwhy({"export", "script", "--to-format", "folded", "--with-pid"}).out,
            read_file(sample("perf-script/flamegraph-iperf-pidtid.folded")));
}

TEST_F(Samples, SwitchRecordsWithoutCoresShowNone) {
  const std::string file = sample("perf-data/quipper-x86_64-4.14-switch-events.data");
  const Json sleep = named(json_of({"summary", file})["threads"], "sleep");
  EXPECT_NEAR(sleep["unknown_reasons"]["off_core_ns"].get<double>(), ms(1.049), 1000);
  for (const char* key : {"cores", "migrations", "queued_ns", "involuntary"})
    EXPECT_TRUE(sleep.at(key).is_null()) << key;
  EXPECT_THAT(schedwhy({"map", file}).err, HasSubstr("--sample-cpu"));
}

TEST_F(Samples, ACutStreamOfCtfGivesTheRest) {
  ASSERT_EQ(shell("cp -r " + sample("ctf/lttng-tracefile-rotation") +
                  " ctf; chmod -R u+w ctf; truncate -s 5000 ctf/mychan_0_2")
                .status,
            0);
  const Json trace = json_of({"summary", "ctf"})["trace"];
  EXPECT_EQ(trace["complete"], false);
  EXPECT_THAT(trace["switches"].get<int>(), testing::AllOf(testing::Gt(4000), testing::Lt(4687)));
  write_file("ctf/metadata", "/* CTF 1.8 */ nonsense");
  EXPECT_THAT(schedwhy({"summary", "ctf"}).err, HasSubstr("cannot be read as CTF"));
}

class AtOnce : public ForeignTest {
 protected:
  static std::string fixture(const std::string& name) { return FIXTURES "/at-once/" + name; }
  std::string unpacked(const std::string& name) const {
    return name.ends_with(".zst") ? shell("zstd -dc " + fixture(name)).out : read_file(fixture(name));
  }

  // Each run of the workload's threads: its core and whether it ended in a preemption.
  Json runs_in(const std::string& file) const {
    Json runs;
    for (const char* name : {"hopper", "ping", "pong", "hog-a", "hog-b"}) {
      const Json listing = json_of({"timeline", file, "--thread", name});
      for (const Json& run : listing["runs"])
        runs[name].push_back({run["cpu"], run["end_reason"] == "preempted"});
    }
    return runs;
  }
};

TEST_F(AtOnce, AllToolsGiveTheSameSwitches) {
  const Json ours = runs_in(fixture("trace.schedwhy"));
  ASSERT_GT(ours["ping"].size(), 40U);
  for (const char* name : {"perf-sched.data.zst", "perf-compressed.data", "perf-script.txt.zst", "trace.dat",
                           "report-raw.txt.zst", "report-plugins.txt.zst", "trace.txt.zst"})
    EXPECT_EQ(runs_in(fixture(name)), ours) << name;
  // These end when a thread begins to exit, and here it is preempted up to four times after that.
  for (const char* name : {"perf-core-switches.data.zst", "perf-task-switches.data.zst"}) {
    const Json theirs = runs_in(fixture(name));
    for (const auto& [thread, runs] : theirs.items()) {
      ASSERT_LE(runs.size(), ours[thread].size());
      EXPECT_GE(runs.size() + 4, ours[thread].size());
      EXPECT_TRUE(std::equal(runs.begin(), runs.end() - 1, ours[thread].begin())) << name << ' ' << thread;
      EXPECT_LT(named(json_of({"summary", fixture(name)})["threads"], thread)["lifetime_ns"],
                named(json_of({"summary", fixture("trace.schedwhy")})["threads"], thread)["lifetime_ns"]
                        .get<double>() +
                    ms(2));
    }
  }
}

TEST_F(AtOnce, TextGivesTheFiguresOfItsBinary) {
  const auto figures = [&](const char* name) {
    return schedwhy({"sql", fixture(name),
                     "SELECT * FROM (SELECT name, state, start_ns, end_ns FROM intervals WHERE name IN "
                     "('ping', 'hopper'))"})
        .out;
  };
  EXPECT_THAT(figures("trace.dat"), HasSubstr("sleeping"));
  EXPECT_EQ(figures("report-raw.txt.zst"), figures("trace.dat"));
  EXPECT_EQ(figures("report-plugins.txt.zst"), figures("trace.dat"));
  EXPECT_EQ(figures("perf-script.txt.zst"), figures("perf-sched.data.zst"));
  EXPECT_EQ(json_of({"summary", fixture("trace.dat")})["trace"]["marks"], 2);
}

TEST_F(AtOnce, WhatTheToolsConvertGivesTheSame) {
  if (!has("trace-cmd") || !has("perf")) GTEST_SKIP() << "needs trace-cmd and perf";
  write_file("perf.data", unpacked("perf-sched.data.zst"));
  const Json ours = runs_in(fixture("trace.schedwhy"));
  for (const std::string& command :
       {"trace-cmd convert --file-version 6 --compression none -o converted -i " + fixture("trace.dat"),
        "trace-cmd convert --file-version 7 --compression none -o converted -i " + fixture("trace.dat"),
        std::string("perf data convert -f -i perf.data --to-ctf converted")}) {
    ASSERT_EQ(shell("rm -rf converted; " + command).status, 0) << command;
    EXPECT_EQ(runs_in("converted"), ours) << command;
  }
}

TEST_F(AtOnce, AKilledPerfLeavesItsEvents) {
  std::string bytes = unpacked("perf-sched.data.zst");
  std::uint64_t data[2];
  std::memcpy(data, &bytes[40], sizeof data);
  bytes.resize(data[0] + data[1]);
  bytes.replace(48, 8, 8, '\0');
  const Json summary = summary_of(bytes);
  EXPECT_EQ(summary["trace"]["complete"], false);
  EXPECT_THAT(summary["trace"]["warnings"].at(0), HasSubstr("inferred"));
  const Json whole = named(json_of({"summary", fixture("perf-sched.data.zst")})["threads"], "hopper");
  for (const char* key : {"running_ns", "queued_ns", "migrations"})
    EXPECT_EQ(named(summary["threads"], "hopper")[key], whole[key]) << key;
}

TEST_F(AtOnce, ARecordingOfSingleThreadsClaimsNoWaits) {
  const Json summary = json_of({"summary", fixture("perf-task-tracepoints.data.zst")});
  EXPECT_THAT(summary["trace"]["warnings"].at(0), HasSubstr("Record with -a"));
  EXPECT_EQ(named(summary["threads"], "hopper")["queued_ns"], 0);
}

TEST_F(AtOnce, ACutFileGivesWhatIsThere) {
  ASSERT_EQ(schedwhy({"export", fixture("trace.dat"), "--to-format", "perfetto", "-o", "p"}).status, 0);
  for (const std::string& bytes : {unpacked("perf-sched.data.zst"), unpacked("perf-compressed.data"),
                                   unpacked("trace.dat"), read_file("p")}) {
    const int whole = summary_of(bytes)["trace"]["switches"];
    int partial = 0;
    for (int twentieth = 1; twentieth < 20; ++twentieth) {
      write_file("foreign", bytes.substr(0, bytes.size() * twentieth / 20));
      const Outcome outcome = schedwhy({"summary", "foreign", "--format", "json"});
      ASSERT_LE(outcome.status, 1) << outcome.err;
      EXPECT_THAT(outcome.err, testing::ContainsRegex("cut|inferred")) << twentieth << " of " << bytes.size();
      if (outcome.status != 0) continue;
      EXPECT_LE(outcome.json()["trace"]["switches"], whole);
      ++partial;
    }
    EXPECT_GT(partial, 0) << bytes.size();
  }
}

TEST_F(AtOnce, DamageIsNoCrash) {
  std::mt19937 random(8);
  std::vector<std::string> files{unpacked("perf-sched.data.zst"), unpacked("perf-compressed.data"),
                                 unpacked("trace.dat"), unpacked("perf-task-switches.data.zst"),
                                 unpacked("trace.txt.zst")};
  for (const char* format : {"perfetto", "trace-dat", "ftrace"})
    files.push_back(schedwhy({"export", fixture("trace.schedwhy"), "--to-format", format, "-o", "-"}).out);
  for (std::size_t round = 0; round < 30 * files.size(); ++round) {
    std::string bytes = files[round % files.size()];
    const std::size_t reach = round % 3 == 0 ? 2000 : bytes.size();
    for (int change = 0; change < 20; ++change)
      bytes[8 + random() % (reach - 8)] = "0123456789abcdef\0\xff\x7f\x80"[random() % 20];
    write_file("foreign", bytes);
    const Outcome outcome = schedwhy({"summary", "foreign", "--format", "json"});
    ASSERT_LE(outcome.status, 1) << "round " << round << ": " << outcome.err;
    if (outcome.status != 0) continue;
    const Json summary = outcome.json();
    for (const Json& thread : summary["threads"])
      ASSERT_EQ(sum_of_states(thread), thread["lifetime_ns"]) << "round " << round;
  }
}

}  // namespace
}  // namespace schedwhy::test
