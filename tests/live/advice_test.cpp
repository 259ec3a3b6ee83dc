// Each piece of advice is given for a planted stall, is applied, and makes that stall go. docs/advice.md
// lists them. The advice on the names of Java's and Node's functions is applied in runtime_locks_test.cpp.
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <regex>

#include "base/strings.hpp"
#include "live/live_test.hpp"
#include "support/machine.hpp"
#include "sys/cgroups.hpp"
#include "sys/cpu_limits.hpp"

namespace schedwhy::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// A guest must not have a test that it would skip, and only a guest may have hogs that are real-time.
enum class AdviceNeeds : std::uint8_t { nothing, sites, real_time, disk, guest };

struct AdviceCase {
  std::string name;
  std::string workload;  // of tests/workload/remedies.cpp
  std::string advice;    // a regular expression
  int ways = 1;          // in which the sentence can be applied
  AdviceNeeds needs = AdviceNeeds::nothing;
};

std::ostream& operator<<(std::ostream& out, const AdviceCase& one) { return out << one.name; }

// Only bpf names the objects and the code of every wait, and only in 64-bit tasks.
bool has_exact_sites() { return sizeof(void*) == 8 && best_source() == "bpf"; }

std::vector<AdviceCase> advice_cases() {
  using enum AdviceNeeds;
  std::vector<AdviceCase> cases{
      {"shorten_function", "own-function", "Shorten sort_prices, or move it out of victim", 2, sites},
      {"shorten_work", "slow-worker", "Shorten what worker does.* before it lets victim go on"},
      {"shorten_lock", "slow-holder", "Let holder release the mutex prices_lock before", 2, sites},
      {"inherit_priority", "inverted", "the mutex that holder holds priority inheritance", 1, real_time},
      {"widen_affinity", "confined", "Let victim use core [0-9]+ too, or move hog to it", 2},
      {"avoid_real_time_rival", "real-time-rival", "give victim a higher real-time priority", 1, guest},
      {"run_fewer_threads", "crowded", "Run fewer threads at once"},
      {"change_nice", "outweighed", "Give victim a lower nice value than hog"},
      {"separate_cores", "neighbour", "Keep victim and hog on different cores"},
      {"raise_runtime", "deadline-job", "Give victim a longer runtime", 1, guest},
      {"move_io", "direct-writes", "Move the I/O.* out of victim to another thread", 1, disk},
      {"shorten_sleep", "long-sleep", "shorten the sleep or the timeout"},
  };
  std::erase_if(cases, [](const AdviceCase& one) {
    return ((one.needs == sites || one.needs == real_time) && !has_exact_sites()) ||
           (one.needs == disk && in_guest()) || (one.needs == guest && !in_guest());
  });
  return cases;
}

class AdviceTest : public LiveTest {
 protected:
  void record(const Words& command, const Words& options = {}) const {
    std::filesystem::remove(path("trace.schedwhy"));
    const Outcome recorded =
        schedwhy(Words{"record", "-q", "-o", path("trace.schedwhy")} + options + Words{"--"} + command);
    if (recorded.status != 0) throw std::runtime_error("record failed: " + recorded.err);
  }
  void record_way(const std::string& workload, int way, const Words& options = {}) const {
    record({workload_, workload, std::to_string(way)}, options);
  }

  Json stalls(const Words& options = {}, const std::string& thread = "victim") const {
    return json_of(Words{"explain", path("trace.schedwhy"), "--thread", thread} + options)["stalls"];
  }
  Json last_job() const { return stalls({"--job", "6"}).at(0); }

  // The longest stall with such advice.
  Json stall_advised(const std::string& advice, const std::string& thread = "victim") const {
    const Json all = stalls({"--top", "100"}, thread);
    for (const Json& stall : all) {
      if (std::regex_search(stall["advice"].dump(), std::regex(advice))) return stall;
    }
    throw std::runtime_error("no stall has the advice \"" + advice + "\": " + all.dump().substr(0, 4000));
  }

  // The most time that one stall lost to causes for which this holds.
  std::int64_t most_lost_to(const std::function<bool(const Json&)>& counts,
                            const std::string& thread = "victim") const {
    std::int64_t most = 0;
    for (const Json& stall : stalls({"--top", "100"}, thread)) {
      std::int64_t lost = 0;
      for (const Json& cause : stall["causes"])
        lost += counts(cause) ? cause["duration_ns"].get<std::int64_t>() : 0;
      most = std::max(most, lost);
    }
    return most;
  }

  static std::int64_t half_of(const Json& stall) { return stall["duration_ns"].get<std::int64_t>() / 2; }
  static bool set(const std::string& file, const std::string& value) {
    return static_cast<bool>(std::ofstream(file) << value << std::flush);
  }
};

class AdviceOnProgram : public AdviceTest, public testing::WithParamInterface<AdviceCase> {};

TEST_P(AdviceOnProgram, MakesTheStallGo) {
  const AdviceCase& one = GetParam();
  if (one.needs == AdviceNeeds::real_time && !in_guest() && run({"chrt", "--fifo", "1", "true"}).status != 0)
    GTEST_SKIP() << "needs a real-time policy";
  if (one.needs == AdviceNeeds::disk) {
    launch_.folder = "/var/tmp";  // /tmp may be in memory
    if (sleep_in_direct_write(launch_.folder) < std::chrono::milliseconds(4))
      GTEST_SKIP() << "/var/tmp is on no disk that is slow enough for a stall";
  }
  record_way(one.workload, 0);
  const Json before = last_job();
  ASSERT_THAT(before["advice"].dump(), ContainsRegex(one.advice)) << before;
  for (int way = 1; way <= one.ways; ++way) {
    record_way(one.workload, way);
    const Json after = last_job();
    EXPECT_LT(after["duration_ns"], half_of(before)) << "way " << way << ": " << after;
  }
}

INSTANTIATE_TEST_SUITE_P(Remedies, AdviceOnProgram, testing::ValuesIn(advice_cases()),
                         [](const auto& one) { return one.param.name; });

// These need more than a changed number, or are judged by something other than a job's length.
class AdviceWithSites : public AdviceTest, public testing::WithParamInterface<int> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(AdviceWithSites);
INSTANTIATE_TEST_SUITE_P(Bpf, AdviceWithSites, once_if(has_exact_sites()));

TEST_P(AdviceWithSites, LocksInOneOrderEndADeadlock) {
  // The process must outlive the recording, or its end would wake the threads.
  const Process hung({workload_, "crossed-locks", "0"}, launch_);
  hung.first_line();
  ASSERT_EQ(schedwhy({"record", "-q", "-p", hung.pid_text(), "-d", "200ms"}).status, 0);
  stall_advised("Take these locks in the same order");
  record_way("crossed-locks", 1);
  EXPECT_EQ(last_job()["ended"], true);
}

TEST_P(AdviceWithSites, ASleepInPlaceOfASpinShowsTheThreadThatItWaitsFor) {
  record_way("spinning", 0);
  ASSERT_THAT(last_job()["advice"].dump(), HasSubstr("Let victim sleep on a condition or a lock"))
      << last_job();
  record_way("spinning", 1);
  EXPECT_EQ(last_job()["causes"].at(0)["by"]["name"], "worker");
}

TEST_P(AdviceWithSites, AProfileNamesTheFunctionAndItsReportListsIt) {
  record_way("own-function", 0, {"--no-sites"});
  ASSERT_THAT(last_job()["advice"].dump(), HasSubstr("Profile victim with schedwhy record -g"));
  record_way("own-function", 0, {"--no-sites", "-g"});
  const Json advice = last_job()["advice"];
  EXPECT_THAT(advice.dump(), Not(HasSubstr("Profile victim")));
  const std::string last = advice.back();
  const std::string_view command = split_once(last, ':').second;
  ASSERT_THAT(last, testing::StartsWith("See all that it ran: report "));
  Words words;
  for (const std::string_view word : split(command, ' ')) words.emplace_back(word);
  EXPECT_THAT(schedwhy(words).out, HasSubstr("sort_prices"));
}

TEST_P(AdviceWithSites, RecordingBothShowsWhatThePeerWaitedOn) {
  for (const char* fifo : {"request", "reply"}) ASSERT_EQ(mkfifo(path(fifo).c_str(), 0600), 0);
  const Process server({"sh", "-c", "while read line; do sleep 0.1; echo; done <>request 1<>reply"}, launch_);
  record_way("ask-peer", 0);
  const Json before = last_job();
  ASSERT_THAT(before["advice"].dump(), HasSubstr("Record both: sudo schedwhy record -a -- COMMAND"))
      << before;
  EXPECT_TRUE(before["causes"].at(0)["via"].at(0)["call"].is_null());
  record_way("ask-peer", 0, {"-a"});
  const Json after = last_job();
  EXPECT_TRUE(after["causes"].at(0)["via"].at(0)["call"].is_string()) << after;
}

TEST_P(AdviceWithSites, AHigherMemoryLimitEndsTheWaitForMemory) {
  constexpr const char* kControllers = "/sys/fs/cgroup/cgroup.subtree_control";
  if (in_guest()) ASSERT_TRUE(set(kControllers, "+memory"));
  const std::optional<CgroupMount> mount = find_cgroup_mount("memory");
  const std::string group = mount ? mount->folder + "/schedwhy-advice-" + std::to_string(getpid()) : "";
  if (!mount || mkdir(group.c_str(), 0755) != 0) GTEST_SKIP() << "needs a memory cgroup";
  const std::shared_ptr<void> remove_group(nullptr, [&](void*) {
    eventually([&] { return rmdir(group.c_str()) == 0; });
    if (in_guest()) set(kControllers, "-memory");
  });
  const bool is_v2 = std::filesystem::exists(group + "/memory.high");
  const std::string limit = is_v2 ? "memory.high" : "memory.limit_in_bytes";
  if (!set(group + "/" + limit, "16M")) GTEST_SKIP() << "needs a memory cgroup";
  // With swap, the thread would get its memory. In v1 it waits only if it may not be killed.
  set(group + (is_v2 ? "/memory.swap.max" : "/memory.swappiness"), "0");
  ASSERT_TRUE(is_v2 || set(group + "/memory.oom_control", "1"));
  // The program raises the limit itself, once its child has waited for a while.
  const std::string planted = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "planted";
  const Words command{planted, "limit", group, limit, is_v2 ? "max" : "-1"};
  record(command);
  const Json before = stall_advised("Raise the cgroup's memory limit", "limited");
  record(command);
  const auto is_for_memory = [](const Json& cause) {
    return !cause["object"].is_null() && cause["object"]["kind"] == "memory";
  };
  EXPECT_LT(most_lost_to(is_for_memory, "limited"), half_of(before));
}

// A guest has no Python, and is too slow for a recorder to keep up.
class AdviceOnHost : public AdviceWithSites {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(AdviceOnHost);
INSTANTIATE_TEST_SUITE_P(Bpf, AdviceOnHost, once_if(has_exact_sites() && !in_guest()));

TEST_P(AdviceOnHost, ShorterCallsOrAnotherProcessFreeTheGil) {
  const auto record_python = [this](int way) {
    record({"/usr/bin/python3", FIXTURES "/../runtimes/advice.py", std::to_string(way)});
  };
  record_python(0);
  const Json before = stall_advised("Split up the work of .*total_prices, or move it to another process");
  for (const int way : {1, 2}) {
    record_python(way);
    EXPECT_LT(most_lost_to([](const Json& cause) { return cause["kind"] == "other_work"; }), half_of(before))
        << "way " << way;
  }
}

TEST_P(AdviceOnHost, ARecorderOnAnotherCoreTakesNoTime) {
  // Only a recorder that does not pause can cause a stall, and real time turns its pauses off.
  if (run({"chrt", "--fifo", "1", "true"}).status != 0) GTEST_SKIP() << "real time is not allowed here";
  const std::vector<CpuId> cores = affinity_of(0).list();
  const auto record_on = [&](CpuId core) {
    std::filesystem::remove(path("trace.schedwhy"));
    ASSERT_EQ(run({"taskset", "-c", std::to_string(core), "chrt", "--fifo", "1", binary_, "record", "-q",
                   "--", "chrt", "--other", "0", "taskset", "-c", affinity_of(0).to_string(), workload_,
                   "beside-recorder"},
                  launch_)
                  .status,
              0);
  };
  record_on(cores.back());
  stall_advised("The recorder had the core for most of this stall");
  record_on(cores.front());
  EXPECT_EQ(most_lost_to([](const Json& cause) {
              return cause["kind"] == "core_taken" &&
                     cause["by"].dump().find("schedwhy") != std::string::npos;
            }),
            0);
}

TEST_P(AdviceOnHost, ALargerBufferLosesNothing) {
  // The shell stops the recorder, which is its parent, while the switches are made.
  const Words command{"sh", "-c", "echo $$ >shell; kill -STOP $PPID; $0 ping-pong 5000; kill -CONT $PPID",
                      workload_};
  record(command, {"--buffer-size", "64K"});
  stall_advised("Record again with a larger --buffer-size", std::string(trim(read_file("shell"))));
  record(command, {"--buffer-size", "16M"});
  EXPECT_EQ(json_of({"summary"})["trace"]["lost_events"], 0);
}

TEST_P(AdviceOnHost, RootSeesWakeUpsAndOtherPrograms) {
  const std::string core = std::to_string(affinity_of(0).list().back());
  const Process hog({"taskset", "-c", core, "sh", "-c", "while :; do :; done"}, launch_);
  const Words slept{workload_, "slow-worker", "0"};
  const Words queued{"taskset", "-c", core, workload_, "own-function", "0"};
  record(slept);
  EXPECT_EQ(last_job()["causes"].at(0)["by"]["name"], "worker");
  record(queued);
  EXPECT_THAT(last_job()["causes"].dump(), HasSubstr("\"pid\":" + hog.pid_text()));

  use_source({.name = "perf", .as_nobody = true});
  if (IsSkipped()) return;
  record(slept);
  stall_advised("Record with sudo, to see wake-ups");
  record(queued);
  stall_advised("The trace does not show who took the core. Record with sudo");
}

// Quotas and real-time hogs change the machine.
class AdviceOnLimits : public AdviceTest, public testing::WithParamInterface<int> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(AdviceOnLimits);
INSTANTIATE_TEST_SUITE_P(Guest, AdviceOnLimits, once_if(in_guest()));

TEST_P(AdviceOnLimits, AHigherQuotaEndsTheThrottling) {
  const std::string group = find_cpu_cgroup_mount().value().folder + "/advised";
  const auto record_with_quota = [&](const std::string& quota) {
    std::filesystem::create_directories(group);
    const bool is_v2 = std::filesystem::exists(group + "/cpu.max");
    EXPECT_TRUE(is_v2 || set(group + "/cpu.cfs_period_us", "200000"));
    EXPECT_TRUE(is_v2 ? set(group + "/cpu.max", quota + " 200000") : set(group + "/cpu.cfs_quota_us", quota));
    record({"sh", "-c", "echo $$ >$0/cgroup.procs; exec $1 greedy 2", group, workload_});
    eventually([&] { return rmdir(group.c_str()) == 0; });
  };
  record_with_quota("50000");
  const Json before = stall_advised("Raise the cgroup's CPU quota");
  record_with_quota("400000");
  EXPECT_LT(most_lost_to([](const Json& cause) { return cause["kind"] == "throttled"; }), half_of(before));
}

TEST_P(AdviceOnLimits, ARealTimeThreadThatSleepsIsNotThrottled) {
  record_way("real-time-greed", 0);
  const Json before = stall_advised("Let the real-time threads on that core sleep");
  record_way("real-time-greed", 1);
  EXPECT_LT(most_lost_to([](const Json& cause) { return cause["kind"] == "throttled"; }), half_of(before));
}

}  // namespace
}  // namespace schedwhy::test
