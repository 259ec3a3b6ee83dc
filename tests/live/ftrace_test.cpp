// What the ftrace source does to the machine, and where it refuses to work.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/time.hpp"
#include "live/live_test.hpp"
#include "sys/files.hpp"
#include "sys/tracefs.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kTracing = "/sys/kernel/tracing";

void enter_own_mount_namespace() {
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) _exit(99);
}

class Ftrace : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (IsSkipped()) return;
    source_ = "ftrace";
    Result<Descriptor> folder = open_tracefs();
    ASSERT_TRUE(folder) << folder.error().message;
    tracefs_ = std::move(*folder);
  }

  fs::path tracing(const std::string& file) const {
    return "/proc/self/fd/" + std::to_string(tracefs_.get()) + "/" + file;
  }
  std::string setting(const std::string& file) const {
    return read_small_file(tracing(file)).value_or("gone");
  }

  Words instances_of(pid_t pid) const {
    Words names;
    for (const auto& entry : fs::directory_iterator(tracing("instances"))) {
      const std::string name = entry.path().filename();
      if (name.starts_with("schedwhy-" + std::to_string(pid) + "-")) names.push_back("instances/" + name);
    }
    std::ranges::sort(names);  // the source's comes before the one for trace_marker
    return names;
  }

  Words record(const Words& arguments) const {
    return Words{binary_, "record", "--source", "ftrace"} + arguments;
  }

  void expect_refusal(const Words& command, const std::string& words) const {
    const Outcome outcome = run(command, launch_);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(words));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }

  Descriptor tracefs_;
};

TEST_F(Ftrace, KilledItStopsTracingAndTheNextRunRemovesOnlyItsInstance) {
  Process living(record({"-a", "-o", "living"}), launch_);
  Process killed(record({"-a", "-o", "killed"}), launch_);
  const auto started = [this] { return fs::exists(path("living")) && fs::exists(path("killed")); };
  eventually([&] { return started() || !living.running() || !killed.running(); });
  ASSERT_TRUE(living.running()) << living.wait().err;
  ASSERT_TRUE(killed.running()) << killed.wait().err;
  ASSERT_TRUE(started());
  const pid_t killed_pid = killed.pid();
  const std::string stale = instances_of(killed_pid).at(0);
  EXPECT_EQ(setting(stale + "/tracing_on"), "1\n");
  killed.signal(SIGKILL);
  killed.wait();
  EXPECT_EQ(setting(stale + "/tracing_on"), "0\n");
  EXPECT_LT(std::stoi(setting(stale + "/buffer_size_kb")), 200);

  // The first is as if a dead recorder's pid had been reused, and the second is somebody's own.
  const fs::path reused = tracing("instances/schedwhy-" + std::to_string(getpid()) + "-" +
                                  std::to_string(monotonic_now() - 60 * kSecond));
  const fs::path foreign = tracing("instances/schedwhy-by-hand");
  fs::create_directory(reused);
  fs::create_directory(foreign);
  EXPECT_EQ(run(record({"true"}), launch_).status, 0);
  EXPECT_THAT(instances_of(killed_pid), IsEmpty());
  EXPECT_FALSE(fs::remove(reused));
  EXPECT_TRUE(fs::remove(foreign));

  const pid_t living_pid = living.pid();
  EXPECT_EQ(setting(instances_of(living_pid).at(0) + "/tracing_on"), "1\n");
  living.signal(SIGINT);
  EXPECT_EQ(living.wait().status, 0);
  EXPECT_THAT(instances_of(living_pid), IsEmpty());
}

TEST_F(Ftrace, TwoRecordersBothSeeEverything) {
  Process other(record({"-a", "-o", "other"}), launch_);
  wait_until_recording("other");
  const Json ours = named(record_workload({"hop", "20"}).summary["threads"], "hopper");
  other.signal(SIGINT);
  ASSERT_EQ(other.wait().status, 0);
  const Json theirs = only(json_of({"summary", "other"})["threads"], "tid", ours["tid"]);
  EXPECT_EQ(ours["migrations"], 20);
  for (const char* key : {"name", "migrations", "involuntary"}) EXPECT_EQ(theirs[key], ours[key]);
  // The shorter recording ends with the process, which can be before this thread's very last switch.
  EXPECT_THAT(theirs["voluntary"].get<int>() - ours["voluntary"].get<int>(), testing::AnyOf(0, 1));
}

TEST_F(Ftrace, RecordersThatStartTogetherAllSucceed) {
  const Outcome outcome =
      run({"sh", "-c",
           "for i in 1 2 3 4; do ($0 record --source ftrace -q -o t$i true; echo $?) & done; "
           "wait",
           binary_},
          launch_);
  EXPECT_EQ(outcome.out, "0\n0\n0\n0\n") << outcome.err;
}

TEST_F(Ftrace, ChangesNoSettingAndNoMount) {
  const auto settings = [this] {
    std::string text = read_small_file("/proc/self/mountinfo").value_or("");
    for (const char* file : {"tracing_on", "trace_clock", "trace_options", "set_event", "current_tracer"})
      text += setting(file);
    // Like "7 (expanded: 1408)" until its first use, which on an old kernel includes ours.
    const std::string size = setting("buffer_size_kb");
    const std::size_t colon = size.find(':');
    return text + std::to_string(std::stoi(size.substr(colon == std::string::npos ? 0 : colon + 1)) / 64);
  };
  const std::string before = settings();
  Process recorder(record({"-a"}), launch_);
  wait_until_recording();
  EXPECT_EQ(settings(), before);
  recorder.signal(SIGINT);
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(settings(), before);
  // An earlier test's recorder may already have done the harm, so this also holds it against the default.
  if (in_guest()) {
    EXPECT_THAT(setting("buffer_size_kb"), testing::ContainsRegex("14[0-9][0-9]"));
  }
}

TEST_F(Ftrace, TheCommandInheritsNoMountNoFileAndNoRaisedLimit) {
  const Words look{"sh", "-c",
                   "cat /proc/self/mountinfo; readlink /proc/self/ns/mnt; ls /proc/self/fd; ulimit -n"};
  for (const bool has_fsopen : {true, false}) {
    launch_.before_exec = [has_fsopen] {
      const rlimit few{12, 4096};
      if (setrlimit(RLIMIT_NOFILE, &few) != 0) _exit(99);
      if (has_fsopen) return;
      std::array<sock_filter, 4> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fsopen, 0, 1),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
      const sock_fprog old_kernel{code.size(), code.data()};
      if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &old_kernel) != 0) _exit(99);
    };
    const Outcome recorded = run(record(Words{"--"} + look), launch_);
    EXPECT_EQ(recorded.status, 0) << recorded.err;
    EXPECT_EQ(recorded.out, run(look, launch_).out);
  }
}

TEST_F(Ftrace, AFailedStartLeavesNoInstance) {
  Process recorder(record({"-o", "no/such/folder/x", "true"}), launch_);
  const pid_t pid = recorder.pid();
  EXPECT_EQ(recorder.wait().status, 1);
  EXPECT_THAT(instances_of(pid), IsEmpty());
}

TEST_F(Ftrace, RefusesInAPidNamespace) {
  launch_.before_exec = [] {
    enter_own_mount_namespace();
    if (unshare(CLONE_NEWPID) != 0) _exit(99);
  };
  const std::string inside = "mount -t proc proc /proc && exec $0 record --source ftrace true";
  expect_refusal({"sh", "-c", "sh -c \"$1\" $0; exit $?", binary_, inside}, "pid namespace");
}

TEST_F(Ftrace, TellsAnOrdinaryUserWhatItNeeds) {
  launch_.user = kNobody;
  expect_refusal(record({"true"}), "sudo");
}

// The options of tracefs are the whole machine's.
class FtraceInGuest : public Ftrace, public testing::WithParamInterface<bool> {};

TEST_P(FtraceInGuest, WorksForAUserWhoOwnsTracefs) {
  const bool hide_others = GetParam();
  ASSERT_EQ(mount("tracefs", kTracing, "tracefs", 0, nullptr), 0);
  ASSERT_EQ(mount(nullptr, kTracing, nullptr, MS_REMOUNT, "uid=65534"), 0);
  ASSERT_EQ(chown(tracing("instances").c_str(), kNobody, 0), 0);
  launch_.user = kNobody;
  launch_.before_exec = [hide_others] {
    enter_own_mount_namespace();
    if (hide_others && mount("proc", "/proc", "proc", 0, "hidepid=2") != 0) _exit(99);
  };
  const Outcome outcome = run(record({"--", workload_, "hop", "10"}), launch_);
  EXPECT_EQ(chown(tracing("instances").c_str(), 0, 0), 0);
  EXPECT_EQ(mount(nullptr, kTracing, nullptr, MS_REMOUNT, "uid=0"), 0);
  EXPECT_EQ(umount(kTracing), 0);

  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.err.find("/proc hides") != std::string::npos, hide_others) << outcome.err;
  EXPECT_EQ(named(json_of({"summary"})["threads"], "hopper")["migrations"], 10);
  EXPECT_GT(named(json_of({"summary", "--all"})["threads"], "migration/0")["running_ns"], 0);
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(FtraceInGuest);
INSTANTIATE_TEST_SUITE_P(HiddenProc, FtraceInGuest,
                         testing::ValuesIn(in_guest() ? std::vector{false, true} : std::vector<bool>()));

}  // namespace
}  // namespace schedwhy::test
