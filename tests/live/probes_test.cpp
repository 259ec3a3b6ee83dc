#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "live/probed.hpp"
#include "sys/files.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

// Root gets uprobes, and nobody gets hardware breakpoints.
class Probing : public ProbedTest, public ::testing::WithParamInterface<SourceUnderTest> {
 protected:
  void SetUp() override {
    ProbedTest::SetUp();
    if (IsSkipped()) return;
    if (GetParam().as_nobody) use_source({.name = "perf", .as_nobody = true});  // probes need perf anyway
    source_ = GetParam().name;
  }
};

// For what does not depend on the source.
class ProbingAs : public Probing {};

const std::string kTick = "frame_start function tick";

TEST_P(Probing, CountsEveryCallFromTheFirst) {
  expect_marks({"--mark-function", "tick", "./probed", "tick=100"}, {{kTick, 100}});
}

TEST_P(Probing, FollowsThreadsAndChildren) {
  const Outcome outcome = run(record({"--mark-function", "tick@end", "./probed", "thread:tick=20",
                                      "child:thread:tick=30", "tick=10"}),
                              launch_);
  if (refused_breakpoints(outcome)) return;
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  std::map<int, int> by_thread;
  for (const Json& mark : marks()) by_thread[mark.at("tid")] += mark.at("kind") == "frame_end" ? 1 : 0;
  std::multiset<int> counts;
  for (const auto& thread : by_thread) counts.insert(thread.second);
  EXPECT_THAT(counts, testing::ElementsAre(10, 20, 30)) << outcome.err;
}

TEST_P(Probing, AttachesToAProcessAndLeavesItsTwinOut) {
  Process target({path("probed"), "wait", "tick=60", "thread:tick=40"}, launch_);
  const Process twin({path("probed"), "wait", "tick=7", "wait"}, launch_);
  target.first_line();
  twin.first_line();
  Process recorder(record({"--mark-function", "tick", "-p", target.pid_text()}), launch_);
  if (!wait_for_recorder(recorder)) return;
  twin.signal(SIGUSR1);
  usleep(50'000);
  target.signal(SIGUSR1);
  EXPECT_EQ(target.wait().status, 0);
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(count_marks(), (MarkCounts{{kTick, 100}}));
}

TEST_P(Probing, TakesTheChildrenOfAProcessUnlessToldNotTo) {
  // Only the child has the function.
  Process master({"sh", "-c", "./probed wait tick=60; true"}, launch_);
  master.first_line();
  Process recorder(record({"--mark-function", "tick", "-p", master.pid_text()}), launch_);
  const bool is_recording = wait_for_recorder(recorder);
  kill(std::stoi(schedwhy({"ps", "--ppid", master.pid_text(), "-o", "pid="}).out), SIGUSR1);
  if (!is_recording) return;
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(count_marks(), (MarkCounts{{kTick, 60}}));
  expect_marks({"--no-inherit", "--mark-function", "tick", "./probed", "child:tick=30", "thread:tick=10"},
               {{kTick, 10}});
}

TEST_P(Probing, GoesOnAfterTheMainThreadHasExited) {
  expect_marks({"--mark-usdt", "game:frame", "./probed", "leave", "sleep=150", "usdt=100"},
               {{"frame_end usdt game:frame", 100}});
  std::filesystem::remove(path("trace.schedwhy"));
  Process target({path("probed"), "leave", "wait", "tick=60"}, launch_);
  target.first_line();
  Process recorder(record({"--mark-function", "tick", "-p", target.pid_text()}), launch_);
  if (!wait_for_recorder(recorder)) return;
  target.signal(SIGUSR1);
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(count_marks(), (MarkCounts{{kTick, 60}}));
}

TEST_P(ProbingAs, FindsCppNamesAndTellsOfOverloads) {
  const std::optional<std::string> said =
      expect_marks({"--mark-function", "Game::update", "--mark-function", "Game::draw", "--mark-function",
                    "Game::draw(const char *)@end", "./probed", "update=5", "draw=100"},
                   {{"frame_start function Game::update", 5},
                    {"frame_start function Game::draw", 100},
                    {"frame_end function Game::draw(const char *)", 25}});
  if (said) EXPECT_THAT(*said, HasSubstr("Game::draw stands for 2 functions"));
}

TEST_P(ProbingAs, SeesALibraryFromItsConstructorOn) {
  expect_marks({"--mark-function", "library_tick", "--mark-function", "libprobed_library:library_loaded",
                "./probed", "library=100"},
               {{"frame_start function library_tick", 100}, {"frame_start function library_loaded", 1}});
}

TEST_P(ProbingAs, FindsTheCLibraryByAShortName) {
  expect_marks({"--mark-function", "libc.so.6:getppid@end", "./probed", "getppid=100"},
               {{"frame_end function getppid", 100}});
}

TEST_P(ProbingAs, LooksThroughWrappersThatExecOrFork) {
  expect_marks({"--mark-function", "probed:tick", "env", "taskset", "1", "./probed", "tick=100"},
               {{kTick, 100}});
  expect_marks({"--mark-function", "./probed:tick", "sh", "-c", "sleep 0; ./probed tick=100; true"},
               {{kTick, 100}});
}

TEST_P(ProbingAs, GoesOnCountingInAProgramThatRunsItselfAgain) {
  const Outcome outcome =
      run(record({"--mark-function", "./probed:tick", "taskset", "1", "./probed", "sleep=100", "tick=10",
                  "exec", in_guest() ? "sleep=1500" : "sleep=250", "tick=20"}),
          launch_);
  if (refused_breakpoints(outcome)) return;
  EXPECT_EQ(count_marks(), (MarkCounts{{kTick, 30}})) << outcome.err;
}

TEST_P(ProbingAs, AWrapperKeepsItsSignalsAndItsStatus) {
  const Outcome outcome = run(record({"--mark-function", "./probed:tick", "sh", "-c",
                                      "trap 'echo caught' USR1; kill -USR1 $$; (exit 3); exit $(($? + 4))"}),
                              launch_);
  if (refused_breakpoints(outcome)) return;
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "caught\n");
  EXPECT_THAT(outcome.err, HasSubstr("tick left no mark"));
}

TEST_P(ProbingAs, ALibraryThatIsLoadedLaterIsMarkedAndAnyDelayIsTold) {
  std::filesystem::copy_file(path("libprobed_library.so"), path("plugin.so"));
  const Outcome outcome =
      run(record({"--mark-function", "./plugin.so:library_tick", "./probed", "./plugin.so=1",
                  in_guest() ? "sleep=1500" : "sleep=250", "./plugin.so=100", "library=9"}),
          launch_);
  if (refused_breakpoints(outcome)) return;
  const bool told = outcome.err.find("library_tick has no marks in the first") != std::string::npos;
  EXPECT_THAT(count_of("marks"), testing::AnyOf(101, told ? 100 : 101)) << outcome.err;
  if (launch_.user) EXPECT_TRUE(told) << outcome.err;
}

TEST_P(ProbingAs, RaisesTheSemaphoreOfAUsdtProbe) {
  expect_marks({"--mark-usdt", "game:frame", "./probed", "usdt=100"}, {{"frame_end usdt game:frame", 100}});
}

TEST_P(ProbingAs, LowersTheSemaphoreOfAProcessThatRunsOn) {
  if (launch_.user && read_small_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0\n") != "0\n")
    GTEST_SKIP() << "Yama lets only root into the memory of a process that is not a descendant";
  Process target({path("probed"), "wait", "semaphore=1"}, launch_);
  target.first_line();
  const Outcome outcome =
      run(record({"--mark-usdt", "probed:game:frame@start", "-p", target.pid_text(), "-d", "10ms"}), launch_);
  if (refused_breakpoints(outcome)) return;
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  target.signal(SIGUSR1);
  EXPECT_EQ(target.wait().out, "waiting\n0\n");
}

TEST_P(ProbingAs, EveryCallOfAFloodIsMarkedOrCountedAsLost) {
  Process target({path("probed"), "wait", "tick=5000"}, launch_);
  target.first_line();
  Process recorder(record({"--mark-function", "tick", "--buffer-size", "16K", "-p", target.pid_text()}),
                   launch_);
  if (!wait_for_recorder(recorder)) return;
  recorder.signal(SIGSTOP);
  target.signal(SIGUSR1);
  target.wait();
  recorder.signal(SIGCONT);
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_GT(count_of("lost_marks"), 0);
  EXPECT_EQ(count_of("marks") + count_of("lost_marks"), 5000);
}

TEST_P(ProbingAs, MarksTheTargetsSystemCallOrGivesTheWayOut) {
  const Words arguments{"--mark-syscall", "getppid",          "./probed",
                        "getppid=50",     "child:getppid=30", "thread:getppid=20"};
  if (launch_.user) {
    const Outcome outcome = run(record(arguments), launch_);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("needs root"));
    EXPECT_THAT(outcome.err, HasSubstr("--mark-function libc.so.6:getppid@end"));
    return;
  }
  const Process other(
      {path("probed"), "sleep=1", "getppid=5", "sleep=100", "getppid=5", "sleep=100", "getppid=5"});
  expect_marks(arguments, {{"frame_end syscall getppid", 100}});
  const std::string number = std::to_string(SYS_getppid);
  expect_marks({"--mark-syscall", number + "@start", "./probed", "getppid=3"},
               {{"frame_start syscall " + number, 3}});
}

class Probes : public ProbedTest {};

TEST_F(Probes, AWrongNameIsRefusedBeforeAnythingStarts) {
  write_file("script", "#!/bin/sh\n");
  const auto expect_refusal = [&](const Words& arguments, int status, const std::string& words) {
    const Outcome outcome = run(record(arguments + Words{"semaphore=1"}), launch_);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(words));
    EXPECT_EQ(outcome.out, "");
    EXPECT_FALSE(std::filesystem::exists(path("trace.schedwhy")));
  };
  expect_refusal({"--mark-function", "tikc", "./probed"}, 1, "Did you mean 'tick'");
  expect_refusal({"--mark-function", "update", "./probed"}, 1, "Did you mean 'Game::update'");
  expect_refusal({"--mark-function", "Game::draw(long)", "./probed"}, 1,
                 "'Game::draw(char const*)' or 'Game::draw(int)'");
  expect_refusal({"--mark-function", "libprobed.so:tick", "./probed"}, 1, "Cannot find a program or library");
  expect_refusal({"--mark-function", "tick", "./script"}, 1, "For a script");
  expect_refusal({"--mark-function", "tick@middle", "./probed"}, 2, "@start or @end");
  expect_refusal({"--mark-usdt", "game:fram", "./probed"}, 1, "Did you mean 'game:frame'");
  expect_refusal({"--mark-usdt", "frame", "./probed"}, 2, "PROVIDER:NAME");
  expect_refusal({"--mark-syscall", "getpppid", "./probed"}, 1, "Did you mean 'getppid'");
}

TEST_F(Probes, WithoutTargetsEveryProcessCounts) {
  expect_marks({"--mark-function", "./probed:tick", "-a", "sh", "-c", "./probed tick=60; ./probed tick=40"},
               {{kTick, 100}});
}

// A deputy then holds the command, which is not its child.
TEST_F(ProbedTest, TheFlightRecorderSetsBreakpointsWhereRootHasNoUprobes) {
  launch_.before_exec = [] {
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
      _exit(126);
    mount("tmpfs", "/sys/bus/event_source/devices/uprobe", "tmpfs", 0, nullptr);
  };
  const Words flight{"--last", "100s", "--save-at-end", "--mark-function"};
  const Outcome outcome = run(record(flight + Words{"tick", "./probed", "tick=100"}), launch_);
  if (refused_breakpoints(outcome)) return;
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(json_of({"summary", "trace-001.schedwhy"})["trace"]["marks"], 100);
  // It exits while it is still held.
  EXPECT_EQ(run(record(flight + Words{"./probed:tick", "sh", "-c", "exit 7"}), launch_).status, 7);
}

std::vector<SourceUnderTest> root_and_nobody() {
  return {sources_with().front(), {.name = "perf", .as_nobody = true}};
}

INSTANTIATE_TEST_SUITE_P(Probes, Probing, testing::ValuesIn(sources_with()), source_name);
INSTANTIATE_TEST_SUITE_P(Probes, ProbingAs, testing::ValuesIn(root_and_nobody()), source_name);

}  // namespace
}  // namespace schedwhy::test
