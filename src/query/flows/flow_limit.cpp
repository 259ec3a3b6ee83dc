#include "query/flows/flow_limit.hpp"

namespace schedwhy {
namespace {

LimitResult check_route(const FlowReport& report, LimitKind kind, Nanos limit) {
  using enum LimitResult::Outcome;
  using Why = UndecidedReason::Kind;
  if (report.count == 0)
    return {.limit = kind, .outcome = undecided, .reason = UndecidedReason{Why::no_flow}};
  const LatencyBounds latency = kind == LimitKind::flow ? report.max : report.p99;
  const SlowFlow& slowest = report.slowest.front();
  LimitResult result{kind, passed,
                     MeasuredFlows{*report.route, report.count, latency.at_least, latency.at_most, limit},
                     slowest.flow.legs[slowest.leg].thread, latency.at_least};
  // The percentile leaves out one flow in a hundred, which may as well be one that was not timed.
  const std::int64_t spare = kind == LimitKind::flow ? 0 : report.count / 100;
  const bool is_max_within = report.max.at_most.value_or(kEndOfTime) <= limit;
  if (latency.certainly > limit) {
    result.outcome = broken;
    result.stall = slowest.stall;
    return result;
  }
  if (latency.at_most.value_or(kEndOfTime) > limit || report.untimed.unclear > spare) {
    result.reason = {Why::inexact_flows};
  } else if (report.untimed.oldest_unended > limit && (report.untimed.unended > spare || !is_max_within)) {
    result.reason = {Why::unended_flow};
  }
  if (result.reason) result.outcome = undecided;
  return result;
}

}  // namespace

LimitResult check_flows(const TraceOutline& trace, const Flows& flows, LimitKind kind, Nanos limit) {
  using enum LimitResult::Outcome;
  using Why = UndecidedReason::Kind;
  std::optional<LimitResult> worst;
  for (const FlowReport& report : flows.reports) {
    LimitResult result = check_route(report, kind, limit);
    if (!worst || std::pair(result.outcome, result.value) > std::pair(worst->outcome, worst->value))
      worst = std::move(result);
  }
  if (!worst) return {.limit = kind, .outcome = undecided, .reason = UndecidedReason{Why::no_flow}};
  const bool lacks_marks = trace.counts.lost_marks > 0 || flows.found.unfollowed_marks > 0;
  if (worst->outcome == passed && flows.reports.front().route->is_marked && lacks_marks) {
    worst->outcome = undecided;
    worst->reason = {Why::lost_flow_marks};
  }
  if (worst->outcome == passed && flows.oldest_unended_elsewhere > limit) {
    worst->outcome = undecided;
    worst->reason = {Why::unended_flow};
  }
  return *worst;
}

}  // namespace schedwhy
