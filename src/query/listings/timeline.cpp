#include "query/listings/timeline.hpp"

#include "query/listings/row_observer.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

class TimelineObserver : public RowObserver<TimelineRow> {
 public:
  TimelineObserver(const TraceOutline& trace, const Selection& selection, const TimelineQuestion& question,
                   const std::function<bool(const TimelineRow&)>& take)
      : RowObserver(take),
        trace_start_(trace.range.start),
        selection_(selection),
        all_states_(question.all_states) {
    if (question.with_marks) marks_.emplace(selection);
  }

  void on_event(const Event& event, const Batch& batch) {
    if (!marks_) return;
    if (const auto mark = marks_->select(event, batch)) hand_over({.thread = event.thread, .mark = &*mark});
  }

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (!selection_.has_thread(id) || (!all_states_ && was.state != State::running)) return;
    TimelineRow row{id, &was, selection_.window.clip(was.since, end)};
    if (row.range.length() <= 0 || !selection_.has_cpu(was.cpu)) return;
    if (was.released != 0 && was.released >= trace_start_) row.release = was.released;
    if (cause != nullptr && cause->kind == EventKind::context_switch && row.range.end == end)
      row.ending = cause->reason();
    const bool after_preemption = was.detail == Detail::preempted ||
                                  (was.detail == Detail::throttled && was.waker.kind == WakerKind::unknown);
    // A wait whose start was not seen has a waker, but an unknown one.
    if (is_runnable(was.state) && !after_preemption) row.waker = was.waker;
    hand_over(row);
  }

 private:
  Nanos trace_start_;
  const Selection& selection_;
  bool all_states_;
  std::optional<MarkFilter> marks_;
};

}  // namespace

Result<> for_each_timeline_row(const store::TraceFile& file, const Selection& selection,
                               const TimelineQuestion& question,
                               const std::function<bool(const TimelineRow&)>& take) {
  TimelineObserver observer(file.outline(), selection, question, take);
  return replay(file, chunks_from(file, selection.window.start), observer);
}

}  // namespace schedwhy
