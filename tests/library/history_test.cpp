#include <future>

#include "support.hpp"

namespace schedwhy::test {
namespace {

using Histories = SourceTest;
INSTANTIATE_TEST_SUITE_P(Sources, Histories, ::testing::ValuesIn(sources_with_switches()), case_name);

TEST_P(Histories, KnowAThreadThatCameAndWent) {
  const History history({.source = source()});
  const TimePoint start = Clock::now();
  int tid = 0;
  std::thread([&tid] {
    tid = gettid();
    name_thread("visitor");
    compute_for(10ms);
    std::this_thread::sleep_for(20ms);
  }).join();
  const Range range{start, Clock::now()};

  const Split split = history.split(range, tid);
  EXPECT_EQ(sum_of_parts(split), range.length());
  EXPECT_EQ(split.basis, GetParam().privileged ? Basis::wakeups : Basis::switches);
  EXPECT_EQ(split.wakeup_delay.has_value(), GetParam().privileged);
  EXPECT_GE(ms(split.running), 9);
  EXPECT_GE(ms(split.waiting), 19);
  const std::vector<Interval> intervals = history.intervals(range, tid);
  expect_tiling(intervals, range);
  EXPECT_EQ(intervals.front().reason, Reason::no_evidence);
  EXPECT_EQ(intervals.front().name, "visitor");
  EXPECT_EQ(status_of([&] { history.split(range, getppid()); }), SCHEDWHY_E_NOT_FOUND);
}

TEST_P(Histories, SayWhenTheyLagAndWhatTheyForgot) {
  const History history({.source = source(), .span = 100ms});
  const TimePoint start = Clock::now();
  std::this_thread::sleep_for(5ms);
  const Range first{start, Clock::now()};
  EXPECT_EQ(status_of([&] { history.split({start, TimePoint::max()}, 0, 0ns); }), SCHEDWHY_E_AGAIN);
  EXPECT_GE(ms(history.split(first).waiting), 4);
  EXPECT_TRUE(history.has_reached(first.end));

  std::this_thread::sleep_for(200ms);
  history.split(last(1ms));
  EXPECT_EQ(history.split(first, 0, 0ns).unknown, first.length());
  EXPECT_EQ(history.intervals(first).at(0).reason, Reason::lost);
  EXPECT_EQ(status_of([&] { history.explain(first); }), SCHEDWHY_E_NOT_FOUND);
}

using PrivilegedHistories = SourceTest;
INSTANTIATE_TEST_SUITE_P(Sources, PrivilegedHistories, ::testing::ValuesIn(privileged_sources()), case_name);

TEST_P(PrivilegedHistories, NameWhoTookTheCore) {
  const History history({.source = source()});
  pin_to(cpus_[0]);
  Thread self;
  const Hogs hogs(cpus_[0], 2);
  self.begin_frame();
  compute_for(30ms);
  const Split frame = self.end_frame();

  int behind_hog = 0;
  for (const Interval& off : history.off_core(frame.range)) {
    if (!off.by || off.by->name != "hog") continue;
    ++behind_hog;
    EXPECT_EQ(off.by->pid, getpid());
    EXPECT_EQ(off.state, State::queued);
    EXPECT_EQ(off.from_cpu.value_or(cpus_[0]), cpus_[0]);
    EXPECT_EQ(off.to_cpu.value_or(cpus_[0]), cpus_[0]);
  }
  EXPECT_GE(behind_hog, 1);
  // Two independent records of one frame.
  const Split split = history.split(frame.range);
  EXPECT_NEAR(ms(split.preempted), ms(frame.preempted), 0.05 * ms(frame.preempted) + ms(split.unknown));
}

TEST_P(PrivilegedHistories, NameTheWakerAndTheDelayAfterIt) {
  const History history({.source = source()});
  std::promise<int> done;
  std::thread waker([&done] {
    name_thread("waker");
    std::this_thread::sleep_for(100ms);
    done.set_value(gettid());
  });
  const TimePoint start = Clock::now();
  const int tid = done.get_future().get();
  const Range range{start, Clock::now()};
  waker.join();

  const std::vector<Interval> intervals = history.intervals(range);
  const Interval& sleep = longest(intervals, State::sleeping);
  EXPECT_EQ(sleep.waker.value().tid, tid);
  EXPECT_EQ(sleep.waker.value().name, "waker");
  const Interval& after = (&sleep)[1];
  EXPECT_EQ(after.reason, Reason::woken);
  EXPECT_EQ(after.waker.value().tid, tid);
  EXPECT_TRUE(after.to_cpu);
  EXPECT_GE(history.split(range).wakeup_delay, after.range.length());
}

}  // namespace
}  // namespace schedwhy::test
