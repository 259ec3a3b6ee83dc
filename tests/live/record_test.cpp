// How `record` treats its command, its file and its user.
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/time.hpp"
#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class Record : public LiveTest {
 protected:
  Words files() const {
    Words names;
    for (const auto& entry : fs::directory_iterator(folder_)) names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  // The child gets a file system of its own at `where`, which ends with it.
  void mount_privately(const std::string& where, const std::string& options) {
    launch_.before_exec = [where, options] {
      if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
          mount("none", where.c_str(), "tmpfs", 0, options.c_str()) != 0) {
        _exit(99);
      }
    };
  }

  const Words kSudo{"SUDO_UID=65534", "SUDO_GID=65534"};
};

TEST_F(Record, LeavesTheCommandsStreamsArgumentsAndStatusAlone) {
  launch_.input = "from stdin\n";
  const Outcome outcome =
      schedwhy({"record", "sh", "-c", "cat; echo \"$@\"; exit 7", "sh", "-o", "[a,b]", "--", "--help"});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "from stdin\n-o [a,b] -- --help\n");
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Recorded .* switch.*Saved trace.schedwhy"));
  EXPECT_EQ(schedwhy({"record", "--", "sh", "-c", "kill -9 $$"}).status, 128 + SIGKILL);
}

TEST_F(Record, GivesTheCommandNothingOfItsOwn) {
  const Words look{"sh", "-c",
                   "ls /proc/self/fd; grep -E '^(Sig[BI]|Cpus_allowed:)' /proc/self/status; cut -d' ' "
                   "-f19,41 /proc/self/stat; ulimit -n"};
  EXPECT_EQ(schedwhy(Words{"record", "--"} + look).out, run(look, launch_).out);
}

TEST_F(Record, GivesTheBrowserOfALiveViewNothingOfItsOwn) {
  const std::string look = "cut -d' ' -f19,41 /proc/self/stat; ulimit -n";
  std::ofstream(path("browser")) << "#!/bin/sh\n(" << look << ") >part; mv part seen\n";
  fs::permissions(path("browser"), fs::perms::all);
  launch_.environment.push_back("BROWSER=./browser");
  launch_.before_exec = [] {
    const rlimit few{256, 4096};
    if (setrlimit(RLIMIT_NOFILE, &few) != 0) _exit(99);
  };
  Process view({binary_, "view", "--live", "--port", "0", "-d", "100ms"}, launch_);
  EXPECT_TRUE(eventually([&] { return fs::exists(path("seen")); }));
  view.signal(SIGINT);
  view.wait();
  EXPECT_EQ(run({"cat", "seen"}, launch_).out, run({"sh", "-c", look}, launch_).out);
}

TEST_F(Record, FollowsChildrenAndNoOneElse) {
  const Process bystander({workload_, "tickers", "1", "60"});
  bystander.first_line();
  ASSERT_EQ(schedwhy({"record", "--", "sh", "-c", "($0 hop 1; true) & wait", workload_}).status, 0);
  const Json summary = json_of({"summary"});
  EXPECT_EQ(summary["processes"].size(), 3U);
  EXPECT_EQ(named(summary["threads"], "hopper")["target"], true);
  EXPECT_EQ(json_of({"summary", "--pid", bystander.pid_text()})["threads"][0]["target"], false);
  EXPECT_GT(summary["trace"]["recorder_running_ns"], 0);
}

TEST_F(Record, StopsWhenTheTimeIsUp) {
  for (const Words& target : {Words{"-a"}, Words{"--", "sleep", "600"}}) {
    ASSERT_EQ(schedwhy(Words{"record", "-d", "700ms"} + target).status, 0);
    const Json trace = json_of({"summary"})["trace"];
    EXPECT_NEAR(trace["end_ns"].get<double>() - trace["start_ns"].get<double>(), 700e6,
                in_guest() ? 300e6 : 20e6);
  }
}

TEST_F(Record, BesideOtherTargetsACommandOnlySetsTheDuration) {
  const Process target({workload_, "tickers", "1", "60"});
  target.first_line();
  ASSERT_EQ(schedwhy({"record", "-p", target.pid_text(), "sleep", "0.2"}).status, 0);
  const Json processes = json_of({"summary"})["processes"];
  ASSERT_EQ(processes.size(), 1U);
  EXPECT_EQ(processes[0]["pid"], target.pid());
}

TEST_F(Record, CtrlCSavesAWholeTraceAndReachesTheCommand) {
  Process recorder({binary_, "record", "--", "sleep", "600"}, launch_);
  wait_until_recording();
  recorder.signal(SIGINT);
  const Outcome outcome = recorder.wait();
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_THAT(outcome.err, HasSubstr("Saved trace.schedwhy"));
  EXPECT_EQ(json_of({"summary"})["trace"]["complete"], true);
}

TEST_F(Record, KilledItLosesAtMostTheLastSecondAndTheTargetRunsOn) {
  Process recorder({binary_, "record", "--", "sh", "-c", "echo $$; exec $0 tickers 1 60", workload_},
                   launch_);
  const pid_t target = std::stoi(recorder.first_line());
  usleep(in_guest() ? 3'000'000 : 1'700'000);
  const Nanos killed_at = monotonic_now();
  recorder.signal(SIGKILL);
  recorder.wait();
  const Json summary = json_of({"summary"});
  EXPECT_EQ(summary["trace"]["complete"], false);
  EXPECT_GT(summary["trace"]["end_ns"], killed_at - kSecond);
  EXPECT_GT(named(summary["threads"], "ticker")["voluntary"], 10);
  EXPECT_THAT(read_file("/proc/" + std::to_string(target) + "/status"),
              testing::ContainsRegex("State:\t[SR]"));
  kill(target, SIGKILL);
}

TEST_F(Record, ShowsProgressOnlyOnATerminal) {
  EXPECT_THAT(schedwhy({"record", "-a", "-d", "100ms"}).err, Not(HasSubstr("\r")));
  launch_.terminal_width = 80;
  EXPECT_THAT(schedwhy({"record", "-a", "-d", "100ms"}).out, HasSubstr("\rRecording: "));
}

TEST_F(Record, UnderSudoTheCommandAndTheTraceAreTheUsers) {
  launch_.environment = kSudo;
  launch_.before_exec = [] { umask(0); };
  EXPECT_EQ(schedwhy({"record", "--", "sh", "-c", "id -u; id -G; echo $USER"}).out, "65534\n65534\nnobody\n");
  EXPECT_EQ(schedwhy({"record", "--keep-root", "--", "id", "-u"}).out, "0\n");
  struct stat status{};
  ASSERT_EQ(stat(path("trace.schedwhy").c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, kNobody);
  EXPECT_EQ(status.st_mode & 07777, 0600U);
}

TEST_F(Record, KeepsTheEarlierTraceAndAFailedStartDestroysNothing) {
  for (int run = 0; run < 2; ++run) ASSERT_EQ(schedwhy({"record", "true"}).status, 0);
  const std::string first = read_file("trace.schedwhy");
  const std::string older = read_file("trace.schedwhy.old");
  write_file("not-a-program", "");
  const std::vector<std::pair<Words, std::string>> failures{
      {{"--", "no-such-command"}, "command not found"},
      {{"--", "./not-a-program"}, "Permission denied"},
      {{"-p", "4194305"}, "no process with pid"},
      {{"--cgroup", "/no/such/group"}, "no cgroup /no/such/group"},
      {{"-o", "no/such/folder/x", "--", "touch", "ran"}, "Cannot write no/such/folder/x"},
      {{"-o", "/proc/x", "--", "touch", "ran"}, "Choose another place with -o"},
      {{"-o", "/dev/null", "--", "touch", "ran"}, "not a regular file"},
      {{"-o", "bin", "--", "touch", "ran"}, "a folder"},
  };
  const Words before = files();
  for (const auto& [arguments, words] : failures) {
    const Outcome outcome = schedwhy(Words{"record", "--source", best_source()} + arguments);
    EXPECT_EQ(outcome.status, 1) << words;
    EXPECT_THAT(outcome.err, HasSubstr(words));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(files(), before);
  }
  EXPECT_EQ(read_file("trace.schedwhy") + read_file("trace.schedwhy.old"), first + older);
  ASSERT_EQ(schedwhy({"record", "true"}).status, 0);
  EXPECT_EQ(read_file("trace.schedwhy.old"), first);
}

TEST_F(Record, RefusesAStrangersFileBeforeTheCommandRuns) {
  fs::permissions(folder_, fs::perms::sticky_bit, fs::perm_options::add);
  write_file("trace.schedwhy", "root's");
  launch_.user = kNobody;
  EXPECT_THAT(schedwhy({"record", "touch", "ran"}).err, HasSubstr("another user's"));
  EXPECT_FALSE(fs::exists(path("ran")));
}

TEST_F(Record, FollowsNoPlantedLink) {
  write_file("precious", "safe");
  fs::create_symlink("precious", path("linked"));
  EXPECT_THAT(schedwhy({"record", "-o", "linked", "true"}).err, HasSubstr("a symbolic link"));

  fs::create_hard_link(path("precious"), path("hard"));
  EXPECT_EQ(schedwhy({"record", "-o", "hard", "true"}).status, 1);
  fs::create_symlink("precious", path("trace.schedwhy.old"));
  for (int run = 0; run < 2; ++run) EXPECT_EQ(schedwhy({"record", "true"}).status, 0);
  EXPECT_TRUE(fs::is_symlink(path("trace.schedwhy.old")));
  EXPECT_EQ(read_file("precious"), "safe");

  fs::create_directory_symlink("bin", path("door"));
  EXPECT_EQ(schedwhy({"record", "-o", "door/ours", "true"}).status, 0);
  ASSERT_EQ(lchown(path("door").c_str(), 4242, 4242), 0);
  EXPECT_THAT(schedwhy({"record", "-o", "door/theirs", "true"}).err, HasSubstr("another user's link"));
  EXPECT_FALSE(fs::exists(path("bin/theirs")));
}

TEST_F(Record, AFullDiskKeepsWhatWasWrittenAndLeavesTheCommandRunning) {
  fs::create_directory(path("small"));
  mount_privately(path("small"), "size=1m");
  // The command fills the disk itself, once the first chunks are in.
  const std::string command =
      "sleep 1.5; cat /dev/zero >small/filler; $0 ping-pong 20000; sleep 1.5; echo survived";
  const Outcome outcome =
      run({"sh", "-c", "$0 record -o small/t -- sh -c \"$1\" $2; echo status $?; cp small/t kept", binary_,
           command, workload_},
          launch_);
  EXPECT_THAT(outcome.err, testing::ContainsRegex(
                               "Cannot write small/t: No space left.*what was written is kept.*runs on"));
  EXPECT_THAT(outcome.out, testing::EndsWith("survived\nstatus 1\n"));
  const Json trace = json_of({"summary", "kept"})["trace"];
  EXPECT_EQ(trace["complete"], false);
  EXPECT_GT(trace["end_ns"].get<Nanos>() - trace["start_ns"].get<Nanos>(), 900 * kMillisecond);
}

TEST_F(Record, BpfSaysWhatItNeeds) {
  if (best_source() == "bpf") {
    launch_.user = kNobody;
    EXPECT_THAT(schedwhy({"record", "--source", "bpf", "true"}).err, HasSubstr("run it with sudo"));
    mount_privately("/sys/kernel/btf", "");
  }
  const Outcome outcome = schedwhy({"record", "--source", "bpf", "true"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("no BTF"));
}

TEST_F(Record, AStalledRecorderCountsItsLossAndRecovers) {
  const Process sleeper({"sleep", "600"});
  Process recorder({binary_, "record", "-a", "--buffer-size", "64K"}, launch_);
  wait_until_recording();
  recorder.signal(SIGSTOP);
  run({workload_, "ping-pong", "10000"});
  recorder.signal(SIGCONT);
  usleep(in_guest() ? 3'000'000 : 500'000);
  recorder.signal(SIGINT);
  EXPECT_THAT(recorder.wait().err, HasSubstr("events lost"));
  const Json intervals = json_of({"timeline", "--states", "--pid", sleeper.pid_text()})["intervals"];
  ASSERT_GE(intervals.size(), 3U);
  EXPECT_EQ(intervals[intervals.size() - 2]["detail"], "lost_events");
  EXPECT_EQ(intervals.back()["state"], "sleeping");
}

TEST_F(Record, KeepsUpWhenEveryCoreIsBusy) {
  const std::string crowd =
      "for i in 1 2 3 4 5 6 7 8; do $0 ping-pong $1 1 >/dev/null & $0 hogs 1 >/dev/null & done; wait";
  ASSERT_EQ(schedwhy({"record", "--", "sh", "-c", crowd, workload_, in_guest() ? "50" : "1000"}).status, 0);
  const Json trace = json_of({"summary"})["trace"];
  EXPECT_GT(trace["switches"], 500);
  EXPECT_EQ(trace["lost_events"], 0);
}

TEST_F(Record, KeepsTheWholePathOfAnExec) {
  std::string program;
  while (program.size() < 3000) program += "./";
  program += fs::relative(workload_, folder_);
  for (const SourceUnderTest& source : sources_with(&SourceUnderTest::sees_wakeups)) {
    ASSERT_EQ(schedwhy({"record", "--source", source.name, "--", program, "short-lived"}).status, 0);
    EXPECT_EQ(schedwhy({"events", "--kind", "exec", "--format", "json"}).json()["path"], program)
        << source.name;
  }
}

TEST_F(Record, KeepsHostileNames) {
  const Json threads = record_workload({"hostile-names"}).summary["threads"];
  for (const char* name : {"a b) R (c", "line\nbreak", "\033[31mred", "\ufffd\ufffd(", "=1+2,\"x\""}) {
    EXPECT_GT(named(threads, name)["lifetime_ns"], 0);
  }
}

TEST_F(Record, NotesPriorityAndPolicy) {
  launch_.before_exec = [] {
    const sched_param none{};
    setpriority(PRIO_PROCESS, 0, 7);
    sched_setscheduler(0, SCHED_BATCH, &none);
  };
  const Json hopper = named(record_workload({"hop", "2", "0.1"}).summary["threads"], "hopper");
  EXPECT_EQ(hopper["priority"], 127);
  EXPECT_EQ(hopper["policy"], "batch");
}

// Outside a guest, which has no disk.
class Disk : public LiveTest, public testing::WithParamInterface<SourceUnderTest> {};

TEST_P(Disk, WaitsForItAreIowait) {
  launch_.folder = fs::read_symlink("/proc/self/exe").parent_path();
  // Run alone, the workload prints the kernel's count of its sleeps.
  const Json alone = run({workload_, "disk", "30"}, launch_).json();
  fs::remove(launch_.folder + "/disk-load");
  if (alone.at("voluntary") < 10) GTEST_SKIP() << "the build folder is not on a disk";
  const Outcome outcome =
      schedwhy({"record", "-o", path("t"), "--source", "bpf", "--", workload_, "disk", "30"});
  fs::remove(launch_.folder + "/disk-load");
  ASSERT_EQ(outcome.status, 0);
  const Json writer = named(json_of({"summary", path("t")})["threads"], "writer");
  EXPECT_GT(writer["iowait_ns"], 0);
  EXPECT_LE(writer["iowait_ns"], writer["blocked_ns"]);
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Disk);
INSTANTIATE_TEST_SUITE_P(Host, Disk,
                         testing::ValuesIn(in_guest() || best_source() != "bpf"
                                               ? std::vector<SourceUnderTest>()
                                               : std::vector{all_sources().front()}),
                         source_name);

}  // namespace
}  // namespace schedwhy::test
