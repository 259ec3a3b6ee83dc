// Containers, hot-plugged cores, neighbours that trace too, and the doctor.
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "live/live_test.hpp"
#include "sys/cgroups.hpp"
#include "sys/machine.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const Words kInNamespace{"unshare", "-p", "-f", "--mount-proc"};

class Platform : public LiveTest {};

TEST_F(Platform, InAPidNamespaceThePidsAreThoseSeenThere) {
  const Outcome recorded =
      run(kInNamespace + Words{binary_, "record", "--", workload_, "hop", "10"}, launch_);
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  const Json summary = json_of({"summary"});
  EXPECT_EQ(summary["trace"]["source"], best_source() == "bpf" ? "bpf" : "perf");
  const Json hopper = named(summary["threads"], "hopper");
  EXPECT_EQ(hopper["tid"], recorded.json()["tid"]);
  EXPECT_LT(hopper["pid"], 10);
  EXPECT_EQ(hopper["migrations"], 10);
  const Json everyone = json_of({"summary", "--all"});
  for (const Json& thread : everyone["threads"])
    EXPECT_TRUE(thread["tid"].is_null() || thread["tid"] < 10) << thread;
}

TEST_F(Platform, BpfNeedsOnlyItsTwoCapabilities) {
  launch_.before_exec = [] {
    constexpr unsigned kBoth = 1U << CAP_BPF % 32 | 1U << CAP_PERFMON % 32;
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{{{0, 0, 0}, {kBoth, kBoth, kBoth}}};
    if (prctl(PR_SET_KEEPCAPS, 1) != 0 || setuid(kNobody) != 0 ||
        syscall(SYS_capset, &header, sets.data()) != 0)
      _exit(99);
    for (const int capability : {CAP_BPF, CAP_PERFMON})
      prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
  };
  const Outcome outcome = schedwhy({"record", "--source", "bpf", "true"});
  EXPECT_THAT(outcome.err, HasSubstr(best_source() == "bpf" ? "Saved trace.schedwhy" : "no BTF"));
}

TEST_F(Platform, AutoSaysInOneLineWhatAWeakerSourceMisses) {
  launch_.user = kNobody;
  EXPECT_THAT(schedwhy({"record", "-q", "true"}).err,
              testing::MatchesRegex("schedwhy: using the (perf|proc) source, which [^\n]*use sudo[^\n]*\n"));
  EXPECT_EQ(schedwhy({"record", "-q", "--source", "proc", "true"}).err, "");
  EXPECT_EQ(schedwhy({"record", "-q", "--source", "ftrace", "true"}).status, 1)
      << "a named source never falls back";
}

TEST_F(Platform, DoctorSaysWhatWorksAndHowToGetMore) {
  EXPECT_EQ(json_of({"doctor"})["auto"], best_source());
  launch_.user = kNobody;
  const Json report = json_of({"doctor"});
  EXPECT_EQ(report["privileges"]["uid"], kNobody);
  EXPECT_EQ(named(report["sources"], "proc")["works"], true);
  const Json ftrace = named(report["sources"], "ftrace");
  EXPECT_EQ(ftrace["works"], false);
  EXPECT_EQ(ftrace["unlock"][0]["command"], "sudo " + binary_ + " record -- COMMAND");
  if (in_guest())
    EXPECT_THAT(schedwhy({"doctor"}).out, HasSubstr("$ sudo sysctl kernel.perf_event_paranoid=2\n"));
}

TEST_F(Platform, EverySourcePassesTheSelfTest) {
  const Outcome outcome = schedwhy({"doctor", "--self-test", "--format", "json"});
  const Json test = outcome.json()["self_test"];
  std::set<std::string> sources;
  for (const Json& comparison : test["comparisons"]) {
    sources.insert(comparison["source"].get<std::string>());
    EXPECT_EQ(comparison["agrees"], true) << comparison;
  }
  EXPECT_EQ(sources.size(), sources_with().size()) << test["failures"];
  EXPECT_EQ(outcome.status, 0);
}

class Neighbours : public SourceTest {};

TEST_P(Neighbours, TwoRecordersAtOnceAreBothRight) {
  const Words inner{binary_, "record", "-q",      "--source", source_, "-o",
                    "inner", "--",     workload_, "hop",      "20"};
  ASSERT_EQ(schedwhy(Words{"record", "-q", "--source", source_, "-o", "outer", "--"} + inner).status, 0);
  for (const char* trace : {"inner", "outer"})
    EXPECT_EQ(named(json_of({"summary", trace})["threads"], "hopper")["migrations"], 20);
}

INSTANTIATE_TEST_SUITE_P(Sources, Neighbours,
                         testing::ValuesIn(sources_with(&SourceUnderTest::sees_switches)), source_name);

// A guest has no perf.
class BesidePerf : public SourceTest {};

TEST_P(BesidePerf, BothAreRight) {
  if (run({"perf", "--version"}).status != 0) GTEST_SKIP() << "perf is not installed";
  launch_.user.reset();
  // perf would leave tracefs mounted.
  const std::string script =
      "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; "
      "perf sched record -q -- $0 record -q --source $1 -- $2 hop 20 >/dev/null && perf script";
  const Outcome outcome = run({"unshare", "-m", "sh", "-c", script, binary_, source_, workload_}, launch_);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(named(json_of({"summary"})["threads"], "hopper")["migrations"], 20);
  int by_perf = 0;
  for (std::size_t at = 0;
       (at = outcome.out.find("sched_migrate_task: comm=hopper ", at + 1)) != std::string::npos;)
    ++by_perf;
  EXPECT_EQ(by_perf, 20);
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(BesidePerf);
INSTANTIATE_TEST_SUITE_P(Sources, BesidePerf,
                         testing::ValuesIn(in_guest() ? std::vector<SourceUnderTest>()
                                                      : sources_with(&SourceUnderTest::sees_switches)),
                         source_name);

// These change the machine, so they exist only in a guest.
class Guest : public SourceTest {};

TEST_P(Guest, AContainerIsATargetAndAFilter) {
  if (source_ == "perf") {
    EXPECT_THAT(schedwhy({"record", "--source", "perf", "--cgroup", "/", "-d", "1s"}).err,
                HasSubstr("not a cgroup"));
    return;
  }
  const std::string group = find_cpu_cgroup_mount().value().folder + "/box";
  fs::create_directories(group + "/inner");
  launch_.user.reset();
  {
    const Process inside(Words{"sh", "-c", "echo $$ >$0/inner/cgroup.procs; exec \"$@\"", group} +
                         kInNamespace + Words{workload_, "tickers", "1", "60"});
    const Process outside({workload_, "steady", "60"});
    inside.first_line();
    outside.first_line();
    const Outcome recorded = schedwhy({"record", "--source", source_, "--cgroup", group, "-d", "1s"});
    EXPECT_EQ(recorded.status, 0) << recorded.err;
  }
  eventually([&] { return rmdir((group + "/inner").c_str()) == 0 && rmdir(group.c_str()) == 0; });

  const Json threads = json_of({"summary"})["threads"];
  EXPECT_EQ(threads.size(), 3U) << threads;
  const Json ticker = named(threads, "ticker");
  EXPECT_EQ(ticker["cgroup"], "/box/inner");
  EXPECT_EQ(ticker["container_pid"], 1);
  EXPECT_EQ(ticker["container_tid"], 2);
  EXPECT_GT(ticker["voluntary"], 5);
  EXPECT_EQ(json_of({"summary", "--all", "--cgroup", "/box"})["threads"], threads);
  EXPECT_EQ(schedwhy({"summary", "--cgroup", "/bo"}).status, 1);
  EXPECT_THAT(schedwhy({"summary"}).out, HasSubstr("/box/inner"));
}

// In the x86 guests.
class Hotplug : public SourceTest {};

TEST_P(Hotplug, ACoreThatComesAndGoesIsFollowed) {
  const std::string script =
      "online=/sys/devices/system/cpu/cpu1/online; sleep 0.5; echo 1 >$online; taskset -c 0,1 $0 hop 10 "
      "0.05; "
      "echo 0 >$online; sleep 0.5";
  const ScopedSetting unplugged("/sys/devices/system/cpu/cpu1/online", "0");
  launch_.user.reset();
  const Outcome recorded = schedwhy({"record", "--source", source_, "--", "sh", "-c", script, workload_});
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  const Json summary = json_of({"summary"});
  const Json hopper = named(summary["threads"], "hopper");
  if (GetParam().sees_wakeups) {
    EXPECT_EQ(hopper["migrations"], 10);
    EXPECT_EQ(hopper["cores"], Json({0, 1}));
    EXPECT_GT(only(summary["cores"], "cpu", 1)["offline_ns"], 900'000'000);
  }
  // A source that could not watch the new core at once must say so, and not show an idle thread.
  const double running = hopper["running_ns"].is_null() ? 0 : hopper["running_ns"].get<double>();
  const double truth = recorded.json()["running_ns"];
  if (running < 0.6 * truth) EXPECT_THAT(recorded.err, testing::ContainsRegex("lost|plugged")) << hopper;
}

std::vector<SourceUnderTest> sources_if(bool condition) {
  return condition ? sources_with() : std::vector<SourceUnderTest>();
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Guest);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Hotplug);
INSTANTIATE_TEST_SUITE_P(Sources, Guest, testing::ValuesIn(sources_if(in_guest())), source_name);
INSTANTIATE_TEST_SUITE_P(Sources, Hotplug,
                         testing::ValuesIn(sources_if(
                             in_guest() && std::string_view(getenv("SCHEDWHY_GUEST")).starts_with("amd64"))),
                         source_name);

}  // namespace
}  // namespace schedwhy::test
