// Things that go wrong during a capture. They disturb the whole machine, so they need a guest.
#include <gmock/gmock.h>

#include <csignal>

#include "base/time.hpp"
#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

class Faults : public SourceTest {
 protected:
  void start(const Words& options = {}) {
    recorder_.emplace(Words{binary_, "record", "-a", "--source", source_, "-o", trace_} + options, launch_);
    wait_until_recording(trace_);
    hop();
  }

  // Something known, before and after each fault.
  void hop() { shell("$0 hop 10 0.05; sleep 1"); }

  Outcome shell(const std::string& script) {
    Outcome outcome = run({"sh", "-ec", script, workload_}, launch_);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.err;
    return outcome;
  }

  // The summary, once the hops have been found right and every loss placed.
  Json finish() {
    hop();
    recorder_->signal(SIGINT);
    const Outcome outcome = recorder_->wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    Json summary = json_of({"summary", trace_});
    EXPECT_EQ(summary["trace"]["complete"], true);
    expect_hops(summary, 2);

    std::int64_t placed = 0;
    for (const Json& loss : events("loss_end")) {
      EXPECT_TRUE(loss.at("cpu").is_number() && loss.at("time_ns") > summary["trace"]["start_ns"]) << loss;
      placed += loss.at("lost_events").get<std::int64_t>();
    }
    EXPECT_EQ(placed, summary["trace"]["lost_events"]);
    EXPECT_EQ(events("loss_begin").size(), events("loss_end").size());
    EXPECT_EQ(placed > 0, outcome.err.find("events lost") != std::string::npos) << outcome.err;
    return summary;
  }

  static void expect_hops(const Json& summary, int hoppers) {
    for (const Json& thread : summary["threads"]) {
      EXPECT_EQ(sum_of_states(thread), thread["lifetime_ns"]);
      if (thread["name"] != "hopper") continue;
      --hoppers;
      EXPECT_EQ(thread["migrations"], 10) << thread;
      EXPECT_EQ(thread["unknown_ns"], 0) << thread;
    }
    EXPECT_EQ(hoppers, 0);
  }

  std::vector<Json> events(const std::string& kind) {
    return schedwhy({"events", trace_, "--kind", kind, "--format", "json"}).json_lines();
  }

  std::string trace_ = "trace.schedwhy";
  std::optional<Process> recorder_;
};

TEST_P(Faults, AFullDisk) {
  shell("mkdir small; mount -t tmpfs -o size=1m tmpfs small");
  trace_ = "small/trace";
  start();
  shell("sleep 1; cat /dev/zero >small/filler || $0 ping-pong 5000");
  const Outcome outcome = recorder_->wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("No space left.*what was written is kept"));
  const Json summary = json_of({"summary", trace_});
  EXPECT_EQ(summary["trace"]["complete"], false);
  expect_hops(summary, 1);
  shell("umount small");
}

TEST_P(Faults, ADiskThatStandsStill) {
  shell("mkdir disk; truncate -s 32M image; mke2fs -F image; mount -o loop -t ext4 image disk");
  trace_ = "disk/trace";
  start({"--buffer-size", "64K"});
  shell("fsfreeze --freeze disk; sleep 2; $0 ping-pong 5000; fsfreeze --unfreeze disk; sleep 2");
  EXPECT_GT(finish()["trace"]["lost_events"], 0);
  shell("umount disk");
}

TEST_P(Faults, AStoppedRecorderLosesNothingThatFitsItsBuffers) {
  start();
  recorder_->signal(SIGSTOP);
  const Json truth = named(Json(shell("$0 ping-pong 1000; sleep 5").json_lines()), "ping");
  recorder_->signal(SIGCONT);
  const Json summary = finish();
  EXPECT_EQ(summary["trace"]["lost_events"], 0);
  const Json ping = named(summary["threads"], "ping");
  EXPECT_NEAR(ping["voluntary"].get<int>() + ping["involuntary"].get<int>(),
              truth["voluntary"].get<int>() + truth["involuntary"].get<int>(), 10);
}

TEST_P(Faults, BuffersOverrun) {
  start({"--buffer-size", "64K"});
  recorder_->signal(SIGSTOP);
  const Nanos from = monotonic_now();
  shell("taskset -c 1 $0 ping-pong 10000");
  const Nanos to = monotonic_now();
  recorder_->signal(SIGCONT);
  shell("sleep 2");
  EXPECT_GT(finish()["trace"]["lost_events"], 15000);
  EXPECT_TRUE(std::ranges::any_of(events("loss_begin"), [&](const Json& loss) {
    return loss["cpu"] == 1 && loss["time_ns"] > from - kSecond && loss["time_ns"] < to;
  }));
}

TEST_P(Faults, AForkStormThatReusesTids) {
  start();
  {
    const ScopedSetting few("/proc/sys/kernel/pid_max", "450");
    shell("$0 short-lived 600 & $0 short-lived 600; wait");
  }
  const Json summary = finish();
  std::map<std::string, int> names;
  std::set<int> tids;
  for (const Json& thread : summary["threads"]) {
    if (!thread["name"].get<std::string>().starts_with("short-")) continue;
    ++names[thread["name"]];
    tids.insert(thread["tid"].get<int>());
  }
  EXPECT_EQ(summary["trace"]["lost_events"], 0);
  EXPECT_LT(tids.size(), 450U);
  EXPECT_EQ(names.size(), 600U);
  EXPECT_THAT(names, testing::Each(testing::Pair(testing::_, 2)));
}

TEST_P(Faults, RealTimeHogsOnEveryCore) {
  start();
  shell("$0 real-time-hogs 3");
  const Json summary = finish();
  EXPECT_EQ(summary["trace"]["lost_events"], 0);
  unsigned hogs = 0;
  for (const Json& thread : summary["threads"]) {
    if (thread["name"] == "real-time-hog" && thread["running_ns"] > 2 * kSecond) ++hogs;
  }
  EXPECT_EQ(hogs, summary["cores"].size());
}

TEST_P(Faults, ACoreIsUnplugged) {
  start();
  {
    const ScopedSetting unplugged("/sys/devices/system/cpu/cpu1/online", "0");
    shell("sleep 1");
  }
  shell("sleep 1");
  EXPECT_GT(only(finish()["cores"], "cpu", 1)["offline_ns"], 900 * kMillisecond);
}

TEST_P(Faults, TheWallClockIsStepped) {
  const Nanos began = monotonic_now();
  start();
  shell("now=$(date +%s); date -s @$((now - 86400)); sleep 1; date -s @$((now + 3600))");
  const Json trace = finish()["trace"];
  EXPECT_EQ(trace["lost_events"], 0);
  EXPECT_EQ(trace["late_events"], 0);
  EXPECT_GT(trace["start_ns"], began);
  EXPECT_LT(trace["end_ns"], monotonic_now());
  shell("date -s @$(($(date +%s) - 3600))");
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Faults);
INSTANTIATE_TEST_SUITE_P(Sources, Faults,
                         testing::ValuesIn(in_guest() ? sources_with(&SourceUnderTest::sees_wakeups)
                                                      : std::vector<SourceUnderTest>()),
                         source_name);

}  // namespace
}  // namespace schedwhy::test
