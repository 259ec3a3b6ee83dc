// What runs on live batches: the recent past, its triggers, throttled waits and metrics.
#include <fcntl.h>
#include <sys/mman.h>

#include "record/flight/flight_recorder.hpp"
#include "replay/replay.hpp"
#include "report/metrics.hpp"
#include "unit/simulation.hpp"
#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TraceInfo machine(const char* cpus) {
  TraceInfo info{.source = "story", .sees = {true, true, true, true, true, true}, .start = kStoryStart};
  info.online = *CpuSet::parse(cpus);
  info.cpu_slots = info.online.size();
  return info;
}

store::TraceFile file_of(const RecentWindow& window) {
  Descriptor file(memfd_create("trace", MFD_CLOEXEC));
  EXPECT_TRUE(window.write_to(file.get()));
  return std::move(*store::TraceFile::open(std::move(file), "trace"));
}

// How long each thread was in each state, as the trace tells it.
struct Times : Observer {
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    if (const Nanos length = trace->range.clip(was.since, end).length(); length > 0)
      of[{trace->threads[id].name, was.state}] += length;
  }

  const TraceOutline* trace = nullptr;
  std::map<std::pair<std::string, State>, Nanos> of;
};

TEST(RecentTrace, AnyWindowIsACompleteTraceThatTellsTheWholeTruth) {
  int late_starts = 0;
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const Simulation simulation(seed, 1000);
    const Nanos span = (simulation.end - Simulation::kStart) / (3 + seed % 5);
    RecentTrace recent(machine("0-2"), {span, seed % 2 == 0 ? 1U << 20 : 6000U});
    EventBuilder builder(Simulation::kCpus);
    for (const Simulation::Report& report : simulation.reports) {
      report.tell(builder, report.time);
      recent.add(builder.batch());
      builder.batch().clear();
    }
    recent.set_end(simulation.end);
    const store::TraceFile file = file_of(recent.window());
    const TraceOutline& trace = file.outline();
    ASSERT_TRUE(trace.complete && trace.damaged.empty());
    ASSERT_LT(trace.range.length(), span * 3 / 2);
    if (seed % 2 == 0) ASSERT_GE(trace.range.length(), span);
    if (seed % 2 != 0) ASSERT_LE(recent.bytes(), 6000);
    late_starts += trace.range.start > Simulation::kStart ? 1 : 0;

    Times told;
    told.trace = &trace;
    ASSERT_TRUE(replay(file, chunks_from(file, 0), told));
    decltype(told.of) truth;
    for (const auto& [name, history] : simulation.truth) {
      for (auto change = history.begin(); change != history.end(); ++change) {
        const Nanos end = std::next(change) == history.end() ? kEndOfTime : std::next(change)->first;
        const Nanos length = trace.range.clip(change->first, end).length();
        if (length > 0 && change->second != State::dead) truth[{name, change->second}] += length;
      }
    }
    ASSERT_EQ(told.of, truth);
  }
  EXPECT_EQ(late_starts, 40);
}

// One core, on which `worker` runs and `rival` sleeps. Times are milliseconds.
class LiveStory : public ScratchTest {
 protected:
  static constexpr Tid kWorker = 10;
  static constexpr Tid kRival = 20;

  LiveStory() {
    builder_.snapshot(task(-0.001, kWorker, "worker"), State::running, false);
    builder_.snapshot(task(-0.001, kRival, "rival"), State::sleeping, false);
    builder_.end_snapshot(at(0), {});
  }

  static TaskReport task(double time, Tid tid, const std::string& name) {
    TaskReport report{at(time), 0, tid, tid, 0, {}};
    report.note.thread = {.pid = tid, .tid = tid, .name = name, .cgroup = "/" + name};
    return report;
  }
  // In polls of 10 ms.
  void pass(double time) {
    while (now_ < time) {
      now_ = std::min(now_ + 10, time);
      builder_.advance(at(now_));
      consume_(builder_.batch());
      builder_.batch().clear();
    }
  }
  void switch_at(double time, Tid from, SwitchReason reason, Tid to) {
    pass(time);
    builder_.context_switch(at(time), 0, from, {}, static_cast<std::uint8_t>(reason), to, {});
  }
  void begin_stall(double time) {
    pass(time);
    builder_.waking(at(time), 0, kRival, 0, {WakerKind::timer, 0});
    switch_at(time, kWorker, SwitchReason::preempted, kRival);
  }
  void stall(double from, double to) {
    begin_stall(from);
    switch_at(to, kRival, SwitchReason::sleep, kWorker);
  }
  // The worker wakes, marks the end of a frame after so long, and sleeps again.
  void frame(double time, double length, bool marked = true) {
    pass(time);
    builder_.waking(at(time), 0, kWorker, 0, {WakerKind::timer, 0});
    switch_at(time, 0, SwitchReason::preempted, kWorker);
    pass(time + length);
    if (marked)
      builder_.mark({.time = at(time + length), .pid = kWorker, .tid = kWorker, .kind = MarkKind::frame_end});
    switch_at(time + length, kWorker, SwitchReason::sleep, 0);
  }
  // One every 20 ms, of which the hundredth takes 30 ms and the place of the next.
  void play_frames(bool marked) {
    switch_at(1, kWorker, SwitchReason::sleep, 0);
    for (int i = 1; i <= 200; ++i) {
      if (i != 101) frame(20.0 * i, i == 100 ? 30 : i == 150 ? 12 : 4, marked);
    }
    pass(4010);
  }
  // A process that runs for a millisecond.
  void visit(double time, Tid tid, const std::string& name) {
    pass(time);
    builder_.fork(task(time, tid, name), kWorker);
    builder_.wake_new(at(time), 0, tid, 0, kWorker);
    switch_at(time, kWorker, SwitchReason::preempted, tid);
    switch_at(time + 1, tid, SwitchReason::exit, kWorker);
  }

  EventBuilder builder_{1};
  std::function<void(const Batch&)> consume_;
  double now_ = 0;
};

class Flight : public LiveStory {
 protected:
  Flight() {
    options_.before = ms(1000);
    options_.after = ms(100);
    options_.triggers.longer_than = ms(20);
    builder_.reuse_ids_after(options_.id_reuse_delay());
    start();
    consume_ = [this](const Batch& batch) { recorder_->add(batch); };
  }

  void start() {
    recorder_.emplace(machine("0"), options_, [this](Incident one) { incidents_.push_back(std::move(one)); });
  }
  void save(const Incident& incident) {
    const Descriptor file(open(path("trace.schedwhy").c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600));
    ASSERT_TRUE(incident.window.write_to(file.get()));
  }

  FlightRecorder::Options options_;
  std::optional<FlightRecorder> recorder_;
  std::vector<Incident> incidents_;
};

TEST_F(Flight, OneStallInALongRunGivesOneTraceWithWhatCameBeforeAndAfter) {
  for (int time = 100; time < 20'000; time += 100) stall(time, time + (time == 12'000 ? 50 : 5));
  recorder_->finish();
  ASSERT_EQ(incidents_.size(), 1);
  EXPECT_EQ(incidents_[0].triggers.at(0).stall, (TimeRange{at(12'000), at(12'050)}));
  const TimeRange range = incidents_[0].window.range();
  EXPECT_THAT(range.start, testing::AllOf(testing::Le(at(11'060)), testing::Gt(at(10'700))));
  EXPECT_EQ(range.end, at(12'155));

  save(incidents_[0]);
  const Outcome summary = schedwhy({"summary", "--format", "json"});
  EXPECT_EQ(summary.err, "");
  const Json worker = named(summary.json()["threads"], "worker");
  EXPECT_EQ(worker["queued_max_ns"], ms(50));
  EXPECT_EQ(worker["lifetime_ns"], range.length());
  EXPECT_EQ(worker["unknown_ns"], 0);
}

TEST_F(Flight, AThreadThatStarvesForGoodIsSavedOnceWhileItWaits) {
  begin_stall(100);
  pass(5000);
  ASSERT_EQ(incidents_.size(), 1);
  EXPECT_TRUE(incidents_[0].triggers.at(0).open);
  EXPECT_EQ(incidents_[0].window.range(), (TimeRange{at(0), at(730)}));
  switch_at(5000, kRival, SwitchReason::sleep, kWorker);
  pass(6000);
  EXPECT_EQ(incidents_.size(), 1);
}

TEST_F(Flight, TriggersCloseTogetherShareATraceAndLaterOnesGetTheirOwn) {
  stall(100, 150);
  pass(160);
  builder_.mark({.time = at(160), .pid = kWorker, .tid = kWorker, .kind = MarkKind::trigger, .text = "slow"});
  stall(170, 200);
  stall(900, 950);
  pass(2000);
  recorder_->request(Trigger::Kind::signal, at(2005));
  pass(2010);
  recorder_->finish();
  ASSERT_EQ(incidents_.size(), 3);
  EXPECT_EQ(incidents_[0].count, 3);
  EXPECT_EQ(incidents_[0].triggers.at(1).text, "slow");
  EXPECT_EQ(incidents_[2].window.range().end, at(2010));
}

TEST_F(Flight, AWaitThatProvesToBeAMissingEventSavesNothing) {
  begin_stall(100);
  switch_at(150, kWorker, SwitchReason::sleep, 0);
  pass(2000);
  EXPECT_EQ(incidents_.size(), 0);
}

TEST_F(Flight, EachFrameBeyondTheDeadlineTriggers) {
  options_.triggers.late_jobs = {.deadline = ms(10)};
  start();
  play_frames(true);
  recorder_->finish();
  ASSERT_EQ(incidents_.size(), 2);
  EXPECT_EQ(incidents_[0].triggers.at(0).stall, (TimeRange{at(2000), at(2030)}));
  EXPECT_EQ(incidents_[1].triggers.at(0).stall, (TimeRange{at(3000), at(3012)}));
}

TEST_F(Flight, AFrameThatNeverEndsIsSavedOnceWhileItHangs) {
  options_.triggers.late_jobs = {.deadline = ms(10), .overdue_after = ms(500)};
  start();
  switch_at(1, kWorker, SwitchReason::sleep, 0);
  for (int i = 1; i <= 100; ++i) frame(20.0 * i, 4);
  pass(6000);
  ASSERT_EQ(incidents_.size(), 1);
  EXPECT_EQ(incidents_[0].triggers.at(0).kind, Trigger::Kind::stalled_loop);
  EXPECT_TRUE(incidents_[0].window.range().contains(at(2000)));
  recorder_->finish();
  EXPECT_EQ(incidents_.size(), 1);
}

TEST_F(Flight, ALoopWithoutMarksTriggersWhenItMissesItsPeriod) {
  options_.triggers.late_jobs.emplace();
  start();
  play_frames(false);
  recorder_->finish();
  ASSERT_EQ(incidents_.size(), 1);
  EXPECT_TRUE(incidents_[0].triggers.at(0).inferred);
  EXPECT_EQ(incidents_[0].triggers.at(0).stall.start, at(2000));
  EXPECT_TRUE(incidents_[0].window.range().contains(at(2000)));
}

TEST_F(Flight, ALoopThatNeverRestsTriggersOnlyForAFrameThatIsAStall) {
  options_.triggers.late_jobs.emplace();
  start();
  // Frames of 9.5 and 10.5 ms alternate, so every other one passes the period by a little.
  double time = 1;
  for (int i = 1; i <= 300; ++i) {
    time += i == 200 ? 30 : i % 2 == 0 ? 10.5 : 9.5;
    pass(time);
    builder_.mark({.time = at(time), .pid = kWorker, .tid = kWorker, .kind = MarkKind::frame_end});
  }
  pass(time + 1);
  recorder_->finish();
  ASSERT_EQ(incidents_.size(), 1);
  EXPECT_EQ(incidents_[0].count, 1);
  EXPECT_EQ(incidents_[0].main_trigger().stall.length(), ms(30));
}

TEST_F(Flight, IdsAreReusedUnderChurnButNeverWithinATrace) {
  constexpr int kVisits = 2000;
  for (int i = 1; i <= kVisits; ++i) visit(10.0 * i, 1000 * i, "p" + std::to_string(i));
  pass(10.0 * kVisits + 5);
  recorder_->request(Trigger::Kind::end, at(now_));
  recorder_->finish();
  EXPECT_LT(recorder_->selection().outline().threads.size(), 400);
  save(incidents_.at(0));
  const Json threads = json_of({"summary", "--thread", "p*"})["threads"];
  EXPECT_GE(threads.size(), 110);
  for (const Json& thread : threads) {
    EXPECT_EQ(thread["name"], "p" + std::to_string(thread["tid"].get<int>() / 1000));
    EXPECT_EQ(thread["lifetime_ns"], ms(1));
  }
}

class LiveWaits : public LiveStory {
 protected:
  // As "queued throttled 10".
  std::vector<std::string> watch_a_throttled_wait(QueueWatch::Options options, double throttled_from) {
    std::vector<std::string> told;
    LiveWatch<QueueWatch> watch(
        machine("0"), Filter{.threads = {"worker"}}, options, [&](const Notice& notice) {
          told.push_back(std::string(name_of(notice.kind)) + " " + std::string(name_of(notice.reason)) + " " +
                         std::to_string(notice.length.value_or(-1) / kMillisecond));
        });
    consume_ = [&](const Batch& batch) { watch.add(batch); };
    begin_stall(10);
    pass(throttled_from);
    builder_.throttle_group(at(throttled_from), 0, "/worker", 1);
    pass(50);
    builder_.unthrottle_group(at(50), 0, 1);
    switch_at(60, kRival, SwitchReason::sleep, kWorker);
    pass(70);
    return told;
  }
};

TEST_F(LiveWaits, AWaitThatIsThrottledFromItsStartIsNoPreemption) {
  EXPECT_THAT(watch_a_throttled_wait({}, 10), ElementsAre("queued throttled 0", "resumed throttled 50"));
}

TEST_F(LiveWaits, AWaitThatBecomesThrottledIsToldAgainAndEndsOnce) {
  EXPECT_THAT(watch_a_throttled_wait({}, 30),
              ElementsAre("queued preempted 0", "queued throttled 20", "resumed throttled 50"));
}

TEST_F(LiveWaits, AnOverdueWaitCountsOnceItHasTheReason) {
  EXPECT_THAT(watch_a_throttled_wait({bit_of(QueueReason::throttled), ms(5)}, 30),
              ElementsAre("still_queued throttled 20", "resumed throttled 50"));
}

class Metrics : public LiveStory {
 protected:
  void start(const GroupMetrics::Options& options) {
    watch_.emplace(machine("0"), Filter(), options);
    consume_ = [this](const Batch& batch) { watch_->add(batch); };
  }
  std::string text() { return metrics_text(watch_->live_selection().outline(), watch_->watch().read(), 0); }

  std::optional<LiveWatch<GroupMetrics>> watch_;
};

TEST_F(Metrics, CountEachWaitOnceWithItsThrottledPartAndShowOneThatGoesOn) {
  start({.by = GroupMetrics::By::cgroup});
  stall(10, 11);
  begin_stall(20);
  builder_.throttle_group(at(20), 0, "/worker", 1);
  pass(45);
  builder_.unthrottle_group(at(45), 0, 1);
  switch_at(50, kRival, SwitchReason::sleep, kWorker);
  begin_stall(100);
  pass(600);
  for (const char* line : {
           R"(queue_latency_seconds_bucket{cgroup="/worker",le="0.0005"} 0)",
           R"(queue_latency_seconds_bucket{cgroup="/worker",le="0.001"} 1)",
           R"(queue_latency_seconds_bucket{cgroup="/worker",le="0.025"} 1)",
           R"(queue_latency_seconds_bucket{cgroup="/worker",le="0.05"} 2)",
           R"(queue_latency_seconds_sum{cgroup="/worker"} 0.031)",
           R"(queue_latency_seconds_count{cgroup="/worker"} 2)",
           R"(throttled_seconds_total{cgroup="/worker"} 0.025)",
           R"(longest_open_wait_seconds{cgroup="/worker"} 0.5)",
       }) {
    EXPECT_THAT(text(), HasSubstr(std::string("\nschedwhy_") + line + "\n"));
  }
}

TEST_F(Metrics, CountFramesAndThoseThatMissTheirPeriod) {
  start({});
  play_frames(true);
  watch_->finish();
  EXPECT_THAT(text(), HasSubstr("schedwhy_jobs_total{process=\"worker\",boundaries=\"marked\"} 199\n"));
  EXPECT_THAT(text(),
              HasSubstr("schedwhy_deadline_misses_total{process=\"worker\",boundaries=\"marked\"} 1\n"));
}

TEST_F(Metrics, NamesThatPrintAlikeShareOneSeries) {
  start({});
  visit(10, 101, "a\nb");
  visit(20, 102, "a\\nb");
  pass(100);
  const std::string all = text();
  const std::string series = R"(_count{process="a\\nb"})";
  EXPECT_THAT(all, HasSubstr(series + " 2\n"));
  EXPECT_EQ(all.find(series), all.rfind(series));
}

TEST_F(Metrics, GroupsBeyondTheCapAreAddedUpUntilIdleOnesMakeRoom) {
  start({.most_groups = 4});
  for (int i = 1; i <= 10; ++i) visit(10.0 * i, 100 + i, "p" + std::to_string(i));
  pass(200);
  const std::string full = text();
  EXPECT_THAT(full, HasSubstr("_count{process=\"(other)\"} 8\n"));
  std::size_t series = 0;
  for (std::size_t at = 0; (at = full.find("\nschedwhy_", at + 1)) != std::string::npos;) ++series;
  EXPECT_EQ(series, kOwnSeries + 4 * (kSeriesOfGroup - 4)) << "none has a loop";

  now_ = 1'000'000;
  visit(1'000'001, 200, "late");
  pass(1'000'010);
  EXPECT_THAT(text(), Not(HasSubstr("\"p1\"")));
  visit(1'000'020, 201, "late");
  pass(1'000'030);
  EXPECT_THAT(text(), HasSubstr("_count{process=\"late\"} 1\n"));
}

}  // namespace
}  // namespace schedwhy::test
