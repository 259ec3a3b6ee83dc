// Each cause, planted in a real workload.
#include <unistd.h>

#include "live/live_test.hpp"
#include "support/machine.hpp"
#include "sys/cgroups.hpp"
#include "sys/running_kernel.hpp"

namespace schedwhy::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

std::string condition(const Json& cause, const std::string& kind) {
  return only(cause["conditions"], "kind", kind)["text"];
}

class Explain : public SourceTest {
 protected:
  void record(const Words& command, const Words& options = {}) {
    const Outcome recorded =
        schedwhy(Words{"record", "-q", "--source", source_} + options + Words{"--"} + command);
    ASSERT_EQ(recorded.status, 0) << recorded.err;
  }

  Json first_cause(const Words& options = {"--thread", "victim"}) const {
    const Json stall = json_of(Words{"explain"} + options)["stalls"].at(0);
    std::int64_t sum = 0;
    for (const Json& cause : stall["causes"]) sum += cause["duration_ns"].get<std::int64_t>();
    EXPECT_EQ(sum, stall["duration_ns"]);
    return stall["causes"].at(0);
  }

  // For a sleep that is no stall, and so would come after any wait that the machine adds.
  Json cause_of_longest_sleep() const {
    const Json timeline = json_of({"timeline", "--states", "--thread", "victim"});
    const Json& intervals = timeline["intervals"];
    const Json& sleep =
        *std::max_element(intervals.begin(), intervals.end(),
                          [](const Json& a, const Json& b) { return a["duration_ns"] < b["duration_ns"]; });
    const std::int64_t at =
        sleep["end_ns"].get<std::int64_t>() - 1000 - timeline["trace"]["start_ns"].get<std::int64_t>();
    return first_cause({"--thread", "victim", "--at", std::to_string(at) + "ns"});
  }
};

TEST_P(Explain, AnotherThreadHadTheCoreWhileOneWasIdle) {
  record({workload_, "taken-core"});
  const Json cause = first_cause();
  ASSERT_EQ(cause["kind"], "core_taken") << cause;
  EXPECT_EQ(cause["by"]["name"], "hog");
  EXPECT_THAT(cause["text"], ContainsRegex("nice 19.*hog .*nice 0"));
  EXPECT_THAT(condition(cause, "idle_core"), HasSubstr("Core 0 was idle"));
  EXPECT_THAT(condition(cause, "affinity"),
              AllOf(HasSubstr("victim's affinity"),
                    ContainsRegex(source_ == "bpf" ? "[0-9]\\) ruled" : "as sampled")));
}

TEST_P(Explain, AChainOfWakersIsFollowedBack) {
  record({workload_, "chain"});
  const Json cause = first_cause();
  ASSERT_EQ(cause["kind"], "other_work") << cause;
  EXPECT_EQ(cause["by"]["name"], "worker");
  ASSERT_EQ(cause["via"].size(), 1U);
  EXPECT_EQ(cause["via"][0]["name"], "middle");
}

TEST_P(Explain, AHogKeepsTheHolderOfAMutexOffItsCore) {
  record({workload_, "inversion", in_guest() ? "1" : "0"});
  for (const Words& options : {Words{"--thread", "victim"}, Words{"--top", "1000"}}) {
    const Json stalls = json_of(Words{"explain"} + options)["stalls"];
    const auto stall =
        std::find_if(stalls.begin(), stalls.end(), [](const Json& one) { return one["name"] == "victim"; });
    ASSERT_NE(stall, stalls.end()) << stalls;
    const Json cause = (*stall)["causes"][0];
    ASSERT_EQ(cause["kind"], "core_taken") << cause;
    EXPECT_EQ(cause["by"]["name"], "hog");
    ASSERT_EQ(cause["via"].size(), 1U);
    EXPECT_EQ(cause["via"][0]["name"], "holder");
    EXPECT_THAT(condition(cause, "inversion"), ContainsRegex("victim .* holder .* hog "));
  }
}

TEST_P(Explain, MoreRunnableThreadsThanCores) {
  record({workload_, "crowd"});
  const Json cause = first_cause();
  ASSERT_EQ(cause["kind"], "core_taken") << cause;
  EXPECT_THAT(condition(cause, "oversubscribed"),
              ContainsRegex("[0-9]+ threads were runnable on [0-9]+ cores: [0-9]+ of crowd"));
}

TEST_P(Explain, InterruptsInsideRunningTime) {
  record({workload_, "timer-storm", in_guest() ? "5000" : "15000"}, {"--irq"});
  const Json stalls = json_of({"explain", "--thread", "victim", "--top", "100"})["stalls"];
  const auto stall = std::find_if(stalls.begin(), stalls.end(), [](const Json& one) {
    return one["causes"][0]["kind"] == "interrupt" && one["verdict"] == "scheduler";
  });
  ASSERT_NE(stall, stalls.end()) << stalls;
  EXPECT_THAT((*stall)["causes"][0]["text"], ContainsRegex("to interrupts: .*a timer for"));
}

TEST_P(Explain, ATimerIsNamedAndNeverTheThreadThatItInterrupted) {
  record({workload_, "timer-wait"});
  const Json cause = cause_of_longest_sleep();
  EXPECT_EQ(cause["kind"], "timer");
  EXPECT_TRUE(cause["by"].is_null());
  EXPECT_TRUE(cause["via"].empty());
}

TEST_P(Explain, APacketOverLoopbackIsFollowedToItsSender) {
  record({workload_, "network-wait"});
  const Json cause = cause_of_longest_sleep();
  EXPECT_EQ(cause["kind"], "timer");
  EXPECT_THAT(cause["text"], ContainsRegex("victim waited .*for workload .*until a timer"));
}

INSTANTIATE_TEST_SUITE_P(Sources, Explain, testing::ValuesIn(sources_with(&SourceUnderTest::sees_wakeups)),
                         source_name);

// Quotas, cpusets and real-time hogs change the machine, so these exist only in a guest.
class ExplainLimits : public Explain {
 protected:
  // Runs the workload in a new group, with these files of it set.
  void record_in_group(const std::string& group, const std::string& settings, const Words& workload,
                       const Words& flags = {}) {
    std::filesystem::create_directories(group);
    ASSERT_EQ(run({"sh", "-ec", "cd $0; " + settings, group}).status, 0);
    // In an emulator, the recorder keeps a core busy for its first second.
    record(Words{"sh", "-c", "sleep 1; echo $$ >$0/cgroup.procs; exec \"$@\"", group, workload_} + workload,
           flags);
    eventually([&] { return rmdir(group.c_str()) == 0; });
  }
};

TEST_P(ExplainLimits, ACgroupsQuotaIsNoContention) {
  record_in_group(find_cpu_cgroup_mount().value().folder + "/limited",
                  "if [ -e cpu.max ]; then echo 50000 200000 >cpu.max; else echo 200000 >cpu.cfs_period_us; "
                  "echo 50000 >cpu.cfs_quota_us; fi",
                  {"greedy", "2"});
  const Json cause = first_cause();
  ASSERT_EQ(cause["kind"], "throttled") << cause;
  EXPECT_THAT(cause["text"],
              HasSubstr("cgroup /limited had used up its CPU quota of 50.0 ms in each 200 ms"));
  EXPECT_EQ(cause["inferred"], source_ != "bpf");
  const Json victim = named(json_of({"summary"})["threads"], "victim");
  if (source_ == "bpf") {
    EXPECT_GT(victim["throttled_ns"].get<double>(), 0.9 * victim["queued_ns"].get<double>()) << victim;
    EXPECT_LE(victim["throttled_ns"], victim["queued_ns"]);
  } else {
    EXPECT_TRUE(victim["throttled_ns"].is_null());
  }
}

TEST_P(ExplainLimits, RealTimeThrottling) {
  record({workload_, "greedy", "2.5", "1"});
  const Json cause = first_cause({"--thread", "victim", "--from", "0.6s"});  // once it is real-time
  ASSERT_EQ(cause["kind"], "throttled") << cause;
  const bool has_fair_server = running_kernel().version() >= KernelVersion{6, 12};
  EXPECT_THAT(cause["text"],
              HasSubstr(has_fair_server ? "fair server" : "their share of 950 ms in each 1.00 s"));
}

TEST_P(ExplainLimits, ACpusetRulesOutTheIdleCore) {
  ASSERT_EQ(
      run({"sh", "-ec",
           "cd /sys/fs/cgroup; if [ -e cgroup.controllers ]; then echo +cpuset >cgroup.subtree_control; "
           "elif [ ! -e cpuset ]; then mkdir cpuset; mount -t cgroup -o cpuset cgroup cpuset; fi"})
          .status,
      0);
  // In an emulator, the naming of sites would keep the other core busy.
  record_in_group(find_cgroup_mount("cpuset").value().folder + "/fenced",
                  "echo 1 >cpuset.cpus; echo 0 >cpuset.mems", {"taken-core"}, {"--no-sites"});
  EXPECT_THAT(condition(first_cause(), "affinity"),
              ContainsRegex("victim's cpuset \\(1.*\\) ruled out core"));
}

TEST_P(ExplainLimits, IoWaitIsSeenUnderFtraceOnlyWithSchedstats) {
  const auto sees_iowait = [this] {
    record({"true"});
    return !json_of({"summary"})["threads"][0]["iowait_ns"].is_null();
  };
  EXPECT_EQ(sees_iowait(), source_ == "bpf");
  const ScopedSetting schedstats("/proc/sys/kernel/sched_schedstats", "1");
  EXPECT_TRUE(sees_iowait());
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ExplainLimits);
INSTANTIATE_TEST_SUITE_P(Sources, ExplainLimits,
                         testing::ValuesIn(in_guest() ? sources_with(&SourceUnderTest::sees_wakeups)
                                                      : std::vector<SourceUnderTest>()),
                         source_name);

// A guest has no disk, and is too slow to be healthy.
class ExplainOnHost : public Explain {};

TEST_P(ExplainOnHost, TheDisk) {
  launch_.folder = "/var/tmp";  // /tmp may be in memory
  if (sleep_in_direct_write(launch_.folder) < std::chrono::milliseconds(4))
    GTEST_SKIP() << "/var/tmp is on no disk that is slow enough for a stall";
  const Outcome recorded =
      schedwhy({"record", "-q", "--source", source_, "-o", path("trace.schedwhy"), "--", "sh", "-c",
                "f=$(mktemp -p .); dd if=/dev/zero of=$f bs=32M count=2 oflag=direct status=none; rm $f"});
  launch_.folder = folder_;
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  EXPECT_GT(named(json_of({"summary"})["threads"], "dd")["iowait_ns"], 0);
  const Json stalls = json_of({"explain", "--thread", "dd"})["stalls"];
  EXPECT_TRUE(std::any_of(stalls.begin(), stalls.end(), [](const Json& one) {
    return one["causes"][0]["kind"] == "io";
  })) << stalls;
}

TEST_P(ExplainOnHost, AHealthyWorkloadGetsNoAlarm) {
  // Under a real-time policy, nothing else on the machine can keep the threads from a core. Where that policy
  // is refused, the highest normal priority comes closest.
  raise_priority();
  const Words real_time{"chrt", "--fifo", "1"};
  record((run(real_time + Words{"true"}).status == 0 ? real_time : Words()) +
         Words{workload_, "tickers", "2", "0.2"});
  EXPECT_THAT(schedwhy({"explain"}).out,
              AllOf(HasSubstr("Nothing stands out"), testing::Not(HasSubstr("Try:"))));
  EXPECT_THAT(json_of({"summary"})["findings"].dump(),
              testing::Not(ContainsRegex("long_wait|contention|throttled")));
}

TEST_P(ExplainOnHost, WithoutRootASleepIsUnknownAndTheBetterSourceIsNamed) {
  use_source({.name = "perf", .as_nobody = true});
  if (IsSkipped()) return;
  record({workload_, "timer-wait"});
  const Json cause = cause_of_longest_sleep();
  EXPECT_EQ(cause["kind"], "unknown");
  EXPECT_THAT(cause["text"], HasSubstr("bpf and ftrace do"));
}

TEST_P(ExplainOnHost, CheckRecordsACommand) {
  const Outcome broken =
      schedwhy({"check", "--thread", "victim", "--max-queue", "10ms", "--", workload_, "taken-core"});
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.out, AllOf(HasSubstr("BROKEN"), HasSubstr("hog (tid")));
  EXPECT_EQ(schedwhy({"check", "--max-queue", "10s", "-o", "kept", "--", "true"}).status, 0);
  EXPECT_EQ(schedwhy({"check", "--max-queue", "10s", "kept"}).status, 0);
  EXPECT_THAT(schedwhy({"check", "--max-queue", "10s", "--", "false"}).err,
              HasSubstr("failed with status 1"));
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ExplainOnHost);
INSTANTIATE_TEST_SUITE_P(Sources, ExplainOnHost,
                         testing::ValuesIn(in_guest() || best_source() != "bpf"
                                               ? std::vector<SourceUnderTest>()
                                               : std::vector{sources_with().front()}),
                         source_name);

}  // namespace
}  // namespace schedwhy::test
