#include "tui/watch/thread_rows.hpp"

#include <cmath>

#include "analysis/thread_fields.hpp"
#include "render/figures.hpp"

namespace schedwhy::tui {
namespace {

using Row = ThreadRow;
using Getter = std::function<Value(const Row&)>;

// The little that was seen of a thread would pass for the figures of an idle one.
Getter if_seen(bool seen, Getter getter) {
  return [seen, getter = std::move(getter)](const Row& row) {
    return seen && row.time.unknown < row.time.length() ? getter(row) : Unseen{};
  };
}

Getter share(Nanos StateTimes::*state) {
  return [state](const Row& row) { return Share{row.time.*state, row.time.length()}; };
}

Getter count(double Happenings::*kind) {
  return [kind](const Row& row) { return Count{std::llround(row.time.*kind)}; };
}

Value period(const Row& row) {
  if (!row.loop || row.loop->period == 0) return NotApplicable{};
  return (row.loop->inferred ? "≈" : "") + format_duration(row.loop->period);
}

}  // namespace

Columns<Row> thread_columns(const TraceOutline& trace, const Picture& picture, const std::vector<Row>& rows) {
  const Sight& sees = trace.info.sees;
  const KernelCounters& sampled = picture.sampled_counters();
  Columns<Row> columns{
      {{.heading = "THREAD", .left = true, .width = 10},
       [&trace](const Row& row) { return display_name(trace.threads[row.id]); }},
      {{.heading = "TID", .spare = 6},
       [&trace](const Row& row) { return id_or_unseen(trace.threads[row.id].tid); }},
      {{.heading = "RUNNING"}, if_seen(sees.switches || sampled.running_ns, share(&StateTimes::running))},
      // Without wake-ups, the only waits that show are those after a preemption.
      {{.heading = sees.switches && !sees.wakeups ? "PREEMPTED" : "QUEUED"},
       if_seen(sees.switches || sampled.queued_ns, share(&StateTimes::queued))},
      {{.heading = "WORST", .width = 7, .spare = 1},
       if_seen(sees.switches, [](const Row& row) { return Duration{row.time.worst_wait}; })},
      {{.heading = "SWITCH", .spare = 4},
       if_seen(sees.switches || sampled.voluntary, count(&Happenings::switches))},
      {{.heading = "MIGR", .spare = 5},
       if_seen(sees.switches || sampled.migrations, count(&Happenings::migrations))},
  };
  if (std::ranges::any_of(rows, [](const Row& row) { return row.loop.has_value(); })) {
    columns.push_back({{.heading = "PERIOD", .width = 8, .spare = 3}, period});
    columns.push_back({{.heading = "MISSED", .spare = 2}, [](const Row& row) {
                         return row.loop ? Value(Count{row.time.misses}) : NotApplicable{};
                       }});
  }
  if (std::ranges::any_of(rows, [](const Row& row) { return row.time.unknown > row.time.length() / 100; }))
    columns.push_back({{.heading = "UNKNOWN", .spare = 1}, share(&StateTimes::unknown)});
  return columns;
}

}  // namespace schedwhy::tui
