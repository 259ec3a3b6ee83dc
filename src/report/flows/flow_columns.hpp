#pragma once

#include "analysis/flows/flow.hpp"
#include "query/summary.hpp"
#include "table/table.hpp"

namespace schedwhy {

// One leg of a flow. `number` counts the flows of a listing from 1.
struct FlowLine {
  std::int64_t number;
  const Flow& flow;
  std::size_t place = 0;

  const FlowLeg& leg() const { return flow.legs[place]; }
};

// The columns of a whole flow, and of one leg. Neither has those of a thread.
Columns<FlowLine> flow_columns(const TraceOutline& trace);
Columns<FlowLine> flow_leg_columns(const TraceOutline& trace);

// `times` gives the row's StageTimes. What the source cannot tell apart is unknown.
template <class Row, class GetTimes>
Columns<Row> stage_time_columns(const Sight& sees, GetTimes times) {
  const auto part = [times](Nanos StageTimes::* time, bool is_seen) {
    return [=](const Row& row) { return is_seen ? Value(Duration{times(row).*time}) : Unseen{}; };
  };
  const bool has_queued = sees.switches && sees.wakeups;
  const bool has_waiting = sees.switches && sees_wait_states(sees);
  const auto unknown = [=](const Row& row) {
    const StageTimes all = times(row);
    return Duration{all.unknown + (has_queued ? 0 : all.in_queue + all.queued) +
                    (has_waiting ? 0 : all.waiting) + (sees.switches ? 0 : all.running)};
  };
  return {{{"in_queue_ns", "IN ITS QUEUE"}, part(&StageTimes::in_queue, has_queued)},
          {{"queued_ns", "FOR A CORE"}, part(&StageTimes::queued, has_queued)},
          {{"running_ns", "RUNNING"}, part(&StageTimes::running, sees.switches)},
          {{"waiting_ns", "WAITING"}, part(&StageTimes::waiting, has_waiting)},
          {{.key = "unknown_ns", .heading = "UNKNOWN", .only_if_used = true}, unknown}};
}

}  // namespace schedwhy
