// stat on workloads whose counts are known, with and without privilege, and beside perf stat.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/strings.hpp"
#include "live/unprivileged.hpp"
#include "support/machine.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

// The answer that a container's default filter gives.
void refuse_perf_events() {
  std::array<sock_filter, 4> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{steps.size(), steps.data()};
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) _exit(126);
}

class Stat : public UnprivilegedTest {
 protected:
  struct Counted {
    Json json;
    Json counters;
    Json truth;  // what the workload's threads printed
  };

  Counted stat(const Words& arguments) const {
    const Outcome outcome = schedwhy(Words{"stat", "--format", "json"} + arguments);
    if (outcome.status != 0) throw std::runtime_error("stat failed: " + outcome.err);
    return {outcome.json(), outcome.json()["counters"], Outcome{0, outcome.err}.json_lines()};
  }

  void become_nobody() { use_source(*std::ranges::find(sources_, "perf", &SourceUnderTest::name)); }
  void become_nobody_without_perf() {
    launch_.user = kNobody;
    launch_.before_exec = refuse_perf_events;
  }

  // The main thread may add a move and a few switches to those of the hopper.
  void expect_the_hops() const {
    const Counted hop = stat({"sh", "-c", workload_ + " hop 50; true"});
    EXPECT_THAT(hop.counters["cpu-migrations"].get<int>(), testing::AllOf(testing::Ge(50), testing::Le(58)));
    const int switches = hop.truth[0]["voluntary"].get<int>() + hop.truth[0]["involuntary"].get<int>();
    EXPECT_GE(hop.counters["context-switches"], switches);
    EXPECT_LE(hop.counters["context-switches"], switches + 40);
    for (const std::string kind : {"voluntary", "involuntary"})
      EXPECT_GE(hop.counters[kind + "-switches"], hop.truth[0][kind]);
    EXPECT_GE(hop.counters["task-clock"], 0.8 * hop.truth[0]["running_ns"].get<double>());
    EXPECT_GT(hop.counters["page-faults"], 50);
    EXPECT_GE(hop.json["cores"].size(), 2U);
  }

  std::vector<SourceUnderTest> sources_ = all_sources();
};

TEST_F(Stat, CountsTheHopsOfAChildsThreadAsRoot) { expect_the_hops(); }

TEST_F(Stat, CountsTheHopsOfAChildsThreadAsNobody) {
  become_nobody();
  if (!IsSkipped()) expect_the_hops();
}

TEST_F(Stat, QueuedTimeIsThatOfTheKernel) {
  const Counted hogs = stat({workload_, "hogs", "0.3"});
  const double queued = hogs.truth[0]["queued_ns"].get<double>() + hogs.truth[1]["queued_ns"].get<double>();
  // More, by the waits of the main thread.
  EXPECT_GT(hogs.counters["queued-time"], 0.8 * queued);
  EXPECT_LT(hogs.counters["queued-time"], 1.1 * queued + hogs.json["elapsed_ns"].get<double>() - 0.28e9);
}

TEST_F(Stat, WithoutPerfEventsAFigureIsRightOrNull) {
  become_nobody_without_perf();
  const Counted hop = stat({workload_, "hop", "50"});
  const int switches = hop.truth[0]["voluntary"].get<int>() + hop.truth[0]["involuntary"].get<int>();
  EXPECT_NEAR(hop.counters["context-switches"].get<int>(), switches + 15, 15);
  EXPECT_GE(hop.counters["task-clock"], hop.truth[0]["running_ns"]);
  EXPECT_TRUE(hop.counters.at("cpu-migrations").is_null());
  EXPECT_THAT(hop.json["details"]["cpu-migrations"]["reason"], HasSubstr("A thread ended"));
  EXPECT_TRUE(hop.counters.at("cycles").is_null());

  EXPECT_TRUE(stat({"sleep", "0.05"}).counters["cpu-migrations"].is_number()) << "nothing ended unseen";
  EXPECT_TRUE(stat({workload_, "short-lived", "3"}).counters.at("cpu-migrations").is_null());
  EXPECT_TRUE(stat({"sh", "-c", "/bin/true; exit 0"}).counters.at("cpu-migrations").is_null());
}

TEST_F(Stat, AttachesWithEveryPrivilege) {
  const Process tickers({workload_, "tickers", "3", "60"}, {.user = kNobody});
  tickers.first_line();
  const auto expect_ticks = [&](const Words& duration) {
    const Counted all = stat(Words{"--per-thread", "-p", tickers.pid_text()} + duration);
    const double ticks = all.json["elapsed_ns"].get<double>() / 10e6;
    ASSERT_EQ(all.json["threads"].size(), 4U);
    int sum = 0;
    for (const Json& thread : all.json["threads"]) {
      const int switches = thread["counters"]["context-switches"];
      const int sleeps = thread["counters"]["voluntary-switches"];
      sum += switches;
      EXPECT_EQ(switches > 0, thread["name"] == "ticker");
      EXPECT_LE(sleeps, ticks + 5);
      EXPECT_NEAR(sleeps + thread["counters"]["involuntary-switches"].get<int>(), switches, 2);
    }
    EXPECT_EQ(all.counters["context-switches"], sum);
    EXPECT_TRUE(all.counters["cpu-migrations"].is_number());
  };
  expect_ticks({"-d", "300ms"});
  become_nobody();
  expect_ticks({"sleep", "0.3"});
  become_nobody_without_perf();
  expect_ticks({"-d", "300ms"});
}

TEST_F(Stat, AThreadThatStartsLaterGetsARowOfItsOwn) {
  const Counted hop = stat({"--per-thread", "-e", "migrations,faults", workload_, "hop", "20"});
  const Json hopper = named(hop.json["threads"], "hopper");
  EXPECT_EQ(hopper["counters"]["migrations"], 20);
  EXPECT_TRUE(hopper["counters"].at("faults").is_null());
  EXPECT_GT(named(hop.json["threads"], "workload")["counters"]["faults"], 0);
  EXPECT_EQ(hop.json["details"]["faults"]["from"], "rusage");
  EXPECT_NEAR(hop.counters["migrations"].get<int>(), 22, 2);
}

TEST_F(Stat, IntervalsAddUpToTheWhole) {
  become_nobody();
  const Outcome outcome = schedwhy({"stat", "-I", "50", "--format", "json", workload_, "hop", "50", "0.005"});
  const std::vector<Json> intervals = outcome.json_lines();
  ASSERT_GE(intervals.size(), 3U) << outcome.err;
  int migrations = 0;
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    const int moves = intervals[i]["counters"]["cpu-migrations"];
    migrations += moves;
    EXPECT_LE(moves, intervals[i]["elapsed_ns"].get<double>() / 5e6 + 4);
    if (i > 0) EXPECT_EQ(intervals[i]["start_ns"], intervals[i - 1]["end_ns"]);
  }
  EXPECT_NEAR(migrations, 52, 2);
}

TEST_F(Stat, CountsTracepointsAndNeedsNoSourceForThem) {
  const Counted forks =
      stat({"-e", "sched:sched_process_*", "-e", "cs,sched:sched_switch", workload_, "short-lived", "7"});
  EXPECT_EQ(forks.counters["sched:sched_process_fork"], 7);
  EXPECT_EQ(forks.counters["sched:sched_process_exec"], 1);
  EXPECT_EQ(forks.counters["sched:sched_switch"], forks.counters["cs"]);
  EXPECT_TRUE(forks.json.at("source").is_null());
  EXPECT_THAT(schedwhy({"stat", "-e", "sched:sched_swich", "true"}).err,
              HasSubstr("Did you mean 'sched:sched_switch'"));
}

TEST_F(Stat, TheWholeSystemNeedsPrivilege) {
  const Counted all = stat({"-a", workload_, "hop", "20"});
  EXPECT_GE(all.counters["cpu-migrations"], 20);
  EXPECT_GE(all.counters["voluntary-switches"], all.truth[0]["voluntary"]);
  EXPECT_NEAR(all.json["details"]["cpu-clock"]["metric"].get<double>(), sysconf(_SC_NPROCESSORS_ONLN), 0.3);
  launch_.user = kNobody;
  const Outcome refused = schedwhy({"stat", "-a", "true"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("use sudo"));
}

TEST_F(Stat, PassesOnTheCommandsOutputAndStatus) {
  const Outcome outcome = schedwhy({"stat", "-e", "cs", "-r", "3", "sh", "-c", "echo hello; exit 7"});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "hello\nhello\nhello\n");
  EXPECT_THAT(outcome.err, HasSubstr("(3 runs)"));

  const Outcome saved = schedwhy({"stat", "-e", "cs", "--format", "json", "-o", "counts", "echo", "hello"});
  EXPECT_EQ(saved.out + saved.err, "hello\n");
  const std::string counts = read_file("counts");
  EXPECT_TRUE(Json::parse(counts)["counters"]["cs"].is_number());
  EXPECT_EQ(schedwhy({"stat", "-e", "cs", "-o", "counts", "./absent"}).status, 1);
  EXPECT_EQ(read_file("counts"), counts);
  EXPECT_EQ(schedwhy({"stat", "-e", "cs", "-d", "50ms", "sleep", "60"}).status, 0);
}

TEST_F(Stat, ASetuidProgramIsNotTakenForAnIdleOne) {
  become_nobody();
  const Outcome outcome = schedwhy({"stat", "--format", "json", setuid_workload(), "hop", "20"});
  EXPECT_THAT(outcome.err, HasSubstr("setuid"));
  const Counted hop{{},
                    outcome.json()["counters"],
                    Json::array({Json::parse(outcome.err.substr(0, outcome.err.find('\n')))})};
  EXPECT_TRUE(hop.counters.at("cpu-migrations").is_null());
  EXPECT_GE(hop.counters["context-switches"], 20);
  EXPECT_GE(hop.counters["task-clock"], hop.truth[0]["running_ns"]);
}

TEST_F(Stat, CountersThatTheKernelRemovedAreNoticedWithoutASource) {
  become_nobody();
  const Counted hop = stat({"-e", "task-clock,alignment-faults", setuid_workload(), "hop", "5"});
  EXPECT_GE(hop.counters["task-clock"], hop.truth[0]["running_ns"]);
  EXPECT_TRUE(hop.counters.at("alignment-faults").is_null());
  EXPECT_THAT(hop.json["details"]["alignment-faults"]["reason"], HasSubstr("setuid"));
}

TEST_F(Stat, CountsCyclesOrSaysThatTheMachineCannot) {
  const Counted counted = stat({"-e", "task-clock,cycles", workload_, "hogs", "0.1"});
  EXPECT_EQ(counted.counters.at("cycles").is_null(), !has_cycle_counter());
  EXPECT_EQ(counted.json["details"]["cycles"]["status"] == "not supported", !has_cycle_counter());
}

// QEMU's arm64 has a cycle counter and six others.
bool in_arm64_guest() {
  utsname machine{};
  uname(&machine);
  return in_guest() && std::string(machine.machine) == "aarch64";
}

class StatWithCounters : public Stat, public testing::WithParamInterface<int> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(StatWithCounters);
INSTANTIATE_TEST_SUITE_P(Hardware, StatWithCounters,
                         once_if(!in_guest() || in_arm64_guest() || has_cycle_counter()));

TEST_P(StatWithCounters, CountersAreScaledWhenTheyTakeTurns) {
  if (!has_cycle_counter()) GTEST_SKIP() << "needs hardware counters";
  const Words work{workload_, "hogs", "0.5"};
  const Counted alone = stat(Words{"-e", "task-clock,cycles"} + work);
  const bool emulated = in_arm64_guest();
  const double gigahertz = alone.json["details"]["cycles"]["metric"];
  EXPECT_GT(gigahertz, 0.1);
  const std::string crowd =
      "task-clock,cycles,cycles:uk,cycles:ku,cycles:u,cycles:k,"
      "cpu-cycles,cpu-cycles:uk,cpu-cycles:ku,cpu-cycles:u,cpu-cycles:k";
  const Json details = stat(Words{"-e", crowd} + work).json["details"];
  for (const char* name : {"cycles", "cpu-cycles:ku"}) {
    // A real core may have counters enough, and changes its frequency.
    if (emulated) {
      EXPECT_EQ(details[name]["status"], "scaled");
      EXPECT_LT(details[name]["counted_share"], 0.95);
    }
    EXPECT_NEAR(details[name]["metric"].get<double>(), gigahertz, (emulated ? 0.15 : 0.5) * gigahertz);
  }
}

class StatBesidePerf : public Stat, public testing::WithParamInterface<bool> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(StatBesidePerf);
INSTANTIATE_TEST_SUITE_P(Host, StatBesidePerf, testing::ValuesIn(std::vector<bool>(in_guest() ? 0 : 1)));

TEST_P(StatBesidePerf, OneProcessGetsTheSameFieldsAndCountsFromBoth) {
  if (run({"sh", "-c", "perf --version"}).status != 0) GTEST_SKIP() << "needs perf";
  // It waits until both count: each starts its command only then.
  ASSERT_EQ(mkfifo(path("go").c_str(), 0600), 0);
  ASSERT_EQ(mkfifo(path("done").c_str(), 0600), 0);
  const Process target(
      {"sh", "-c", "echo ready; read x <go; " + workload_ + " hop 40; echo >done; read x <go"}, launch_);
  target.first_line();
  const Words options{"stat",           "-x,", "-e", "task-clock,cs,migrations,faults,bus-cycles", "-p",
                      target.pid_text()};
  const Outcome both = schedwhy(options + Words{"-o", "ours", "perf"} + options +
                                Words{"-o", "theirs", "sh", "-c", "echo >go; read x <done; sleep 0.1"});
  ASSERT_EQ(both.status, 0) << both.err;
  const auto table_in = [this](const std::string& file) {
    std::vector<Words> rows;
    const std::string text = read_file(file);
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with('#')) continue;
      Words& fields = rows.emplace_back(1);
      for (const char c : line) c == ',' ? (void)fields.emplace_back() : fields.back().push_back(c);
    }
    return rows;
  };
  const std::vector<Words> ours = table_in("ours");
  const std::vector<Words> theirs = table_in("theirs");
  ASSERT_EQ(ours.size(), 5U);
  ASSERT_GE(theirs.size(), 5U);
  for (std::size_t row = 0; row < 4; ++row) {
    ASSERT_EQ(ours[row].size(), theirs[row].size());
    for (const int field : {1, 2, 4}) EXPECT_EQ(ours[row][field], theirs[row][field]);
    const double count = std::stod(theirs[row][0]);
    EXPECT_NEAR(std::stod(ours[row][0]), count, 2 + count / 20) << ours[row][2];
  }
  EXPECT_GE(std::stoi(ours[2][0]), 40);
  EXPECT_EQ(ours[0][6], theirs[0][6]);
  EXPECT_EQ(ours[4][0] == "<not supported>", theirs[4][0] == "<not supported>");
}

}  // namespace
}  // namespace schedwhy::test
