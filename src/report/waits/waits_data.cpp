#include "query/summary.hpp"
#include "render/csv.hpp"
#include "report/stalls/place_data.hpp"
#include "report/stalls/place_text.hpp"
#include "report/thread_fields.hpp"
#include "report/title_columns.hpp"
#include "report/trace.hpp"
#include "report/waits/waits.hpp"

namespace schedwhy {
namespace {

std::string source_of_row(const WaitRow& row) {
  const std::vector<const StackFrame*> own = row.code->own_frames();
  return own.empty() || !row.has_one_stack ? "" : source_of(*own.front());
}

// From the outermost function on, as in the table `samples`.
std::string folded_stack_of(const WaitRow& row) {
  std::string text;
  if (!row.has_one_stack) return text;
  for (auto frame = row.code->stack.rbegin(); frame != row.code->stack.rend(); ++frame)
    text.append(text.empty() ? "" : ";").append(frame->function);
  return text;
}

Columns<WaitRow> wait_object_columns() {
  return {{{"object_kind"},
           [](const WaitRow& row) {
             return row.object.kind == ObjectKind::unknown ? Value(Unseen{})
                                                           : std::string(name_of(row.object.kind));
           }},
          {{"object_name"}, [](const WaitRow& row) { return text_or_unseen(row.object.name); }}};
}

Columns<WaitRow> wait_site_columns() {
  return {{{"call"}, [](const WaitRow& row) { return text_or_unseen(row.call); }},
          {{"function"}, [](const WaitRow& row) { return text_or_unseen(row.function); }},
          {{"source"}, [](const WaitRow& row) { return text_or_unseen(source_of_row(row)); }},
          {{"kernel_function"}, [](const WaitRow& row) { return text_or_unseen(row.kernel_function); }},
          {{"idle"}, [](const WaitRow& row) { return or_unseen<Flag>(row.idle); }}};
}

// `sum` gives the figures of a line, and `row` the row that it belongs to.
template <class Line, class GetRow, class GetSum>
Columns<Line> wait_sum_columns(GetRow row, GetSum sum) {
  return {{{"count"}, [=](const Line& line) { return Count{sum(line)->count}; }},
          {{"duration_ns"}, [=](const Line& line) { return Duration{sum(line)->duration}; }},
          {{"max_ns"}, [=](const Line& line) { return Duration{sum(line)->longest.length()}; }},
          {{"max_start_ns"}, [=](const Line& line) { return Instant{sum(line)->longest.start}; }},
          {{"timeouts"},
           [=](const Line& line) {
             return row(line)->knows_timeouts ? Value(Count{sum(line)->timeouts}) : Unseen{};
           }},
          {{"inferred_ns"}, [=](const Line& line) { return Duration{sum(line)->inferred}; }}};
}

Columns<WaitRow> wait_figure_columns(const Sight& sees) {
  const auto state = [is_seen = sees_wait_states(sees)](Nanos WaitRow::* time) {
    return [=](const WaitRow& row) { return is_seen ? Value(Duration{row.*time}) : Unseen{}; };
  };
  return wait_sum_columns<WaitRow>([](const WaitRow& row) { return &row; },
                                   [](const WaitRow& row) { return &row.sum; }) +
         Columns<WaitRow>{
             {{"sleeping_ns"}, state(&WaitRow::sleeping)},
             {{"blocked_ns"}, state(&WaitRow::blocked)},
             {{"sites"}, [](const WaitRow& row) { return Count{static_cast<std::int64_t>(row.sites)}; }}};
}

Columns<WaitRow> wait_peer_and_stack_columns(const TraceOutline& trace) {
  const auto peer = [&trace](const WaitRow& row) { return row.peer ? &trace.threads[*row.peer] : nullptr; };
  return identity_columns<WaitRow>("peer_pid", "peer_tid", "peer_name", peer) +
         Columns<WaitRow>{
             {{"peer_inferred"},
              [](const WaitRow& row) { return row.peer ? Value(Flag{row.peer_inferred}) : NotApplicable{}; }},
             {{"stack"}, [](const WaitRow& row) { return text_or_unseen(folded_stack_of(row)); }}};
}

Columns<WaitRow::Waiter> waiter_json_columns(const TraceOutline& trace) {
  using Row = WaitRow::Waiter;
  return titled_identity_columns<Row>([&trace](const Row& row) { return &trace.threads[row.thread]; }) +
         Columns<Row>{{{"count"}, [](const Row& row) { return Count{row.sum.count}; }},
                      {{"duration_ns"}, [](const Row& row) { return Duration{row.sum.duration}; }},
                      {{"max_ns"}, [](const Row& row) { return Duration{row.sum.longest.length()}; }}};
}

Columns<WaitRow::Ender> ender_json_columns(const TraceOutline& trace) {
  using Row = WaitRow::Ender;
  const auto task = [&trace](const Row& row) {
    return row.ender.waker.kind == WakerKind::task ? &trace.threads[row.ender.waker.id] : nullptr;
  };
  return titled_identity_columns<Row>(task) +
         Columns<Row>{{{"kind"}, [](const Row& row) { return name_of(row.ender); }},
                      {{"number"}, [](const Row& row) { return waker_number(row.ender.waker); }},
                      {{"count"}, [](const Row& row) { return Count{row.sum.count}; }},
                      {{"duration_ns"}, [](const Row& row) { return Duration{row.sum.duration}; }}};
}

void write_wait_stack_json(JsonWriter& json, const WaitRow& row) {
  const auto write = [&](std::string_view key, auto text) {
    if (row.code->stack.empty() || !row.has_one_stack) return json.field(key, Unseen{});
    json.begin_array(key);
    for (const StackFrame& frame : row.code->stack) json.field({}, text_or_unseen(text(frame)));
    json.end();
  };
  write("stack", [](const StackFrame& frame) { return frame.function; });
  write("stack_sources", [](const StackFrame& frame) { return source_of(frame); });
}

void write_wait_rows_json(JsonWriter& json, const Waits& waits) {
  const TraceOutline& trace = *waits.trace;
  const Columns<WaitRow> columns = wait_site_columns() + wait_figure_columns(trace.info.sees);
  const Columns<WaitRow::Waiter> waiter_columns = waiter_json_columns(trace);
  const Columns<WaitRow::Ender> ender_columns = ender_json_columns(trace);
  json.begin_array("waits");
  for (const WaitRow& row : waits.rows) {
    json.begin_object();
    write_object_json(json, row.object, row.peer ? &trace.threads[*row.peer] : nullptr);
    json.field("peer_inferred", row.peer ? Value(Flag{row.peer_inferred}) : NotApplicable{});
    json.fields(columns, row);
    write_wait_stack_json(json, row);
    write_table(waiter_columns, row.threads, JsonArray(json, "threads"));
    if (row.by.empty() && !trace.info.sees.wakeups) {
      json.field("by", Unseen{});
    } else {
      write_table(ender_columns, row.by, JsonArray(json, "by"));
    }
    json.end();
  }
  json.end();
}

}  // namespace

std::string name_of(const WaitEnder& ender) {
  return std::string(ender.is_holder ? "holder" : name_of(ender.waker.kind));
}

Columns<WaiterLine> waiter_line_columns(const TraceOutline& trace) {
  const auto of_row = [](const Columns<WaitRow>& given) {
    Columns<WaiterLine> columns;
    for (const Column<WaitRow>& column : given)
      columns.push_back(
          {column.spec, [value = column.value](const WaiterLine& line) { return value(line.row); }});
    return columns;
  };
  return Columns<WaiterLine>{{{"rank"}, [](const WaiterLine& line) { return Id{line.rank}; }}} +
         of_row(wait_object_columns() + wait_site_columns()) +
         wait_sum_columns<WaiterLine>([](const WaiterLine& line) { return &line.row; },
                                      [](const WaiterLine& line) { return &line.waiter.sum; }) +
         of_row(wait_peer_and_stack_columns(trace));
}

void write_waits_json(Output& out, const Waits& waits) {
  const TraceOutline& trace = *waits.trace;
  JsonWriter json(out);
  json.begin_object();
  write_trace_json(json, trace, waits.window);
  Columns<WaitRow> kind_columns =
      wait_object_columns() + wait_site_columns() + wait_figure_columns(trace.info.sees);
  std::erase_if(kind_columns, [](const Column<WaitRow>& column) {
    const std::string_view key = column.spec.key;
    return key == "object_name" || key == "source" || key.ends_with("function");
  });
  write_table(std::move(kind_columns), waits.kinds, JsonArray(json, "kinds"));
  write_wait_rows_json(json, waits);
  json.field("without_site_ns", Duration{waits.without_site});
  json.field("without_stack_ns", Duration{waits.without_stack});
  json.field("unknown_ns", Duration{waits.unknown});
  json.field("dropped_stacks", trace.info.sees.sites ? Value(Count{trace.counts.dropped_stacks}) : Unseen{});
  json.end();
}

void write_waits_csv(Output& out, const Waits& waits) {
  const TraceOutline& trace = *waits.trace;
  const auto waiter = [&trace](const WaitRow& row) { return &trace.threads[row.threads.front().thread]; };
  const auto ender = [&trace](const WaitRow& row) {
    const bool is_task = !row.by.empty() && row.by.front().ender.waker.kind == WakerKind::task;
    return is_task ? &trace.threads[row.by.front().ender.waker.id] : nullptr;
  };
  const Column<WaitRow> threads{
      {"threads"}, [](const WaitRow& row) { return Count{static_cast<std::int64_t>(row.threads.size())}; }};
  const Column<WaitRow> ender_kind{{"by_kind"}, [](const WaitRow& row) {
                                     return text_or_unseen(row.by.empty() ? "" : name_of(row.by[0].ender));
                                   }};
  write_table(wait_object_columns() + wait_site_columns() + wait_figure_columns(trace.info.sees) +
                  Columns<WaitRow>{threads} + identity_columns<WaitRow>("pid", "tid", "name", waiter) +
                  Columns<WaitRow>{ender_kind} +
                  identity_columns<WaitRow>("by_pid", "by_tid", "by_name", ender) +
                  wait_peer_and_stack_columns(trace),
              waits.rows, CsvTable(out));
}

}  // namespace schedwhy
