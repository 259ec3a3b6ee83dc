#include "tui/watch/thread_rows.hpp"

#include <cmath>
#include <set>

#include "event/process_names.hpp"
#include "query/summary.hpp"
#include "render/figures.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::tui {
namespace {

using Row = ThreadRow;
using Getter = std::function<Value(const Row&)>;

// A thread whose whole time is unknown gets no figures, since zeros would make it look idle.
Getter if_seen(bool seen, Getter getter) {
  return [seen, getter = std::move(getter)](const Row& row) {
    return seen && row.time.unknown < row.time.length() ? getter(row) : Unseen{};
  };
}

Getter share(Nanos SlotTimes::* state) {
  return [state](const Row& row) { return Share{row.time.*state, row.time.length()}; };
}

Getter count(double SlotCounts::* kind) {
  return [kind](const Row& row) { return Count{std::llround(row.time.*kind)}; };
}

Value period(const Row& row) {
  if (!row.loop || row.loop->period == 0) return NotApplicable{};
  return (row.loop->inferred ? "≈" : "") + format_duration(row.loop->period);
}

Value misses(const Row& row) {
  if (!row.loop) return NotApplicable{};
  if (!row.loop->more_misses) return Count{row.loop->misses};
  return row.loop->misses == 0 && row.loop->mostly_undecided ? Value(Unseen{})
                                                             : "≥" + format_count(row.loop->misses);
}

}  // namespace

Columns<Row> thread_columns(const TraceOutline& trace, const SlotTotals& slots,
                            const std::vector<Row>& rows) {
  const Sight& sees = trace.info.sees;
  const KernelCounters& sampled = slots.sampled_counters();
  constexpr int kLeastNameWidth = 10;
  // Names that differ only where they may be cut are twins too.
  std::set<std::string_view> names;
  const bool twins = std::ranges::any_of(rows, [&](const Row& row) {
    return !names.insert(known_name(trace.threads[row.id]).substr(0, kLeastNameWidth - 1)).second;
  });
  Columns<Row> columns{
      {{.heading = "THREAD", .left = true, .width = kLeastNameWidth},
       [&trace](const Row& row) { return display_name(trace.threads[row.id]); }},
      {{.heading = "TID", .spare = twins ? 0 : 6},
       [&trace](const Row& row) { return id_or_unseen(trace.threads[row.id].tid); }},
      {{.heading = "RUNNING"}, if_seen(sees.switches || sampled.running_ns, share(&SlotTimes::running))},
      // Without wake-ups, the only waits that show are those after a preemption.
      {{.heading = sees.switches && !sees.wakeups ? "PREEMPTED" : "QUEUED"},
       if_seen(sees_queued_time(sees) && (sees.switches || sampled.queued_ns), share(&SlotTimes::queued))},
      {{.heading = "WORST", .width = 7, .spare = 1},
       if_seen(sees.switches && sees_queued_time(sees),
               [](const Row& row) { return Duration{row.time.worst_wait}; })},
      {{.heading = "SWITCH", .spare = 4},
       if_seen(sees.switches || sampled.voluntary, count(&SlotCounts::switches))},
      {{.heading = "MIGR", .spare = 5},
       if_seen(sees.switches || sampled.migrations, count(&SlotCounts::migrations))},
  };
  if (std::ranges::any_of(rows, [](const Row& row) { return row.loop.has_value(); })) {
    columns.push_back({{.heading = "PERIOD", .width = 8, .spare = 3}, period});
    columns.push_back({{.heading = "MISSED", .spare = 2}, misses});
  }
  if (std::ranges::any_of(rows, [](const Row& row) { return row.time.unknown > row.time.length() / 100; }))
    columns.push_back({{.heading = "UNKNOWN", .spare = 1}, share(&SlotTimes::unknown)});
  return columns;
}

}  // namespace schedwhy::tui
