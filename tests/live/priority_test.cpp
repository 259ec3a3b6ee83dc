// How the recorder stays out of its targets' way, and still keeps up.
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

#include "base/time.hpp"
#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

// `record` is one process. The flight recorder has a deputy, as `watch` has.
struct RecorderForm {
  std::string name;
  Words flags;
  std::string file;
};

std::ostream& operator<<(std::ostream& out, const RecorderForm& form) { return out << form.name; }

std::vector<int> cores_of(pid_t pid) {
  cpu_set_t set{};
  sched_getaffinity(pid, sizeof set, &set);
  std::vector<int> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cores.push_back(cpu);
  }
  return cores;
}

class OwnPriority : public LiveTest, public ::testing::WithParamInterface<RecorderForm> {
 protected:
  Words record(const Words& rest) const { return Words{binary_, "record", "-q"} + GetParam().flags + rest; }
  Words ping_pong_for(const char* seconds) const {
    return {"timeout", seconds, workload_, "ping-pong", "1e9"};
  }
  bool may_use_real_time() const { return run({"chrt", "--fifo", "1", "true"}).status == 0; }
};

TEST_P(OwnPriority, IsLowestAndOffTheTargetsCoreWhileTheRecorderKeepsUp) {
  if (!may_use_real_time()) GTEST_SKIP() << "real time is not allowed here";
  Process target({workload_, "steady", "60"}, launch_);
  const int core = std::stoi(target.first_line());
  Process recorder(record({"-p", target.pid_text()}), launch_);
  EXPECT_TRUE(eventually([&] {
    return sched_getscheduler(recorder.pid()) == SCHED_IDLE &&
           std::ranges::count(cores_of(recorder.pid()), core) == 0;
  }));
  recorder.signal(SIGINT);
  EXPECT_EQ(recorder.wait().status, 0);
}

TEST_P(OwnPriority, IsNeverLoweredWithoutTheRightToRaiseIt) {
  launch_.before_exec = [] {
    const rlimit none{0, 0};
    if (prctl(PR_CAPBSET_DROP, CAP_SYS_NICE) != 0 || setrlimit(RLIMIT_NICE, &none) != 0) _exit(99);
  };
  const std::string look = "cut -d' ' -f19,41 /proc/$PPID/stat";
  const Outcome outcome = run(record({"--", "sh", "-c", "sleep 0.2; " + look}), launch_);
  EXPECT_EQ(outcome.out, std::to_string(getpriority(PRIO_PROCESS, 0)) + " 0\n") << outcome.err;
}

// The load begins once the recorder has lowered itself, and makes several times what the buffers hold.
TEST_P(OwnPriority, RisesInTimeOnASaturatedMachine) {
  const std::string crowd =
      "sleep 0.15; for core in $1 $2; do for i in 1 2 3 4 5 6 7 8; do "
      "timeout 0.6 taskset -c $core $0 ping-pong 1e9 & done; done; wait";
  const std::vector<int> cores = cores_of(0);
  for (const SourceUnderTest& source : sources_with(&SourceUnderTest::sees_wakeups)) {
    std::filesystem::remove(path(GetParam().file));
    const Outcome outcome =
        run(record({"--source", source.name, "--buffer-size", source.name == "bpf" ? "2M" : "8M", "--", "sh",
                    "-c", crowd, workload_, std::to_string(cores.front()), std::to_string(cores.back())}),
            launch_);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Json trace = json_of({"summary", GetParam().file})["trace"];
    EXPECT_GT(trace["switches"], 20'000) << source.name;
    EXPECT_EQ(trace["lost_events"], 0) << source.name;
  }
}

// The host can lengthen any one run, so this asks where most of the recorder's time lies.
TEST_P(OwnPriority, OnTheCoreOfABusyTargetItWorksInShortSteps) {
  const Words one_core{"taskset", "-c", std::to_string(cores_of(0).back())};
  run(one_core + record(Words{"--"} + ping_pong_for("0.5")), launch_);
  const std::string query =
      "SELECT 100 * sum(duration_ns * (duration_ns < 400000)) / sum(duration_ns) FROM intervals "
      "WHERE state = 'running' AND name LIKE 'schedwhy%' "
      "AND start_ns > (SELECT min(start_ns) FROM intervals WHERE name = 'ping') "
      "AND end_ns < (SELECT max(end_ns) FROM intervals WHERE name = 'ping' AND state = 'running')";
  const Outcome share = schedwhy({"sql", GetParam().file, "--all", "--format", "csv", query});
  ASSERT_EQ(share.status, 0) << share.err;
  EXPECT_GT(std::stoi(share.out.substr(share.out.find('\n'))), 50);
}

// An emulated machine is too slow for any of these to mean something.
std::vector<RecorderForm> recorder_forms() {
  if (in_guest()) return {};
  return {{"record", {}, "trace.schedwhy"},
          {"flight", {"--last", "10s", "--save-at-end"}, "trace-001.schedwhy"}};
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OwnPriority);
INSTANTIATE_TEST_SUITE_P(Forms, OwnPriority, testing::ValuesIn(recorder_forms()),
                         [](const auto& form) { return form.param.name; });

}  // namespace
}  // namespace schedwhy::test
