#include "export/tables.hpp"

#include "event/names.hpp"
#include "query/each_job.hpp"
#include "query/summary.hpp"
#include "render/csv.hpp"
#include "replay/replay.hpp"
#include "report/job_columns.hpp"
#include "report/listings/mark_listing.hpp"
#include "report/summary_columns.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::exports {
namespace {

template <class Row>
Columns<Row> host_column(const Request& request) {
  return {{{"host"}, [&request](const Row&) { return text_or_unseen(request.trace().info.host); }}};
}

template <class Row, class GetId>
Columns<Row> whose(const Request& request, GetId id) {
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
  Threads(const Request& request, const Wanted& /*wanted*/, TableSink& sink)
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
  Replayed(const Request& request, Wanted wanted, TableSink& sink)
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
  // An interval is known only when it ends.
  bool is_past_the_end() const {
    const Nanos end = std::min(wanted_.times.end, window_.end);
    const std::vector<ThreadState>& threads = pass_.tracker().threads;
    for (ThreadId id = kFirstThread; Rows::kHasLengths && pass_.reached() > end && id < threads.size();
         ++id) {
      if (wanted_.threads[id] != 0 && threads[id].alive() && threads[id].since <= end) return false;
    }
    return pass_.reached() > end;
  }

  Wanted wanted_;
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
  RowsOf(const Request& request, const Wanted& wanted, Columns<Row> columns, TableSink& sink)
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
  const Wanted& wanted_;
  Table<Row> table_;
};

struct Interval {
  ThreadId id;
  const ThreadState& was;
  TimeRange range;
};

class Intervals : public RowsOf<Interval> {
 public:
  static constexpr bool kHasLengths = true;

  Intervals(const Request& request, const Wanted& wanted, TableSink& sink)
      : RowsOf(request, wanted, columns(request), sink) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    const TimeRange range = request_.selection.window.clip(was.since, end);
    if (range.length() > 0 && wants(id, was.cpu, range) && request_.trace().info.sees.switches)
      table_.add({id, was, range});
  }

 private:
  using Row = Interval;
  static Columns<Row> columns(const Request& request) {
    const auto waker = [](const Row& row) {
      const bool was_woken = row.was.state == State::queued && row.was.waker.kind != WakerKind::unknown;
      return was_woken ? std::optional(row.was.waker) : std::nullopt;
    };
    const Columns<Row> own{
        {{"state"}, [](const Row& row) { return std::string(name_of(row.was.state)); }},
        {{"detail"},
         [](const Row& row) {
           return text_or_none(row.was.state == State::running ? "" : name_of(row.was.detail));
         }},
        {{"cpu"},
         [](const Row& row) {
           return is_runnable(row.was.state) ? Value(Id{row.was.cpu}) : NotApplicable{};
         }},
        {{"start_ns"}, [](const Row& row) { return Instant{row.range.start}; }},
        {{"end_ns"}, [](const Row& row) { return Instant{row.range.end}; }},
        {{"duration_ns"}, [](const Row& row) { return Duration{row.range.length()}; }},
    };
    return whose<Row>(request, [](const Row& row) { return row.id; }) + own +
           waker_columns<Row>(request.trace().threads, waker);
  }
};

Columns<Event> whose_and_when(const Request& request) {
  return whose<Event>(request, [](const Event& event) { return event.thread; }) +
         Columns<Event>{{{"time_ns"}, [](const Event& event) { return Instant{event.time}; }},
                        {{"cpu"}, [](const Event& event) {
                           return event.kind == EventKind::sample && as_sample(event).core_unseen
                                      ? Value(Unseen{})
                                      : Id{event.cpu};
                         }}};
}

class Wakeups : public RowsOf<Event> {
 public:
  Wakeups(const Request& request, const Wanted& wanted, TableSink& sink)
      : RowsOf(request, wanted,
               whose_and_when(request) +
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
  static constexpr bool kLooksBack = true;  // for the start of a span

  Markers(const Request& request, const Wanted& wanted, TableSink& sink)
      : RowsOf(request, wanted, columns(request), sink), picker_(request.selection) {}

  void on_event(const Event& event, const Batch& batch) {
    if (const std::optional<ShownMark> mark = picker_.pick(event, batch); mark && wants(event))
      table_.add(*mark);
  }

 private:
  using Row = ShownMark;
  static Columns<Row> columns(const Request& request) {
    Columns<Row> columns;
    for (const Column<Event>& column : whose_and_when(request))
      columns.push_back({column.spec, [value = column.value](const Row& row) { return value(row.event); }});
    return columns + mark_columns<Row>([](const Row& row) { return &row; }) +
           Columns<Row>{{{"span_ns"}, [](const Row& row) { return or_unseen<Duration>(row.span); }}};
  }

  MarkPicker picker_;
};

class Samples : public RowsOf<Event> {
 public:
  Samples(const Request& request, const Wanted& wanted, TableSink& sink)
      : RowsOf(request, wanted, whose_and_when(request) + columns(this), sink),
        functions_(request.trace().stacks ? *request.trace().stacks : no_stacks_, request.functions) {}

  void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind != EventKind::sample || !wants(event)) return;
    calls_.clear();
    functions_.append_calls(as_sample(event).stack, Doing::on_core, calls_);
    table_.add(event);
  }

 private:
  static Columns<Event> columns(const Samples* self) {
    const auto leaves = [](const Event& event) { return as_sample(event).leaves_core; };
    const auto innermost = [self](std::string Function::*part) {
      return [=](const Event&) {
        return text_or_unseen(self->calls_.empty() ? ""
                                                   : self->functions_[self->calls_.back().function].*part);
      };
    };
    return {
        {{"kind"}, [=](const Event& event) { return std::string(leaves(event) ? "leaving" : "running"); }},
        {{"weight"},
         [=](const Event& event) {
           return leaves(event) ? Value(NotApplicable{}) : Count{as_sample(event).weight};
         }},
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
  Jobs(const Request& request, const Wanted& /*wanted*/, TableSink& sink)
      : request_(request),
        table_(whose<NumberedJob>(request, [this](const NumberedJob&) { return loop_->thread; }) +
                   Columns<NumberedJob>{
                       {{"boundaries"},
                        [this](const NumberedJob&) { return std::string(name_of(loop_->boundaries)); }}} +
                   job_columns(request.trace()),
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

template <class Source>
std::unique_ptr<RowSource> open(const Request& request, Wanted wanted, TableSink& sink) {
  return std::make_unique<Source>(request, std::move(wanted), sink);
}

}  // namespace

std::span<const TableKind> table_kinds() {
  static constexpr TableKind kTables[] = {
      {"threads", false, open<Threads>},          {"intervals", true, open<Replayed<Intervals>>},
      {"wakeups", true, open<Replayed<Wakeups>>}, {"jobs", false, open<Jobs>},
      {"markers", true, open<Replayed<Markers>>}, {"samples", true, open<Replayed<Samples>>},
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
