// What the ftrace source makes of the things that its events do not say outright.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "base/time.hpp"
#include "live/live_test.hpp"
#include "sys/cgroups.hpp"
#include "sys/machine.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;

class FtraceStates : public LiveTest {
 protected:
  FtraceStates() { source_ = "ftrace"; }

  Words record(const Words& arguments) const {
    return Words{binary_, "record", "--source", "ftrace"} + arguments;
  }
  void finish(Process& recorder) const {
    recorder.signal(SIGINT);
    const Outcome outcome = recorder.wait();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
};

TEST_F(FtraceStates, AnOverrunIsCountedAndPlacedAndASnapshotFollows) {
  const Process sleeper({"sleep", "600"});
  Process recorder(record({"-a", "--buffer-size", "64K"}), launch_);
  wait_until_recording();
  usleep(300'000);
  recorder.signal(SIGSTOP);
  const Nanos stalled = monotonic_now();
  run({workload_, "ping-pong", "10000"});
  const Nanos resumed = monotonic_now();
  recorder.signal(SIGCONT);
  usleep(in_guest() ? 3'000'000 : 500'000);
  finish(recorder);

  // Each round is at least two switches and a wake-up. The kernel gives a count only if the page has room.
  const Json trace = json_of({"summary"})["trace"];
  EXPECT_GT(trace["lost_events"], trace["uncounted_losses"] == 0 ? 25'000 : 0);
  const Json intervals = json_of({"timeline", "--states", "--pid", sleeper.pid_text()})["intervals"];
  // So small a buffer can overrun again while the recorder catches up.
  const auto first = std::find_if(intervals.begin(), intervals.end(),
                                  [](const Json& one) { return one["detail"] == "lost_events"; });
  ASSERT_NE(first, intervals.end());
  const Json& lost = *first;
  EXPECT_GT(lost["start_ns"], stalled - 250 * kMillisecond);
  EXPECT_LT(lost["start_ns"], resumed);
  EXPECT_GT(lost["end_ns"], resumed);
  EXPECT_EQ(intervals.back()["state"], "sleeping");
}

TEST_F(FtraceStates, ATimerIsNamedAsTheWaker) {
  ASSERT_EQ(run(record({"--", workload_, "tickers", "1", "0.5"}), launch_).status, 0);
  std::map<Json, int> wakers;
  for (const Json& run : json_of({"timeline", "--thread", "ticker"}).at("runs").get<std::vector<Json>>())
    ++wakers[run["waker_kind"]];
  EXPECT_GT(wakers["timer"], 10);
  EXPECT_EQ(wakers["interrupt"] + wakers["softirq"], 0);
}

// These change the machine, or need one on which nothing else runs.
class FtraceStatesInGuest : public FtraceStates, public testing::WithParamInterface<int> {};

TEST_P(FtraceStatesInGuest, TellsAHogFromTheThreadThatItStarves) {
  const std::string core = std::to_string(online_cpus().list().back());
  const Words spin{"taskset", "-c", core, "sh", "-c", "echo on; while :; do :; done"};
  const Process hog(spin);
  const Process starved(spin);
  hog.first_line();
  starved.first_line();
  launch_.before_exec = [] {
    cpu_set_t first{};
    CPU_SET(0, &first);
    sched_setaffinity(0, sizeof first, &first);
  };
  // Not real-time: on PREEMPT_RT such a hog would starve RCU, and with it every change to tracing.
  const sched_param none{};
  ASSERT_EQ(setpriority(PRIO_PROCESS, hog.pid(), -20), 0);
  ASSERT_EQ(sched_setscheduler(starved.pid(), SCHED_IDLE, &none), 0);
  ASSERT_EQ(run(record({"-a", "-d", "300ms"}), launch_).status, 0);
  hog.signal(SIGKILL);
  starved.signal(SIGKILL);

  const Json threads = json_of({"summary"})["threads"];
  const Json running = only(threads, "tid", hog.pid());
  const Json queued = only(threads, "tid", starved.pid());
  EXPECT_GT(running["running_ns"], 0.15e9) << running;
  EXPECT_EQ(running["unknown_ns"], 0) << running;
  EXPECT_GT(queued["queued_ns"], 0.25e9) << queued;
  EXPECT_EQ(queued["unknown_ns"], 0) << queued;
}

TEST_P(FtraceStatesInGuest, NoCoreIsUnknownOnAQuietMachine) {
  ASSERT_EQ(run(record({"-a", "-d", "200ms"}), launch_).status, 0);
  const Json summary = json_of({"summary"});
  ASSERT_EQ(summary["cores"].size(), online_cpus().size());
  for (const Json& core : summary["cores"]) {
    EXPECT_EQ(core["unknown_ns"], 0) << core;
    EXPECT_GT(core["idle_ns"], 0) << core;
  }
}

TEST_P(FtraceStatesInGuest, SeesACoreThatIsPluggedInLater) {
  std::optional<ScopedSetting> unplugged(std::in_place, "/sys/devices/system/cpu/cpu1/online", "0");
  Process recorder(record({"-a"}), launch_);
  wait_until_recording();
  unplugged.reset();
  ASSERT_EQ(run({"taskset", "-c", "0,1", workload_, "hop", "10"}).status, 0);
  unplugged.emplace("/sys/devices/system/cpu/cpu1/online", "0");
  finish(recorder);
  const Json hopper = named(json_of({"summary"})["threads"], "hopper");
  EXPECT_EQ(hopper["migrations"], 10);
  EXPECT_EQ(hopper["cores"], Json({0, 1}));
  EXPECT_EQ(hopper["unknown_ns"], 0);
}

TEST_P(FtraceStatesInGuest, ACgroupsTargetsIncludeNewcomersAndThreadsTooBriefForProc) {
  const fs::path group = find_cpu_cgroup_mount().value().folder + "/ftrace-test";
  fs::create_directory(group);
  Process recorder(record({"--cgroup", "/ftrace-test"}), launch_);
  wait_until_recording();
  run({"sh", "-c", "echo $$ >$1/cgroup.procs; exec sh -c \"sleep 1; $0 short-lived 20; true\"", workload_,
       group});
  run({workload_, "hop", "1"});
  finish(recorder);
  fs::remove(group);
  const Json threads = json_of({"summary", "--all"})["threads"];
  EXPECT_EQ(named(threads, "short-7")["target"], true);
  EXPECT_EQ(named(threads, "short-7")["cgroup"], "/ftrace-test");
  EXPECT_EQ(named(threads, "hopper")["target"], false);
}

TEST_P(FtraceStatesInGuest, KeepsTheClockOfItsTimeNamespace) {
  // 32-bit Arm kernels have none, and then the offset is 0.
  const Nanos offset = fs::exists("/proc/self/ns/time") ? 1000 * kSecond : 0;
  launch_.before_exec = [offset] {
    if (offset == 0) return;
    if (unshare(CLONE_NEWTIME) != 0) _exit(99);
    std::ofstream("/proc/self/timens_offsets") << "monotonic 1000 0\n";
    if (setns(open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC), CLONE_NEWTIME) != 0) _exit(99);
  };
  const Nanos before = monotonic_now();
  const Outcome outcome = run(record({"--", workload_, "hop", "4"}), launch_);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json summary = json_of({"summary"});
  EXPECT_GT(summary["trace"]["start_ns"], before + offset);
  EXPECT_EQ(summary["trace"]["late_events"], 0);
  EXPECT_EQ(named(summary["threads"], "hopper")["migrations"], 4);
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(FtraceStatesInGuest);
INSTANTIATE_TEST_SUITE_P(Guest, FtraceStatesInGuest, testing::Range(0, in_guest() ? 1 : 0));

}  // namespace
}  // namespace schedwhy::test
