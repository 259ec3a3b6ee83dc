#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <future>

#include "support.hpp"

namespace schedwhy::test {
namespace {

template <class Work>
Split frame_of(Thread& self, Work work) {
  Split frame;
  {
    const ScopedFrame bracket(self, frame);
    work();
  }
  EXPECT_EQ(sum_of_parts(frame), frame.range.length());
  return frame;
}

// As many voluntary switches, since a sleep that short may be over before it began.
void nap(long times) {
  const auto so_far = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  for (const long end = so_far() + times; so_far() < end;) std::this_thread::sleep_for(20us);
}

using Frames = SourceTest;
INSTANTIATE_TEST_SUITE_P(Sources, Frames, ::testing::Values(SourceCase{"perf"}, SourceCase{"proc"}),
                         case_name);

TEST_P(Frames, ComputingSleepingAndSharingACoreAreToldApart) {
  Thread self({.source = source()});
  const Basis basis = source() == "perf" ? Basis::switches : Basis::totals;

  // The frame is long, so that no short burst of other work on the machine can outweigh its computing.
  const Split computing = frame_of(self, [] { compute_for(300ms); });
  EXPECT_EQ(computing.verdict, Verdict::own_work);
  EXPECT_EQ(computing.basis, basis);
  EXPECT_GE(ms(computing.running), 280);
  EXPECT_EQ(computing.wakeup_delay, std::nullopt);

  const Split sleeping = frame_of(self, [] { std::this_thread::sleep_for(30ms); });
  EXPECT_EQ(sleeping.verdict, Verdict::waiting);
  EXPECT_GE(ms(sleeping.waiting), 28);
  EXPECT_GE(sleeping.voluntary, 1);

  pin_to(cpus_[0]);
  const Hogs hogs(cpus_[0], 3);
  const Split sharing = frame_of(self, [] { compute_for(30ms); });
  EXPECT_EQ(sharing.verdict, Verdict::scheduler);
  EXPECT_GE(ms(sharing.preempted), 45);
  EXPECT_GE(ms(sharing.running), 28);
  EXPECT_GE(sharing.involuntary, 2);
}

TEST_P(Frames, ARangeOverSeveralFramesAddsUp) {
  Thread self({.source = source()});
  const Split first = frame_of(self, [] { compute_for(10ms); });
  const Split second = frame_of(self, [] { std::this_thread::sleep_for(10ms); });
  const Split both = self.split({first.range.start, second.range.end});
  EXPECT_EQ(sum_of_parts(both), second.range.end - first.range.start);
  EXPECT_GE(ms(both.running), 9);
  EXPECT_GE(ms(both.waiting), 9);
  EXPECT_EQ(self.split(first.range).running, first.running);

  const Split before = self.split({TimePoint(), TimePoint::max()});
  EXPECT_GE(before.unknown, self.info().range.start.time_since_epoch());
  EXPECT_LE(before.range.end, Clock::now());
  EXPECT_EQ(before.verdict, Verdict::unknown);
}

using OwnSwitches = UnprivilegedTest;

TEST_F(OwnSwitches, OffCoreIntervalsSayWhenWhereAndWhy) {
  pin_to(cpus_[0]);
  Thread self;
  TimePoint slept_at;
  const Split frame = frame_of(self, [&] {
    pin_to(cpus_[1]);
    slept_at = Clock::now();
    std::this_thread::sleep_for(20ms);
  });
  expect_tiling(self.intervals(frame.range), frame.range);
  EXPECT_EQ(frame.migrations, 1);
  int moves = 0;
  int sleeps = 0;
  for (const Interval& off : self.off_core(frame.range)) {
    moves += off.from_cpu == cpus_[0] && off.to_cpu == cpus_[1];
    sleeps += off.state == State::waiting && off.range.start >= slept_at && off.range.length() > 15ms;
    EXPECT_EQ(off.tid, gettid());
    EXPECT_FALSE(off.by || off.waker);
  }
  EXPECT_EQ(moves, 1);
  EXPECT_EQ(sleeps, 1);
}

TEST_F(OwnSwitches, CountsAreTheKernels) {
  Thread self;
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_THREAD, &before);
  const Split frame = frame_of(self, [] { nap(200); });
  getrusage(RUSAGE_THREAD, &after);
  EXPECT_NEAR(frame.voluntary.value(), after.ru_nvcsw - before.ru_nvcsw, 2);
  EXPECT_NEAR(frame.involuntary.value(), after.ru_nivcsw - before.ru_nivcsw, 2);
  EXPECT_EQ(frame.lost_events, 0);
}

TEST_F(OwnSwitches, OverflowIsCountedAndUnknown) {
  Thread self({.capacity = 1});
  const long naps = sysconf(_SC_PAGESIZE) / 16;  // three times what the smallest ring holds
  const Split early = frame_of(self, [] { nap(1); });
  const Split flooded = frame_of(self, [naps] { nap(naps); });
  EXPECT_GT(flooded.unknown, 0ns);
  EXPECT_GE(flooded.lost_events.value() / 2 + flooded.voluntary.value() + flooded.involuntary.value(),
            naps - 1);
  EXPECT_LT(flooded.voluntary, naps / 2);
  EXPECT_EQ(self.intervals(flooded.range).front().reason, Reason::lost);

  const Split forgotten = self.split(early.range);
  EXPECT_EQ(forgotten.unknown, early.range.length());
  EXPECT_EQ(forgotten.lost_events, std::nullopt);
  const Split next = frame_of(self, [] { nap(3); });
  EXPECT_EQ(next.unknown, 0ns);
  EXPECT_EQ(next.lost_events, 0);
}

TEST_F(OwnSwitches, AnotherThreadCanBeAskedAboutUntilAfterItsExit) {
  std::promise<int> tid;
  std::promise<void> go;
  std::thread worker([&] {
    tid.set_value(gettid());
    go.get_future().wait();
    compute_for(10ms);
    nap(1);
  });
  const int worker_tid = tid.get_future().get();
  std::this_thread::sleep_for(50ms);
  Thread watched({.tid = worker_tid});
  const TimePoint start = Clock::now();
  std::this_thread::sleep_for(10ms);
  EXPECT_EQ(watched.split(last(10ms)).waiting, 10ms);
  EXPECT_EQ(schedwhy_frame_begin(watched.get()), SCHEDWHY_E_INVALID);
  go.set_value();
  worker.join();
  std::this_thread::sleep_for(100ms);

  EXPECT_GE(ms(watched.split({start, Clock::now()}).running), 9);
  EXPECT_EQ(watched.split(last(20ms)).unknown, 20ms);
  EXPECT_EQ(status_of([&] { Thread({.tid = worker_tid}); }), SCHEDWHY_E_NOT_FOUND);
}

TEST_F(OwnSwitches, AReaderThatIsOvertakenStillGetsWholeAnswers) {
  Thread self({.capacity = 1});
  std::atomic<bool> done = false;
  std::thread reader([&] {
    while (!done) {
      const Range range = last(1s);
      expect_tiling(self.intervals(range), range);
    }
  });
  nap(500);
  done = true;
  reader.join();

  // Here the visitor itself overwrites what was still to come.
  std::vector<schedwhy_interval> seen;
  const auto slowly = [](const schedwhy_interval* interval, void* user) {
    auto& list = *static_cast<std::vector<schedwhy_interval>*>(user);
    list.push_back(*interval);
    if (list.size() == 3) nap(sysconf(_SC_PAGESIZE) / 32);
    return 0;
  };
  const std::int64_t start = schedwhy_now();
  nap(5);
  ASSERT_EQ(schedwhy_thread_intervals(self.get(), start, SCHEDWHY_FOREVER, slowly, &seen), SCHEDWHY_OK);
  ASSERT_EQ(seen.size(), 4U);
  EXPECT_EQ(seen[3].reason, SCHEDWHY_REASON_LOST);
  EXPECT_EQ(seen[3].start_ns, seen[2].end_ns);
}

// As Docker's default profile does.
void forbid_perf() {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{rules.size(), rules.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

TEST_F(OwnSwitches, WherePerfIsForbiddenThereAreTotalsThatSaySo) {
  EXPECT_TRUE(Child([] {
                forbid_perf();
                Thread self;
                const Split frame = frame_of(self, [] { std::this_thread::sleep_for(10ms); });
                EXPECT_EQ(frame.basis, Basis::totals);
                EXPECT_GE(ms(frame.waiting), 9);
                EXPECT_EQ(frame.migrations, std::nullopt);
                EXPECT_NE(self.info().warnings.find("seccomp"), std::string::npos);
                EXPECT_EQ(status_of([&] { self.intervals(frame.range); }), SCHEDWHY_E_UNSUPPORTED);
                EXPECT_EQ(status_of([] { Thread({.source = "perf"}); }), SCHEDWHY_E_DENIED);
                EXPECT_EQ(status_of([] { History(); }), SCHEDWHY_E_UNSUPPORTED);
                EXPECT_EQ(cores(0, 10ms).info.source, "proc");
              }).succeeded());
}

}  // namespace
}  // namespace schedwhy::test
