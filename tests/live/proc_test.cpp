// The proc source as nobody, against what each thread says of itself.
#include <sys/wait.h>

#include "live/unprivileged.hpp"
#include "sys/cgroups.hpp"
#include "sys/files.hpp"
#include "sys/process.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

class Proc : public UnprivilegedTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (!IsSkipped()) use_source({.name = "proc", .as_nobody = true});
  }
};

TEST_F(Proc, TwoHogsAreWithinATenthOfTheKernelsTimes) {
  const Measured run = record_workload({"hogs", "3"});
  ASSERT_EQ(run.truth.size(), 2U);
  for (const Json& truth : run.truth) {
    const Json ours = named(run.summary["threads"], truth["name"]);
    for (const char* key : {"running_ns", "queued_ns", "involuntary"})
      EXPECT_NEAR(ours[key].get<double>(), truth[key].get<double>(), 0.1 * truth[key].get<double>()) << key;
    EXPECT_EQ(sum_of_states(ours), ours["lifetime_ns"]);
    EXPECT_TRUE(ours["sleeping_ns"].is_null());
    EXPECT_TRUE(ours["queued_max_ns"].is_null());
  }
}

TEST_F(Proc, IsPickedWherePerfIsForbidden) {
  if (!in_guest()) GTEST_SKIP() << "changes perf_event_paranoid";
  const ScopedSetting paranoia("/proc/sys/kernel/perf_event_paranoid", "3");
  ASSERT_EQ(schedwhy({"record", "--", "true"}).status, 0);
  EXPECT_EQ(json_of({"summary"})["trace"]["source"], "proc");
  EXPECT_THAT(schedwhy({"record", "--source", "perf", "--", "true"}).err,
              HasSubstr("perf_event_paranoid is 3"));
}

TEST_F(Proc, FollowsChildrenAndNotBystanders) {
  const Process bystander({workload_, "tickers", "1", "60"}, launch_);
  const std::string seconds = in_guest() ? "3" : "0.5";
  ASSERT_EQ(
      record({"--", "sh", "-c", workload_ + " hogs " + seconds + "; sleep " + seconds + "; true"}).status, 0);
  const Json summary = json_of({"summary", "--all"});
  const double length = summary["trace"]["end_ns"].get<double>() - summary["trace"]["start_ns"].get<double>();
  const Json hog = named(summary["threads"], "hog-a");
  EXPECT_EQ(hog["target"], true);
  EXPECT_GT(hog["running_ns"], 0);
  EXPECT_LT(hog["lifetime_ns"], 0.6 * length);
  for (const Json& thread : summary["threads"]) EXPECT_NE(thread["pid"], bystander.pid());
}

TEST_F(Proc, ACommandShorterThanASampleHasItsTotals) {
  ASSERT_EQ(record({"--", "true"}).status, 0);
  EXPECT_GT(named(json_of({"summary"})["threads"], "true")["running_ns"], 0);
}

TEST_F(Proc, SamplesTheWholeSystemOrACgroup) {
  const Process steady({workload_, "steady", "120"});
  steady.first_line();
  const std::string cgroup(cpu_cgroup_in(*read_small_file("/proc/self/cgroup")));
  for (const Words& scope : {Words{"-a"}, Words{"--cgroup", cgroup}}) {
    ASSERT_EQ(record(scope + Words{"-d", "1s"}).status, 0);
    const Json hog = named(json_of({"summary", "--pid", steady.pid_text()})["threads"], "hog");
    EXPECT_GT(hog["running_ns"], 300'000'000);
    EXPECT_EQ(hog["target"], scope.size() == 2);
  }
}

TEST_F(Proc, AHiddenProcessGetsAClearMessage) {
  const Process roots({workload_, "tickers", "1", "60"});
  hide_others();
  const Outcome hidden = record({"-p", roots.pid_text(), "-d", "100ms"});
  EXPECT_EQ(hidden.status, 1);
  EXPECT_THAT(hidden.err, HasSubstr("/proc hides process " + roots.pid_text()));
  EXPECT_THAT(record({"-a", "-d", "100ms"}).err, HasSubstr("only your own processes"));

  mount_privately("tmpfs", "/proc");
  EXPECT_THAT(record({"--", "true"}).err, HasSubstr("/proc is not mounted"));
}

TEST_F(Proc, TheProcOfAnotherPidNamespaceIsRefused) {
  launch_.before_exec = [] {
    if (unshare(CLONE_NEWPID) != 0) _exit(126);
  };
  EXPECT_THAT(
      run({"sh", "-c", "\"$@\"; exit $?", "sh", binary_, "record", "--source", "proc", "--", "true"}, launch_)
          .err,
      HasSubstr("another pid namespace"));
}

TEST_F(Proc, SeesASetuidCommand) {
  ASSERT_EQ(record({"--", setuid_workload(), "hogs", in_guest() ? "3" : "0.5"}).status, 0);
  EXPECT_GT(named(json_of({"summary"})["threads"], "hog-a")["running_ns"], 50'000'000);
}

TEST_F(Proc, SaysWhenHidepidTakesACommandAway) {
  hide_others();
  EXPECT_THAT(record({"--", setuid_workload(), "tickers", "1", "1"}).err, HasSubstr("began to hide process"));
}

TEST_F(Proc, SaysWhenShortChildrenSlipBetweenItsSamples) {
  const std::string loop = "for i in $(seq 100); do " + workload_ + " short-lived 20; done";
  EXPECT_THAT(record({"--", "sh", "-c", loop}).err, HasSubstr("samples miss"));
  EXPECT_THAT(record({"--", workload_, "hogs", "1"}).err, testing::Not(HasSubstr("samples miss")));
}

TEST_F(Proc, AProcessHasTheRunningTimeOfThreadsThatNoSampleMet) {
  const Process target({workload_, "relay", "60"}, launch_);
  target.first_line();
  // It runs only inside the recording, so that its CPU clock has the answer.
  const auto stop_and_read_clock = [&] {
    target.signal(SIGSTOP);
    siginfo_t stopped{};
    waitid(P_PID, target.pid(), &stopped, WSTOPPED);
    return static_cast<double>(process_running_time(target.pid()).value());
  };
  const double before = stop_and_read_clock();
  Process recording({binary_, "record", "-q", "--source", "proc", "-p", target.pid_text()}, launch_);
  wait_until_recording();
  target.signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return process_running_time(target.pid()) > before + 200e6; }));
  const double used = stop_and_read_clock() - before;
  recording.signal(SIGINT);
  ASSERT_EQ(recording.wait().status, 0);

  for (const char* command : {"summary", "cores"}) {
    const Json process = json_of({command})["processes"].at(0);
    EXPECT_NEAR(process["running_ns"].get<double>(), used, 0.01 * used) << command;
    EXPECT_GT(process["unsampled_ns"], used / 2) << command;
    EXPECT_TRUE(process["migrations"].is_null()) << command;
  }
  const Json summary = json_of({"summary"});
  EXPECT_TRUE(summary["processes"].at(0)["queued_ns"].is_null());
  EXPECT_EQ(sum_of_states(summary["processes"].at(0)), summary["processes"].at(0)["lifetime_ns"]);
  EXPECT_TRUE(named(summary["threads"], "[unsampled threads]")["tid"].is_null());
}

TEST_F(Proc, ThreadsThatExitKeepTheirLastRunningTime) {
  Process target({workload_, "tickers", "2", in_guest() ? "3" : "0.4"}, launch_);
  target.first_line();
  target.signal(SIGSTOP);
  siginfo_t stopped{};
  waitid(P_PID, target.pid(), &stopped, WSTOPPED);
  const Nanos before = process_running_time(target.pid()).value();
  Process recording({binary_, "record", "-q", "--source", "proc", "-p", target.pid_text()}, launch_);
  wait_until_recording();
  target.signal(SIGCONT);
  ASSERT_EQ(recording.wait().status, 0);
  // The target is not reaped yet, so it still has its clock.
  const auto used = static_cast<double>(process_running_time(target.pid()).value() - before);
  const Json summary = json_of({"summary"});
  EXPECT_EQ(summary["threads"].size(), 3U);
  EXPECT_NEAR(summary["processes"].at(0)["running_ns"].get<double>(), used, 0.02 * used);
}

TEST_F(Proc, AProcessWhoseThreadsStayHasNoUnsampledTime) {
  const Process target({workload_, "steady", "60"}, launch_);
  target.first_line();
  const Json process =
      json_of({"cores", "--source", "proc", "-p", target.pid_text(), "-d", "300ms"})["processes"].at(0);
  EXPECT_EQ(process["unsampled_ns"], 0);
  EXPECT_EQ(process["threads"].size(), 3U);
}

TEST_F(Proc, WorksWithNoDescriptorsToSpare) {
  const Process target({workload_, "tickers", "30", "120"}, launch_);
  target.first_line();
  limit(RLIMIT_NOFILE, 24, 24);
  ASSERT_EQ(record({"-p", target.pid_text(), "-d", "500ms"}).status, 0);
  const Json threads = json_of({"summary", "--thread", "ticker"})["threads"];
  EXPECT_EQ(threads.size(), 30U);
  for (const Json& thread : threads) EXPECT_GT(thread["voluntary"], 0);
}

}  // namespace
}  // namespace schedwhy::test
