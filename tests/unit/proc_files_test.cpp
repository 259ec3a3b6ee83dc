// The files of /proc, whose thread names can imitate any field, and targets that are no longer there.
#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "capture/proc/thread_files.hpp"
#include "capture/sources.hpp"
#include "support/machine.hpp"
#include "support/process.hpp"

namespace schedwhy {
namespace {

using testing::HasSubstr;

std::string stat_with(const std::string& name) {
  return "41 (" + name +
         ") S 40 41 41 0 -1 4194308 90 0 0 0 1 2 0 0 25 5 1 0 5000000000 8192 100 18446744073709551615 1 2 "
         "140737488347136 0 0 0 0 0 0 0 0 0 17 1030 0 3 0 0 0\n";
}

TEST(ProcFiles, StatSurvivesAnyName) {
  for (const char* name : {"plain", "", "a b) R 1 (c", ")", "((", "line\n) Z 9", "\xff\xc3("}) {
    const ProcStat expected{.name = name,
                            .state = 'S',
                            .parent_pid = 40,
                            .exiting = true,
                            .cpu_ticks = 3,
                            .priority = 125,
                            .start_ticks = 5'000'000'000,
                            .stack_start = 140'737'488'347'136,
                            .cpu = 1030,
                            .policy = 3};
    EXPECT_EQ(parse_proc_stat(stat_with(name)), expected) << name;
  }
}

TEST(ProcFiles, TextThatIsCutShortIsRefused) {
  const std::string whole = stat_with("app");
  for (std::size_t size = 0; size < whole.find("1030"); ++size)
    EXPECT_FALSE(parse_proc_stat(whole.substr(0, size))) << size;
  for (const char* text : {"", "1 2", "1 2 x"}) EXPECT_FALSE(parse_proc_schedstat(text)) << text;
  EXPECT_EQ(parse_proc_schedstat("5000000000 2 3\n"), (ProcSchedstat{5'000'000'000, 2, 3}));
}

TEST(ProcFiles, ANameCannotImitateALineOfSched) {
  const std::string text = "\nnr_switches :9\n (41, #threads: 1)\n---\nnr_switches      :     4\n";
  EXPECT_EQ(find_sched_count(text, "nr_switches"), 4);
  EXPECT_FALSE(find_sched_count(text, "se.nr_migrations"));
}

TEST(ProcFiles, FollowAThreadUntilItIsGone) {
  for (const auto keep : {ThreadFiles::Keep::open, ThreadFiles::Keep::closed}) {
    std::optional<ThreadFiles> files;
    std::thread([&] {
      prctl(PR_SET_NAME, "a) Z\n(b");
      files.emplace(getpid(), gettid(), keep);
      files->refresh();
      const auto before = files->counters().voluntary;
      usleep(5000);
      EXPECT_EQ(files->refresh(), ThreadFiles::Change::some);
      EXPECT_GT(files->counters().voluntary, before);
      EXPECT_EQ(files->stat().name, "a) Z\n(b");
    }).join();
    // The files outlive the join by a moment.
    test::eventually([&] { return files->refresh() == ThreadFiles::Change::vanished; });
    EXPECT_EQ(files->refresh(), ThreadFiles::Change::vanished);
  }
}

class ExitDuringAttach : public testing::TestWithParam<const char*> {};

TEST_P(ExitDuringAttach, GetsAClearMessage) {
  if (GetParam() == std::string_view("perf") && !test::perf_events_work())
    GTEST_SKIP() << "this user may not open perf events";
  const pid_t child = fork();
  if (child == 0) _exit(pause());
  const CaptureOptions options{.pids = {static_cast<std::uint32_t>(child)}};
  const auto opened = open_source(GetParam(), options);
  kill(child, SIGKILL);
  ASSERT_TRUE(opened);

  siginfo_t info{};
  for (const int keep_zombie : {WNOWAIT, 0}) {
    waitid(P_PID, child, &info, WEXITED | keep_zombie);
    const auto late = open_source(GetParam(), options);
    ASSERT_FALSE(late);
    EXPECT_THAT(late.error().message, HasSubstr("exited before the recording could start"));
    const auto started = opened->source->start();
    ASSERT_FALSE(started);
    EXPECT_EQ(started.error().message, late.error().message);
  }
}

INSTANTIATE_TEST_SUITE_P(Sources, ExitDuringAttach, testing::Values("perf", "proc"));

}  // namespace
}  // namespace schedwhy
