#include "export/tables.hpp"

#include "event/names.hpp"
#include "query/each_job.hpp"
#include "query/flows/each_flow.hpp"
#include "query/marks.hpp"
#include "query/queue_waits.hpp"
#include "query/summary.hpp"
#include "render/csv.hpp"
#include "replay/replay.hpp"
#include "report/findings.hpp"
#include "report/flows/flow_columns.hpp"
#include "report/job_columns.hpp"
#include "report/listings/mark_fields.hpp"
#include "report/summary_columns.hpp"
#include "report/thread_fields.hpp"
#include "report/waits/waits.hpp"

namespace schedwhy::exports {
namespace {

template <class Row>
Columns<Row> host_column(const Request& request) {
  return {{{"host"}, [&request](const Row&) { return text_or_unseen(request.trace().info.host); }}};
}

template <class Row, class GetId>
Columns<Row> thread_key_columns(const Request& request, GetId id) {
  const auto thread = [&request, id](const Row& row) {
    return is_thread(id(row)) ? &request.trace().threads[id(row)] : nullptr;
  };
  return host_column<Row>(request) +
         Columns<Row>{
             {{"thread_id"},
              [id](const Row& row) { return is_thread(id(row)) ? Value(Id{id(row)}) : NotApplicable{}; }}} +
         identity_columns<Row>("pid", "tid", "name", thread);
}

class Threads final : public RowSource {
 public:
  Threads(const Request& request, const RowFilter& /*wanted*/, TableSink& sink)
      : request_(request),
        summary_(request.trace(), request.selection, start_tally(request.trace(), request.selection)),
        table_(host_column<SummaryRow>(request) + thread_columns(summary_), sink) {}

  Result<bool> more() override {
    summary_ = TRY(summarize(request_.file, request_.selection));
    for (const SummaryRow& row : summary_.threads) table_.add(row);
    return false;
  }

 private:
  const Request& request_;
  Summary summary_;  // empty at first, for the columns to refer to
  Table<SummaryRow> table_;
};

// `Rows` is an observer with a Table.
template <class Rows>
class Replayed final : public RowSource {
 public:
  Replayed(const Request& request, RowFilter wanted, TableSink& sink)
      : wanted_(std::move(wanted)),
        window_(request.selection.window),
        rows_(request, wanted_, sink),
        pass_(request.file, rows_),
        span_(chunks_from(request.file,
                          Rows::kLooksBack ? window_.start : window_.clamp(wanted_.times.start - 1))) {}

  Result<bool> more() override {
    if (!in_chunk_ && span_.first == span_.end) {
      pass_.finish();
      return false;
    }
    if (!in_chunk_) (void)TRY(pass_.enter(span_.first++));
    in_chunk_ = TRY(pass_.step());
    return in_chunk_ || !is_past_the_end();
  }

 private:
  // An interval or a wait is reported only when it ends. So the replay goes on while one that began in the
  // wanted time is still open.
  bool is_past_the_end() const {
    const Nanos end = std::min(wanted_.times.end, window_.end);
    const std::vector<ThreadState>& threads = pass_.tracker().threads;
    for (ThreadId id = kFirstThread; Rows::kHasLengths && pass_.reached() > end && id < threads.size();
         ++id) {
      const ThreadState& thread = threads[id];
      const Nanos since = thread.state == State::queued ? thread.wait_start() : thread.since;
      if (wanted_.threads[id] != 0 && thread.alive() && since <= end) return false;
    }
    return pass_.reached() > end;
  }

  RowFilter wanted_;
  TimeRange window_;
  Rows rows_;
  Replay<Rows> pass_;
  ChunkSpan span_;
  bool in_chunk_ = false;
};

template <class Row>
class RowsOf : public Observer {
 public:
  static constexpr bool kHasLengths = false;
  static constexpr bool kLooksBack = false;

 protected:
  RowsOf(const Request& request, const RowFilter& wanted, Columns<Row> columns, TableSink& sink)
      : request_(request), wanted_(wanted), table_(std::move(columns), sink) {}

  bool wants(ThreadId id, CpuId cpu, TimeRange range) const {
    return (is_thread(id) ? wanted_.threads[id] != 0 : request_.selection.every_thread) &&
           request_.selection.has_cpu(cpu) && range.start <= wanted_.times.end &&
           range.end >= wanted_.times.start;
  }
  bool wants(const Event& event) const {
    return wants(event.thread, event.cpu, {event.time, event.time}) &&
           request_.selection.window.contains(event.time);
  }

  const Request& request_;
  const RowFilter& wanted_;
  Table<Row> table_;
};

struct Interval {
  ThreadId id;
  const ThreadState& was;
  TimeRange range;
};

Columns<Interval> time_and_waker_columns(const Request& request) {
  const auto waker = [](const Interval& row) {
    const bool was_woken = row.was.state == State::queued && row.was.waker.kind != WakerKind::unknown;
    return was_woken ? std::optional(row.was.waker) : std::nullopt;
  };
  const Columns<Interval> times{
      {{"cpu"},
       [](const Interval& row) {
         return is_runnable(row.was.state) ? Value(Id{row.was.cpu}) : NotApplicable{};
       }},
      {{"start_ns"}, [](const Interval& row) { return Instant{row.range.start}; }},
      {{"end_ns"}, [](const Interval& row) { return Instant{row.range.end}; }},
      {{"duration_ns"}, [](const Interval& row) { return Duration{row.range.length()}; }},
  };
  return times + waker_columns<Interval>(request.trace().threads, waker);
}

class Intervals : public RowsOf<Interval> {
 public:
  static constexpr bool kHasLengths = true;

  Intervals(const Request& request, const RowFilter& wanted, TableSink& sink)
      : RowsOf(request, wanted, columns(request), sink) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    const TimeRange range = request_.selection.window.clip(was.since, end);
    if (range.length() > 0 && wants(id, was.cpu, range) && request_.trace().info.sees.switches)
      table_.add({id, was, range});
  }

 private:
  using Row = Interval;
  static Columns<Row> columns(const Request& request) {
    const Columns<Row> own{
        {{"state"}, [](const Row& row) { return std::string(name_of(row.was.state)); }},
        {{"detail"},
         [](const Row& row) {
           return text_or_none(row.was.state == State::running ? "" : name_of(row.was.detail));
         }},
    };
    return thread_key_columns<Row>(request, [](const Row& row) { return row.id; }) + own +
           time_and_waker_columns(request);
  }
};

// Whole waits for a core, as the summary counts them. In `intervals`, throttling splits one into several
// rows.
class QueueWaits : public RowsOf<Interval> {
 public:
  static constexpr bool kHasLengths = true;

  QueueWaits(const Request& request, const RowFilter& wanted, TableSink& sink)
      : RowsOf(request, wanted,
               thread_key_columns<Interval>(request, [](const Interval& row) { return row.id; }) +
                   time_and_waker_columns(request),
               sink) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    const TimeRange wait = finished_queue_wait(was, end, cause, request_.selection.window);
    if (wait.length() > 0 && wants(id, was.cpu, wait) && request_.trace().info.sees.switches)
      table_.add({id, was, wait});
  }
};

Columns<Event> event_columns(const Request& request) {
  return thread_key_columns<Event>(request, [](const Event& event) { return event.thread; }) +
         Columns<Event>{{{"time_ns"}, [](const Event& event) { return Instant{event.time}; }},
                        {{"cpu"}, [](const Event& event) {
                           return event.kind == EventKind::sample && as_sample(event).core_unseen
                                      ? Value(Unseen{})
                                      : Id{event.cpu};
                         }}};
}

class Wakeups : public RowsOf<Event> {
 public:
  Wakeups(const Request& request, const RowFilter& wanted, TableSink& sink)
      : RowsOf(request, wanted,
               event_columns(request) +
                   waker_columns<Event>(request.trace().threads,
                                        [](const Event& event) { return std::optional(event.waker()); }),
               sink) {}

  void on_event(const Event& event, const Batch& /*batch*/) {
    if ((event.kind == EventKind::waking || event.kind == EventKind::wake_new) && wants(event))
      table_.add(event);
  }
};

class Markers : public RowsOf<ShownMark> {
 public:
  static constexpr bool kLooksBack = true;  // a span may have begun before the wanted time

  Markers(const Request& request, const RowFilter& wanted, TableSink& sink)
      : RowsOf(request, wanted, columns(request), sink), mark_filter_(request.selection) {}

  void on_event(const Event& event, const Batch& batch) {
    if (const std::optional<ShownMark> mark = mark_filter_.select(event, batch); mark && wants(event))
      table_.add(*mark);
  }

 private:
  using Row = ShownMark;
  static Columns<Row> columns(const Request& request) {
    Columns<Row> columns;
    for (const Column<Event>& column : event_columns(request))
      columns.push_back({column.spec, [value = column.value](const Row& row) { return value(row.event); }});
    return columns + mark_columns<Row>([](const Row& row) { return &row; }) +
           Columns<Row>{{{"span_ns"}, [](const Row& row) { return or_unseen<Duration>(row.span); }}};
  }

  MarkFilter mark_filter_;
};

class Samples : public RowsOf<Event> {
 public:
  Samples(const Request& request, const RowFilter& wanted, TableSink& sink)
      : RowsOf(request, wanted, event_columns(request) + columns(this), sink),
        functions_(request.trace().stacks ? *request.trace().stacks : no_stacks_, request.functions) {}

  void on_event(const Event& event, const Batch& /*batch*/) {
    const std::optional<StackId> stack = stack_of(event);
    if (!stack || !wants(event)) return;
    calls_.clear();
    functions_.append_calls(*stack, ProfileState::on_core, calls_);
    table_.add(event);
  }

 private:
  // Beside regular samples, those of long runs would count the same time twice.
  std::optional<StackId> stack_of(const Event& event) const {
    using enum EventKind;
    if (event.kind == sample) return as_sample(event).stack;
    const bool counts = event.kind == context_switch ||
                        (event.kind == wait_site && !as_wait_site(event).inferred) ||
                        (event.kind == run_sample && request_.trace().info.sampling.event.empty());
    const StackId stack = counts ? request_.trace().site(event.site()).stack : kNoStack;
    return stack != kNoStack ? std::optional(stack) : std::nullopt;
  }

  static std::string kind_of(const Event& event) {
    if (event.kind == EventKind::sample) return as_sample(event).leaves_core ? "leaving" : "running";
    return event.kind == EventKind::run_sample ? "long_run" : "waiting";
  }

  static Value weight_of(const Event& event) {
    if (event.kind == EventKind::run_sample) return Count{as_run_sample(event).covered};
    const bool runs = event.kind == EventKind::sample && !as_sample(event).leaves_core;
    return runs ? Value(Count{as_sample(event).weight}) : NotApplicable{};
  }

  static Columns<Event> columns(const Samples* self) {
    const auto innermost = [self](std::string Function::* part) {
      return [=](const Event&) {
        return text_or_unseen(self->calls_.empty() ? ""
                                                   : self->functions_[self->calls_.back().function].*part);
      };
    };
    return {
        {{"kind"}, kind_of},
        {{"weight"}, weight_of},
        {{"function"}, innermost(&Function::name)},
        {{"module"}, innermost(&Function::module)},
        {{"stack"},
         [self](const Event&) {
           std::string stack;
           for (const Functions::Call call : self->calls_)
             stack.append(stack.empty() ? "" : ";").append(self->functions_[call.function].name);
           return text_or_unseen(stack);
         }},
    };
  }

  StackTable no_stacks_;
  Functions functions_;
  std::vector<Functions::Call> calls_;
};

class Jobs final : public RowSource {
 public:
  Jobs(const Request& request, const RowFilter& /*wanted*/, TableSink& sink)
      : request_(request),
        table_(
            thread_key_columns<NumberedJob>(request, [this](const NumberedJob&) { return loop_->thread; }) +
                Columns<NumberedJob>{
                    {{"boundaries"},
                     [this](const NumberedJob&) { return std::string(name_of(loop_->boundaries)); }}} +
                job_columns(request.trace()) +
                Columns<NumberedJob>{
                    {{"loop"}, [this](const NumberedJob&) { return text_or_none(loop_->name); }}},
            sink) {}

  Result<bool> more() override {
    if (!request_.trace().info.sees.switches && request_.trace().counts.marks == 0) return false;
    TRY(for_each_job(request_.file, request_.selection, request_.profile.jobs,
                     [this](const Loop& loop, const NumberedJob& job) {
                       loop_ = &loop;
                       table_.add(job);
                     }));
    return false;
  }

 private:
  const Request& request_;
  const Loop* loop_ = nullptr;
  Table<NumberedJob> table_;
};

// The findings of `summary`, with `by` and `object` spread over several columns.
class Findings final : public RowSource {
 public:
  Findings(const Request& request, const RowFilter& /*wanted*/, TableSink& sink)
      : request_(request), table_(columns(), sink) {}

  Result<bool> more() override {
    for (const Finding& finding : TRY(request_.findings())) {
      ++rank_;
      table_.add(finding);
    }
    return false;
  }

 private:
  Columns<Finding> columns() const {
    const TraceOutline& trace = request_.trace();
    Columns<Finding> columns =
        thread_key_columns<Finding>(request_, [](const Finding& row) { return row.thread.value_or(kIdle); });
    columns.push_back({{"rank"}, [this](const Finding&) { return Id{rank_}; }});
    // Every table has its thread's columns first, so those are not added again.
    for (const Column<Finding>& column : finding_columns(trace)) {
      const auto has_same_key = [&](const Column<Finding>& other) {
        return other.spec.key == column.spec.key;
      };
      if (std::ranges::none_of(columns, has_same_key)) columns.push_back(column);
    }
    columns.push_back({{"by_thread_id"}, [](const Finding& row) { return or_unseen<Id>(row.by); }});
    const auto by = [&trace](const Finding& row) { return row.by ? &trace.threads[*row.by] : nullptr; };
    return columns + identity_columns<Finding>("by_pid", "by_tid", "by_name", by) +
           Columns<Finding>{
               {{"object_kind"}, [](const Finding& row) { return text_or_unseen(name_of(row.object.kind)); }},
               {{"object_name"}, [](const Finding& row) { return text_or_unseen(row.object.name); }}};
  }

  const Request& request_;
  std::int64_t rank_ = 0;
  Table<Finding> table_;
};

// The victims of each finding, worst first. `rank` is that of the finding.
class Victims final : public RowSource {
 public:
  Victims(const Request& request, const RowFilter& /*wanted*/, TableSink& sink)
      : request_(request),
        table_(
            thread_key_columns<Victim>(request, [](const Victim& row) { return row.thread; }) +
                Columns<Victim>{{{"rank"}, [this](const Victim&) { return Id{rank_}; }},
                                {{"duration_ns"}, [](const Victim& row) { return Duration{row.duration}; }},
                                {{"title"},
                                 [&request](const Victim& row) {
                                   return text_or_none(request.trace().threads[row.thread].title);
                                 }}},
            sink) {}

  Result<bool> more() override {
    for (const Finding& finding : TRY(request_.findings())) {
      ++rank_;
      for (const Victim& victim : finding.victims) table_.add(victim);
    }
    return false;
  }

 private:
  const Request& request_;
  std::int64_t rank_ = 0;
  Table<Victim> table_;
};

// The rows of `waits`, each divided among the threads that waited.
class Waiters final : public RowSource {
 public:
  Waiters(const Request& request, const RowFilter& /*wanted*/, TableSink& sink)
      : request_(request),
        table_(thread_key_columns<WaiterLine>(request,
                                              [](const WaiterLine& line) { return line.waiter.thread; }) +
                   waiter_line_columns(request.trace()),
               sink) {}

  Result<bool> more() override {
    if (!request_.trace().info.sees.switches) return false;
    const Waits waits = TRY(find_waits(request_.file, request_.selection));
    std::int64_t rank = 0;
    for (const WaitRow& row : waits.rows) {
      ++rank;
      for (const WaitRow::Waiter& waiter : row.threads) table_.add({rank, row, waiter});
    }
    return false;
  }

 private:
  const Request& request_;
  Table<WaiterLine> table_;
};

// Who ended the waits of each row of `waits`. `rank` is that of the row.
class WaitEnders final : public RowSource {
 public:
  WaitEnders(const Request& request, const RowFilter& /*wanted*/, TableSink& sink)
      : request_(request), table_(columns(), sink) {}

  Result<bool> more() override {
    if (!request_.trace().info.sees.switches) return false;
    const Waits waits = TRY(find_waits(request_.file, request_.selection));
    for (const WaitRow& row : waits.rows) {
      ++rank_;
      for (const Row& ender : row.by) table_.add(ender);
    }
    return false;
  }

 private:
  using Row = WaitRow::Ender;
  Columns<Row> columns() const {
    const auto thread = [](const Row& row) {
      return row.ender.waker.kind == WakerKind::task ? row.ender.waker.id : kIdle;
    };
    return thread_key_columns<Row>(request_, thread) +
           Columns<Row>{{{"rank"}, [this](const Row&) { return Id{rank_}; }},
                        {{"kind"}, [](const Row& row) { return name_of(row.ender); }},
                        {{"number"}, [](const Row& row) { return waker_number(row.ender.waker); }},
                        {{"count"}, [](const Row& row) { return Count{row.sum.count}; }},
                        {{"duration_ns"}, [](const Row& row) { return Duration{row.sum.duration}; }}};
  }

  const Request& request_;
  std::int64_t rank_ = 0;
  Table<Row> table_;
};

// A row for each flow, with the thread in which it began, or for each of its legs.
template <bool HasLegs>
class FlowRows final : public RowSource {
 public:
  FlowRows(const Request& request, const RowFilter& /*wanted*/, TableSink& sink)
      : request_(request),
        table_(thread_key_columns<FlowLine>(request, [](const FlowLine& line) { return line.leg().thread; }) +
                   (HasLegs ? flow_leg_columns(request.trace()) : flow_columns(request.trace())),
               sink) {}

  Result<bool> more() override {
    std::int64_t number = 0;
    (void)TRY(for_each_flow(request_.file, request_.selection, {}, [&](const Flow& flow) {
      ++number;
      for (std::size_t leg = 0; leg < (HasLegs ? flow.legs.size() : 1); ++leg)
        table_.add({number, flow, leg});
    }));
    return false;
  }

 private:
  const Request& request_;
  Table<FlowLine> table_;
};

template <class Source>
std::unique_ptr<RowSource> open(const Request& request, RowFilter wanted, TableSink& sink) {
  return std::make_unique<Source>(request, std::move(wanted), sink);
}

}  // namespace

std::span<const TableKind> table_kinds() {
  static constexpr TableKind kTables[] = {
      {"threads", false, open<Threads>},
      {"intervals", true, open<Replayed<Intervals>>},
      {"wakeups", true, open<Replayed<Wakeups>>},
      {"jobs", false, open<Jobs>},
      {"markers", true, open<Replayed<Markers>>},
      {"samples", true, open<Replayed<Samples>>},
      {"queue_waits", true, open<Replayed<QueueWaits>>},
      {.name = "findings", .is_long = false, .open = open<Findings>, .always_has_times = false},
      {"victims", false, open<Victims>},
      {"waits", false, open<Waiters>},
      {"waits_by", false, open<WaitEnders>},
      {"flows", false, open<FlowRows<false>>},
      {"flow_stages", false, open<FlowRows<true>>},
  };
  return kTables;
}

std::vector<std::string_view> columns_of(const TableKind& table) {
  struct Names final : TableSink {
    void begin(std::vector<ColumnSpec> given) override {
      for (const ColumnSpec& spec : given) keys.push_back(spec.key);
    }
    void row(std::span<const Value> /*values*/) override {}
    std::vector<std::string_view> keys;
  } names;
  const store::TraceFile no_trace;
  const Selection nothing;
  table.open({no_trace, nothing}, {}, names);
  return names.keys;
}

Result<> write_whole_table(const TableKind& table, const Request& request, TableSink& sink,
                           const std::function<bool()>& has_failed) {
  const std::unique_ptr<RowSource> source = table.open(request, {.threads = request.selection.threads}, sink);
  for (bool more = true; more && !has_failed();) more = TRY(source->more());
  sink.end();
  return Ok{};
}

Result<> write_csv(const Request& request, Output& out) {
  CsvTable csv(out);
  return write_whole_table(*std::ranges::find(table_kinds(), request.table, &TableKind::name), request, csv,
                           [&out] { return out.failed(); });
}

}  // namespace schedwhy::exports
