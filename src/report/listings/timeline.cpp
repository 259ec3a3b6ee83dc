#include "report/listings/timeline.hpp"

#include "event/names.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

// A wait after a preemption has no waker. One whose start was not seen has an unknown one.
std::optional<Waker> waker_of_run(const TimelineRow& row) {
  const ThreadState& was = *row.was;
  const bool after_preemption = was.detail == Detail::preempted ||
                                (was.detail == Detail::throttled && was.waker.kind == WakerKind::unknown);
  if (!is_runnable(was.state) || after_preemption) return std::nullopt;
  return was.waker;
}

Columns<TimelineRow> who(const TraceOutline& trace) {
  const auto thread = [&trace](const TimelineRow& row) { return &trace.threads[row.id]; };
  return Columns<TimelineRow>{
             {{.heading = "THREAD", .left = true, .width = 15},
              [thread](const TimelineRow& row) {
                return row.id == kIdle ? "idle" : display_name(*thread(row));
              }},
             {{.heading = "TID", .width = 7, .spare = 1},
              [thread](const TimelineRow& row) { return id_or_unseen(thread(row)->tid); }},
         } +
         identity_columns<TimelineRow>("pid", "tid", "name", thread);
}

Columns<TimelineRow> woken_by(const TraceOutline& trace) {
  return waker_columns<TimelineRow>(trace.threads, waker_of_run) +
         Columns<TimelineRow>{
             {{.heading = "WOKEN BY", .left = true, .width = 12}, [&trace](const TimelineRow& row) {
                const auto waker = waker_of_run(row);
                return waker ? Value(label(trace.threads, *waker)) : NotApplicable{};
              }}};
}

Columns<TimelineRow> run_columns(const TraceOutline& trace) {
  // The release belongs to the run, so it is given even when it lies before the window.
  const auto released = [&trace](const TimelineRow& row) {
    return row.was->released >= trace.range.start && row.was->released != 0;
  };
  const Columns<TimelineRow> run{
      {{.key = "cpu", .heading = "CORE"}, [](const TimelineRow& row) { return Id{row.was->cpu}; }},
      {{.key = "release_ns", .heading = "RELEASE", .width = 10, .spare = 3},
       [released](const TimelineRow& row) {
         return released(row) ? Value(Instant{row.was->released}) : Unseen{};
       }},
      {{.key = "start_ns", .heading = "START", .width = 10},
       [](const TimelineRow& row) { return Instant{row.range.start}; }},
      {{.key = "end_ns", .heading = "END", .width = 10, .spare = 4},
       [](const TimelineRow& row) { return Instant{row.range.end}; }},
      {{.key = "queued_ns", .heading = "QUEUED", .width = 7},
       [released](const TimelineRow& row) {
         return released(row) ? Value(Duration{row.was->since - row.was->released}) : Unseen{};
       }},
      {{.key = "running_ns", .heading = "RAN", .width = 7},
       [](const TimelineRow& row) { return Duration{row.range.length()}; }},
      {{"queue_reason"}, [](const TimelineRow& row) { return text_or_unseen(name_of(row.was->detail)); }},
      {{.key = "end_reason", .heading = "THEN", .left = true, .width = 9},
       [](const TimelineRow& row) { return text_or_unseen(row.ending ? name_of(*row.ending) : ""); }},
  };
  return who(trace) + run + woken_by(trace);
}

Columns<TimelineRow> state_columns(const TraceOutline& trace) {
  const Columns<TimelineRow> interval{
      {{.key = "cpu", .heading = "CORE", .spare = 2},
       [](const TimelineRow& row) {
         return is_runnable(row.was->state) ? Value(Id{row.was->cpu}) : NotApplicable{};
       }},
      {{.key = "start_ns", .heading = "START", .width = 10},
       [](const TimelineRow& row) { return Instant{row.range.start}; }},
      {{.key = "end_ns", .heading = "END", .width = 10, .spare = 4},
       [](const TimelineRow& row) { return Instant{row.range.end}; }},
      {{.key = "duration_ns", .heading = "LENGTH", .width = 7},
       [](const TimelineRow& row) { return Duration{row.range.length()}; }},
      {{.key = "state", .heading = "STATE", .left = true, .width = 8},
       [](const TimelineRow& row) { return std::string(name_of(row.was->state)); }},
      {{.key = "detail", .heading = "DETAIL", .left = true, .width = 11},
       [](const TimelineRow& row) {
         return text_or_none(row.was->state == State::running ? "" : name_of(row.was->detail));
       }},
  };
  return who(trace) + interval + woken_by(trace);
}

Value marker_cell(const ColumnSpec& column, const ShownMark& mark) {
  if (column.key == "cpu") return Id{mark.event.cpu};
  if (column.key == "start_ns") return Instant{mark.event.time};
  return std::string(column.key == "end_reason" || column.key == "state" ? "marker" : "");
}

// A marker's row has its thread, core and time, and its words in the last column.
Columns<TimelineRow> with_markers(Columns<TimelineRow> columns) {
  for (Column<TimelineRow>& column : columns) {
    if (column.spec.heading == "THREAD" || column.spec.heading == "TID") continue;
    const bool last = &column == &columns.back();
    if (last) column.spec.heading = "WOKEN BY / MARKER";
    column.value = [last, spec = column.spec, value = column.value](const TimelineRow& row) {
      if (row.mark == nullptr) return value(row);
      return last ? Value(row.mark->describe()) : marker_cell(spec, *row.mark);
    };
  }
  return columns;
}

Columns<TimelineRow> columns_for(const TraceOutline& trace, Timeline::Rows rows, bool with_marks) {
  Columns<TimelineRow> columns = rows == Timeline::Rows::runs ? run_columns(trace) : state_columns(trace);
  return with_marks ? with_markers(std::move(columns)) : columns;
}

}  // namespace

Timeline::Timeline(const TraceOutline& trace, const Selection& selection, Rows rows, bool with_marks,
                   TableSink& sink, const Output& out)
    : Listing(trace, selection, columns_for(trace, rows, with_marks), sink, out), rows_(rows) {
  if (with_marks) marks_.emplace(selection);
}

void Timeline::on_event(const Event& event, const Batch& batch) {
  if (!marks_) return;
  if (const auto mark = marks_->pick(event, batch)) table_.add({event.thread, nullptr, {}, {}, &*mark});
}

void Timeline::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  if (!selection_.has_thread(id) || (rows_ == Rows::runs && was.state != State::running)) return;
  TimelineRow row{id, &was, selection_.window.clip(was.since, end), {}};
  if (row.range.length() <= 0 || !selection_.has_cpu(was.cpu)) return;
  if (cause != nullptr && cause->kind == EventKind::context_switch && row.range.end == end)
    row.ending = cause->reason();
  table_.add(row);
}

}  // namespace schedwhy
