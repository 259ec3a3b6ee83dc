#include <poll.h>

#include <csignal>
#include <future>

#include "support.hpp"

namespace schedwhy::test {
namespace {

using Kind = Notice::Kind;

bool is_readable(int fd, int timeout_ms) {
  pollfd ready{fd, POLLIN, 0};
  return poll(&ready, 1, timeout_ms) == 1;
}

void compute_beside_a_hog(int cpu, Duration time) {
  pin_to(cpu);
  const Hogs hogs(cpu, 1);
  compute_for(time);
}

using Watches = SourceTest;
INSTANTIATE_TEST_SUITE_P(Sources, Watches, ::testing::ValuesIn(sources_with_switches()), case_name);

TEST_P(Watches, ADescriptorTellsOfEachWaitAndItsLength) {
  Watch watch({.tid = gettid(), .reasons = {Reason::preempted}, .source = source()});
  pin_to(cpus_[0]);
  const TimePoint start = Clock::now();
  compute_beside_a_hog(cpus_[0], 40ms);

  std::optional<Notice> queued;
  int behind_hog = 0;
  for (int waits = 0; waits < 2 || behind_hog == 0;) {
    ASSERT_TRUE(is_readable(watch.fd(), 10'000));
    const Notice notice = watch.next(0ns).value();
    if (notice.time < start || !notice.tid) continue;
    EXPECT_EQ(notice.pid, getpid());
    EXPECT_EQ(notice.tid, gettid());
    EXPECT_EQ(notice.cpu, cpus_[0]);
    EXPECT_EQ(notice.reason, Reason::preempted);
    if (notice.kind == Kind::queued) queued = notice;
    if (notice.kind != Kind::resumed || !queued) continue;
    ++waits;
    EXPECT_EQ(notice.queued, notice.time - queued->time);
    if (!queued->by || queued->by->name != "hog") continue;
    ++behind_hog;
    EXPECT_EQ(queued->by_inferred, !GetParam().privileged);
  }
}

TEST_P(Watches, AnIdleProcessGivesNothingUntilItExits) {
  Child child([] { pause(); });
  std::this_thread::sleep_for(50ms);
  Watch watch({.pids = {child.pid()}, .longer_than = 1min, .source = source()});
  EXPECT_FALSE(watch.next(70ms));
  EXPECT_FALSE(is_readable(watch.fd(), 0));
  kill(child.pid(), SIGKILL);
  EXPECT_EQ(watch.next(10s).value().kind, Kind::ended);
  EXPECT_TRUE(is_readable(watch.fd(), 10'000));
  EXPECT_EQ(status_of([&] { watch.next(); }), SCHEDWHY_E_ENDED);
}

using OwnWatch = UnprivilegedTest;

TEST_F(OwnWatch, OverflowIsCountedInItsPlace) {
  Watch small({.tid = gettid(), .capacity = 2});
  compute_beside_a_hog(cpus_[0], 60ms);
  for (const TimePoint end = Clock::now() + 2ms; small.info().range.end < end;)
    std::this_thread::sleep_for(10ms);
  EXPECT_TRUE(small.next(0ns).value().tid);
  EXPECT_TRUE(small.next(0ns).value().tid);
  const Notice dropped = small.next(0ns).value();
  EXPECT_EQ(dropped.kind, Kind::dropped);
  EXPECT_GE(dropped.count, 2);
}

TEST_F(OwnWatch, ACallbackMayThrowAndMayCloseItsWatch) {
  std::optional<Watch> watch;
  std::mutex opening;
  std::promise<Notice> closed;
  int calls = 0;
  {
    const std::lock_guard lock(opening);
    watch.emplace(WatchOptions{.tid = gettid(), .longer_than = 100us}, [&](const Notice& notice) {
      const std::lock_guard opened(opening);
      if (++calls == 1) throw std::runtime_error("from the callback");
      EXPECT_EQ(status_of([&] { watch->next(0ns); }), SCHEDWHY_E_INVALID);
      watch.reset();
      closed.set_value(notice);
    });
  }
  compute_beside_a_hog(cpus_[0], 40ms);
  EXPECT_GE(closed.get_future().get().queued, 100us);
  std::this_thread::sleep_for(150ms);
  const std::lock_guard lock(opening);
  EXPECT_EQ(calls, 2);
}

TEST_F(OwnWatch, WhatTheSourceCannotSeeIsRefused) {
  EXPECT_EQ(status_of([] { Watch({.reasons = {Reason::woken}}); }), SCHEDWHY_E_UNSUPPORTED);
  EXPECT_EQ(status_of([] { Watch({.source = "proc"}); }), SCHEDWHY_E_UNSUPPORTED);
  EXPECT_EQ(status_of([] { Watch({.reasons = {Reason::iowait}}); }), SCHEDWHY_E_INVALID);
  EXPECT_EQ(status_of([] { Watch({.tid = getppid()}); }), SCHEDWHY_E_NOT_FOUND);
}

}  // namespace
}  // namespace schedwhy::test
