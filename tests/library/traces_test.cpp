#include <sys/resource.h>

#include <algorithm>
#include <fstream>

#include "support.hpp"

namespace schedwhy::test {
namespace {

using Recordings = SourceTest;
INSTANTIATE_TEST_SUITE_P(Sources, Recordings, ::testing::ValuesIn(all_sources()), case_name);

TEST_P(Recordings, TakeTheChildrenThatExistUnlessToldNotTo) {
  const Child child([] { compute_for(1min); });
  for (const bool no_inherit : {false, true}) {
    Recording recording(path("family.schedwhy"), {.source = source(), .no_inherit = no_inherit});
    std::this_thread::sleep_for(60ms);
    recording.stop();
    const std::vector<Usage> processes = Trace(path("family.schedwhy")).summary().processes;
    EXPECT_EQ(std::ranges::count(processes, child.pid(), &Usage::pid), no_inherit ? 0 : 1);
  }
}

TEST_P(Recordings, AreReadBackAsSummaryAndIntervals) {
  Recording recording(path("own.schedwhy"), {.source = source()});
  pin_to(cpus_[0]);
  {
    const Hogs hogs(cpus_[0], 1);
    compute_for(30ms);
  }
  std::this_thread::sleep_for(50ms);
  recording.stop();
  recording.stop();
  EXPECT_EQ(std::filesystem::status(path("own.schedwhy")).permissions(), std::filesystem::perms(0600));

  const Trace trace(path("own.schedwhy"));
  const Info info = trace.info();
  EXPECT_EQ(info.source, source());
  EXPECT_EQ(info.warnings, "");
  EXPECT_EQ(info.range.end, recording.info().range.end);
  EXPECT_EQ(trace.summary().processes.at(0).pid, getpid());
  const Usage self = trace.summary({.tid = gettid()}).processes.at(0).threads.at(0);
  EXPECT_GE(ms(self.running), 25);
  EXPECT_EQ(self.lifetime, info.range.length());
  EXPECT_FALSE(self.born || self.ended);
  EXPECT_EQ(status_of([&] { trace.summary({.name = "no such thread"}); }), SCHEDWHY_E_NOT_FOUND);
  EXPECT_EQ(status_of([&] { trace.summary({.range = {TimePoint(1ns), TimePoint(2ns)}}); }),
            SCHEDWHY_E_INVALID);
  if (source() == "proc") {
    EXPECT_EQ(status_of([&] { trace.intervals(); }), SCHEDWHY_E_UNSUPPORTED);
    return;
  }

  const Usage hog = trace.summary({.name = "ho*"}).processes.at(0).threads.at(0);
  EXPECT_TRUE(hog.born && hog.ended);
  const std::vector<Interval> intervals = trace.intervals({.tid = gettid()});
  expect_tiling(intervals, info.range);
  Duration running = 0ns;
  int behind_hog = 0;
  for (const Interval& interval : intervals) {
    running += interval.state == State::running ? interval.range.length() : 0ns;
    behind_hog += interval.by && interval.by->tid == hog.tid;
  }
  EXPECT_EQ(running, self.running);
  EXPECT_EQ(behind_hog > 0, GetParam().privileged);

  const Range middle{info.range.start + 10ms, info.range.end - 10ms};
  expect_tiling(trace.intervals({.tid = gettid(), .range = middle}), middle);
  int visits = 0;
  EXPECT_THROW(trace.for_each_interval(
                   {}, [&](const Interval&) { throw std::out_of_range(std::to_string(++visits)); }),
               std::out_of_range);
  EXPECT_EQ(visits, 1);
}

using TraceFiles = UnprivilegedTest;

TEST_F(TraceFiles, BadOnesGetAnErrorOrAWarning) {
  EXPECT_EQ(status_of([&] { Trace(path("missing")); }), SCHEDWHY_E_NOT_FOUND);
  EXPECT_EQ(status_of([&] { Recording(path("missing/trace")); }), SCHEDWHY_E_NOT_FOUND);
  std::ofstream(path("text")) << "This is no trace, however long it goes on and on and on.";
  EXPECT_EQ(status_of([&] { Trace(path("text")); }), SCHEDWHY_E_FAILED);

  (void)Recording(path("cut"));
  std::filesystem::resize_file(path("cut"), std::filesystem::file_size(path("cut")) - 1);
  EXPECT_NE(Trace(path("cut")).info().warnings.find("cut short"), std::string::npos);
}

TEST_F(TraceFiles, ARecordingReplacesOnlyOneThatHasEnded) {
  std::ofstream(path("notes")) << "mine";
  EXPECT_NE(status_of([&] { Recording(path("notes")); }), SCHEDWHY_OK);
  EXPECT_EQ(std::filesystem::file_size(path("notes")), 4U);

  Recording first(path("own"));
  EXPECT_NE(status_of([&] { Recording(path("own")); }), SCHEDWHY_OK);
  first.stop();
  EXPECT_EQ(status_of([&] { Recording(path("own")); }), SCHEDWHY_OK);
  EXPECT_TRUE(std::filesystem::exists(path("own.old")));
}

// The signal that comes with this failure would kill a program that had not blocked it.
TEST_F(TraceFiles, AFailedWriteIsReportedByStop) {
  EXPECT_TRUE(Child([&] {
                Recording recording(path("limited"));
                rlimit before{};
                getrlimit(RLIMIT_FSIZE, &before);
                const rlimit tiny{1, before.rlim_max};
                setrlimit(RLIMIT_FSIZE, &tiny);
                const schedwhy_status status = schedwhy_recording_stop(recording.get());
                setrlimit(RLIMIT_FSIZE, &before);
                EXPECT_EQ(status, SCHEDWHY_E_RESOURCES);
              }).succeeded());
}

}  // namespace
}  // namespace schedwhy::test
