#include "analysis/stalls/file_spans.hpp"

#include <optional>

#include "analysis/index/stored_result.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// The open spans are kept for this many chunks of a file at most.
constexpr std::size_t kMostSpanSnapshots = 64;

// Sums the time of each question by span, as the events pass.
class SpanMeter : public Observer {
 public:
  SpanMeter(const TraceOutline& trace, SpanNames& names)
      : info_(trace.info),
        has_losses_(trace.counts.lost_marks > 0 || !trace.damaged.empty() ||
                    (trace.info.imported && trace.counts.lost_events > 0)) {
    for (SpanNames::value_type& asked : names) waiting_.push_back(&asked);
    std::ranges::sort(waiting_, std::greater(), [](const auto* asked) { return asked->first.start; });
  }

  bool is_busy() const { return !begun_.empty(); }
  Nanos next_start() const { return waiting_.empty() ? kEndOfTime : waiting_.back()->first.start; }

  void on_event(const Event& event, const Batch& batch) {
    if (event.is_frequent()) return;
    if (OpenSpans::is_loss(event, info_)) return lose_marks(event.time);
    if (!OpenSpans::may_change_with(event)) return;
    each_begun(event.thread, event.time, [&](Measure& measure) {
      count_until(event.time, measure);
      if (event.time >= measure.asked->first.end) measure.next_mark = std::min(measure.next_mark, event.time);
    });
    open.apply(event, batch);
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    if (was.state != State::running) return;
    each_begun(id, end, [&](Measure& measure) {
      if (measure.asked->first.while_running) count({was.since, end}, measure);
    });
  }

  // A loss is noticed late. Any marker since a thread's last one may be missing, and with it a span's end.
  void lose_marks(Nanos time) {
    begin_until(time);
    std::erase_if(begun_, [time](const auto& entry) { return entry.second.next_mark >= time; });
    open.clear();
  }

  // Answers the questions that no event from `time` on can change.
  void settle(Nanos time) {
    begin_until(time);
    for (auto entry = begun_.begin(); entry != begun_.end();) {
      entry = answer(entry->second, time) ? begun_.erase(entry) : std::next(entry);
    }
  }

  OpenSpans open;
  const std::vector<ThreadState>* states = nullptr;  // Needed while a question is under way.

 private:
  struct Measure {
    SpanNames::value_type* asked = nullptr;
    SpanTimes times = {};
    Nanos counted_until = 0;
    Nanos next_mark = kEndOfTime;  // The thread's first after the range.
  };

  void begin_until(Nanos time) {
    for (; next_start() < time; waiting_.pop_back())
      begun_.emplace(waiting_.back()->first.thread, Measure{waiting_.back()});
  }
  template <class Visit>
  void each_begun(ThreadId id, Nanos time, Visit visit) {
    begin_until(time);
    const auto [first, last] = begun_.equal_range(id);
    for (auto entry = first; entry != last; ++entry) visit(entry->second);
  }

  void count(TimeRange part, Measure& measure) const {
    const SpanQuestion& question = measure.asked->first;
    const TimeRange fresh = question.range().clip(std::max(part.start, measure.counted_until), part.end);
    if (fresh.length() <= 0) return;
    measure.times.add(open.of(question.thread), fresh.length());
    measure.counted_until = fresh.end;
  }
  void count_until(Nanos time, Measure& measure) const {
    const SpanQuestion& question = measure.asked->first;
    if (!question.while_running) return count({0, time}, measure);
    const ThreadState& state = (*states)[question.thread];
    if (state.state == State::running) count({state.since, time}, measure);
  }

  bool answer(Measure& measure, Nanos time) const {
    if (time <= measure.asked->first.end) return false;
    count_until(time, measure);
    std::string name = measure.times.chief();
    if (has_losses_ && !name.empty() && time <= measure.next_mark && time != kEndOfTime) return false;
    measure.asked->second = std::move(name);
    return true;
  }

  const TraceInfo& info_;
  bool has_losses_;
  std::vector<SpanNames::value_type*> waiting_;  // the latest first
  std::multimap<ThreadId, Measure> begun_;
};

// Follows only the markers of a chunk that no question is about.
Result<> skim_spans(store::ChunkReader& reader, std::size_t index, SpanMeter& meter) {
  (void)TRY(reader.open(index));
  for (;;) {
    const Batch* batch = TRY(reader.next());
    if (batch == nullptr) return Ok{};
    for (const Event& event : batch->events) meter.on_event(event, *batch);
  }
}

Result<> measure_spans(Replay<SpanMeter>& replay, std::size_t index, SpanMeter& meter) {
  meter.states = &replay.tracker().threads;
  TRY(replay.run({index, index + 1}));
  meter.settle(replay.reached());
  return Ok{};
}

}  // namespace

void code(Coder& coder, SpanQuestion& question) {
  coder.all(question, question.thread, question.start, question.end, question.while_running);
}

Result<> FileSpans::answer(SpanNames& names) {
  const auto read_all = [&]() -> Result<SpanNames> {
    SpanNames found = names;
    TRY(read(found));
    return found;
  };
  SpanNames found = TRY(stored_value<SpanNames>(file_, "spans", read_all, names));
  for (auto& [question, name] : names) name = std::move(found[question]);
  return Ok{};
}

Result<> FileSpans::read(SpanNames& names) {
  const std::vector<store::ChunkPlace>& chunks = file_.chunks();
  const std::size_t stride = chunks.size() / kMostSpanSnapshots + 1;
  SpanMeter meter(file_.outline(), names);
  store::ChunkReader reader(file_);
  std::optional<Replay<SpanMeter>> replay;
  for (std::size_t index = 0; index < chunks.size(); ++index) {
    if (!meter.is_busy()) {
      if (meter.next_start() == kEndOfTime) return Ok{};
      const std::size_t wanted = chunks_for_cores_from(file_, meter.next_start()).first;
      const auto& [nearest, open] = *std::prev(before_chunk_.upper_bound(wanted));
      if (nearest > index) {
        index = nearest;
        meter.open = open;
        replay.reset();
      }
    }
    if (index % stride == 0) before_chunk_.try_emplace(index, meter.open);
    if (chunks[index].after_damage) meter.lose_marks(chunks[index].range.start);
    if (!meter.is_busy() && meter.next_start() > chunks[index].range.end) {
      replay.reset();
      TRY(skim_spans(reader, index, meter));
    } else {
      TRY(measure_spans(replay ? *replay : replay.emplace(file_, meter), index, meter));
    }
  }
  if (replay) meter.settle(kEndOfTime);
  return Ok{};
}

}  // namespace schedwhy
