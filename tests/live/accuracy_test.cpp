// Our figures against the kernel's own, for every source that sees switches.
#include <csignal>
#include <ctime>
#include <numeric>

#include "base/time.hpp"
#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

// A thread switches a few more times between reading its counters and its end.
constexpr int kLastFew = 6;

class Accuracy : public SourceTest {
 protected:
  void expect_counts_equal_the_kernels(const Measured& run) const {
    ASSERT_EQ(run.summary["trace"]["lost_events"], 0);
    ASSERT_FALSE(run.truth.empty());
    for (const Json& truth : run.truth) {
      const Json ours = named(run.summary["threads"], truth["name"]);
      SCOPED_TRACE(ours.dump() + " against " + truth.dump());
      EXPECT_EQ(ours["tid"], truth["tid"]);
      EXPECT_EQ(sum_of_states(ours), ours["lifetime_ns"]);
      for (const char* key : {"voluntary", "involuntary", "migrations"}) {
        EXPECT_THAT(ours[key].get<int>() - truth[key].get<int>(), AllOf(Ge(0), Le(kLastFew))) << key;
      }
    }
  }

  // Some hosts leave out the switches of a few system tasks. The time around one is a gap, which is missing
  // from the states. A guest's kernel leaves out nothing, so a gap excuses nothing there.
  static double time_in_gaps(const Json& thread) {
    if (in_guest()) return 0;
    const double time = thread.at("unknown_reasons").value("gap_ns", 0.0);
    EXPECT_LT(time, 0.05 * thread["lifetime_ns"].get<double>()) << thread;
    return time;
  }

  static void expect_time_near(double ours, double truth, double in_gaps, const Measured& run) {
    const double tolerance = 0.03 * truth + run.disturbed_ns;
    EXPECT_THAT(ours, AllOf(Ge(truth - tolerance - in_gaps), Le(truth + tolerance)));
  }
};

TEST_P(Accuracy, TwoHogsOnOneCore) {
  const Measured run = record_workload({"hogs", in_guest() ? "3" : "1"});
  expect_counts_equal_the_kernels(run);
  for (const Json& truth : run.truth) {
    const Json ours = named(run.summary["threads"], truth["name"]);
    EXPECT_GT(truth["involuntary"], 20);
    expect_time_near(ours["running_ns"], truth["running_ns"], time_in_gaps(ours), run);
    expect_time_near(ours["queued_ns"], truth["queued_ns"], time_in_gaps(ours), run);
    EXPECT_EQ(ours["cores"].size(), 1U);
  }
}

TEST_P(Accuracy, ThreadThatHops) {
  const Measured run = record_workload({"hop", "50", in_guest() ? "0.06" : "0.01"});
  expect_counts_equal_the_kernels(run);
  const Json ours = named(run.summary["threads"], "hopper");
  expect_time_near(ours["running_ns"], run.truth[0]["running_ns"], time_in_gaps(ours), run);

  const Json hopper = named(json_of({"cores"})["processes"][0]["threads"], "hopper");
  EXPECT_EQ(hopper["migrations"], 50);
  EXPECT_EQ(hopper["cores"].size(), 2U);
  ASSERT_EQ(hopper["moves"].size(), 2U);
  for (const Json& move : hopper["moves"]) EXPECT_EQ(move["count"], 25);
}

TEST_P(Accuracy, PingPong) {
  const Measured run = record_workload({"ping-pong", in_guest() ? "10000" : "100000"});
  expect_counts_equal_the_kernels(run);
  double ours = 0;
  double truth = 0;
  double in_gaps = 0;
  for (const Json& thread : run.truth) {
    ours += named(run.summary["threads"], thread["name"])["running_ns"].get<double>();
    truth += thread["running_ns"].get<double>();
    in_gaps += time_in_gaps(named(run.summary["threads"], thread["name"]));
  }
  if (in_guest() && source_ == "perf") {
    // An emulated switch can take longer than the 10 µs within which perf's two records count as one.
    EXPECT_THAT(ours, AllOf(Ge(0.75 * truth), Le(1.03 * truth + run.disturbed_ns)));
  } else {
    expect_time_near(ours, truth, in_gaps, run);
  }
}

// Across cores, a wake-up often races with the switch that it undoes.
TEST_P(Accuracy, PingPongBetweenCores) {
  raise_priority();
  const Measured run = record_workload({"ping-pong", in_guest() ? "500" : "10000", "1"});
  expect_counts_equal_the_kernels(run);
  const Json ping = named(run.summary["threads"], "ping");
  if (GetParam().sees_wakeups) {
    EXPECT_LT(ping["unknown_ns"].get<double>(), 0.01 * ping["lifetime_ns"].get<double>());
  } else {
    EXPECT_TRUE(ping["sleeping_ns"].is_null());
  }
}

TEST_P(Accuracy, ShortLivedThreadsAllAppearUnderTheirNames) {
  const Json threads = record_workload({"short-lived", "500"}).summary["threads"];
  std::set<std::string> names;
  for (const Json& thread : threads) {
    names.insert(thread["name"].get<std::string>());
    EXPECT_EQ(sum_of_states(thread), thread["lifetime_ns"]);
  }
  EXPECT_EQ(threads.size(), 501U);
  for (int i = 0; i < 500; ++i) EXPECT_TRUE(names.contains("short-" + std::to_string(i))) << i;
}

TEST_P(Accuracy, ACommandKeepsTheKernelsCountersAndTheyAgree) {
  const Json summary = record_workload({"hogs", "0.5"}).summary;
  const Json main_thread = named(summary["threads"], "workload");
  EXPECT_NEAR(main_thread["kernel_voluntary"].get<int>(), main_thread["voluntary"].get<int>(), kLastFew);
  for (const Json& finding : summary["findings"])
    EXPECT_THAT(finding["text"], testing::Not(testing::HasSubstr("kernel's count")));
}

TEST_P(Accuracy, ExecFromAThreadKeepsItsIdentity) {
  const Measured run = record_workload({"exec-from-thread"});
  ASSERT_EQ(run.summary["threads"].size(), 2U) << run.summary["threads"];
  const Json caller = named(run.summary["threads"], "after-exec");
  const Json leader = named(run.summary["threads"], "old-leader");
  EXPECT_EQ(caller["tid"], caller["pid"]);
  EXPECT_GT(caller["running_ns"], 60'000'000) << "both sides of the exec";
  EXPECT_LT(leader["lifetime_ns"].get<double>(), run.summary["window"]["end_ns"].get<double>() -
                                                     run.summary["window"]["start_ns"].get<double>() - 50e6);
  EXPECT_EQ(run.summary["processes"].size(), 1U);
  EXPECT_EQ(json_of({"summary", "--thread", run.truth[0].dump()})["threads"][0]["name"], "after-exec");
}

INSTANTIATE_TEST_SUITE_P(Sources, Accuracy, testing::ValuesIn(sources_with(&SourceUnderTest::sees_switches)),
                         source_name);

class Attaching : public SourceTest {};

// A clock that advances while the process does not run, by the kernel's own accounting.
double seconds_off_core(const Process& process) {
  clockid_t cpu_clock{};
  timespec running{};
  if (clock_getcpuclockid(process.pid(), &cpu_clock) != 0 || clock_gettime(cpu_clock, &running) != 0)
    throw std::runtime_error("cannot read the CPU clock of a process");
  return static_cast<double>(monotonic_now() - running.tv_sec * kSecond - running.tv_nsec) / 1e9;
}

TEST_P(Attaching, CoresFindsAHogThatNeverSwitchesAndAThreadThatSleeps) {
  raise_priority();
  const Process steady({workload_, "steady", "120"}, launch_);
  launch_.before_exec = {};
  const int core = std::stoi(steady.first_line());
  const double off_core_before = seconds_off_core(steady);
  const Json process =
      json_of({"cores", "-p", steady.pid_text(), "-d", "1s", "--source", source_})["processes"].at(0);
  // A busy or virtual host can take the core away. A guest has a wider tolerance instead.
  const double taken = in_guest() ? 0 : std::max(seconds_off_core(steady) - off_core_before, 0.0);
  const double tolerance = GetParam().sees_switches && !in_guest() ? 0.03 : 0.1;
  EXPECT_EQ(process["pid"], steady.pid());
  EXPECT_THAT(process["load"].get<double>(), AllOf(Ge(1 - taken - tolerance), Le(1 + tolerance))) << process;
  EXPECT_EQ(process["migrations"], 0);
  const Json hog = named(process["threads"], "hog");
  ASSERT_EQ(hog["cores"].size(), 1U);
  EXPECT_EQ(hog["cores"][0]["cpu"], core);
  EXPECT_EQ(named(process["threads"], "sleeper")["load"], 0);
}

TEST_P(Attaching, EndsWhenTheTargetDoes) {
  Process target({workload_, "tickers", "2", in_guest() ? "6" : "1"}, launch_);
  target.first_line();
  const Outcome recorded = schedwhy({"record", "--source", source_, "-p", target.pid_text()});
  EXPECT_EQ(recorded.status, 0) << recorded.err;
  const Json summary = json_of({"summary"});
  EXPECT_EQ(summary["trace"]["source"], source_);
  EXPECT_EQ(summary["trace"]["complete"], true);
  ASSERT_EQ(summary["threads"].size(), 3U);
  for (const Json& thread : summary["threads"]) EXPECT_EQ(sum_of_states(thread), thread["lifetime_ns"]);
}

INSTANTIATE_TEST_SUITE_P(Sources, Attaching, testing::ValuesIn(sources_with()), source_name);

class Wakeups : public SourceTest {};

TEST_P(Wakeups, NameTheThreadThatWoke) {
  record_workload({"ping-pong", "200", "1"});
  std::map<Json, int> wakers;
  for (const Json& run : json_of({"timeline", "--thread", "pong"}).at("runs").get<std::vector<Json>>()) {
    if (run["queue_reason"] == "woken") ++wakers[run["waker_name"]];
  }
  EXPECT_GT(wakers["ping"], 20);
  EXPECT_GT(wakers["ping"], 0.8 * std::accumulate(wakers.begin(), wakers.end(), 0,
                                                  [](int sum, auto& by) { return sum + by.second; }));
}

// The timer interrupts a hog on the same core, which must not be taken for the waker.
TEST_P(Wakeups, NeverBlameTheThreadThatAnInterruptHit) {
  const Process hog({workload_, "steady", "60"}, launch_);
  const std::string core = hog.first_line();
  ASSERT_EQ(
      schedwhy({"record", "--source", source_, "--", "taskset", "-c", core, workload_, "tickers", "1", "1"})
          .status,
      0);
  int by_interrupt = 0;
  for (const Json& run : json_of({"timeline", "--thread", "ticker"}).at("runs").get<std::vector<Json>>()) {
    EXPECT_NE(run["waker_name"], "hog");
    by_interrupt +=
        run["waker_kind"] == "timer" || run["waker_kind"] == "interrupt" || run["waker_kind"] == "softirq"
            ? 1
            : 0;
  }
  EXPECT_GT(by_interrupt, 10);
}

TEST_P(Wakeups, SummaryNamesWhoWasInTheWay) {
  const Json findings = record_workload({"hogs", "0.5"}).summary["findings"];
  const std::string text =
      only(json_of({"summary", "--thread", "hog-a"})["findings"], "kind", "contention")["text"];
  EXPECT_THAT(text, testing::ContainsRegex("^hog-a .* was queued .* held by hog-b \\(tid [0-9]+\\) for"));
  EXPECT_FALSE(findings.empty());
}

TEST_P(Wakeups, AStoppedProcessIsStopped) {
  Process target({workload_, "tickers", "1", "60"}, launch_);
  target.first_line();
  Process recorder({binary_, "record", "--source", source_, "-p", target.pid_text()}, launch_);
  wait_until_recording();
  target.signal(SIGSTOP);
  usleep(500'000);
  target.signal(SIGCONT);
  usleep(100'000);
  recorder.signal(SIGINT);
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_THAT(named(json_of({"summary"})["threads"], "ticker")["stopped_ns"].get<double>(),
              AllOf(Ge(0.4e9), Le(1e9)));
}

INSTANTIATE_TEST_SUITE_P(Sources, Wakeups, testing::ValuesIn(sources_with(&SourceUnderTest::sees_wakeups)),
                         source_name);

}  // namespace
}  // namespace schedwhy::test
