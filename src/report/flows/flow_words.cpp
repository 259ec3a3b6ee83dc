#include "report/flows/flow_words.hpp"

#include <fmt/format.h>

#include "base/quantities.hpp"
#include "event/names.hpp"
#include "report/mention.hpp"
#include "report/recording_advice.hpp"
#include "report/stalls/chief_text.hpp"
#include "report/stalls/place_text.hpp"

namespace schedwhy {
namespace {

// What the thread did, as words that follow "it".
std::string activity_text(const TraceOutline& trace, const Stall& stall, std::string_view mostly) {
  const Place* own = stall.chief.place_of(stall.thread);
  switch (stall.verdict) {
    case Verdict::own_code:
      return fmt::format("{}ran its own code{}", mostly, own != nullptr ? on_object_in_code(*own) : "");
    case Verdict::scheduler:
      return fmt::format("was {}kept from running {}", mostly, chief_cause_text(trace, stall));
    case Verdict::hardware: return fmt::format("was {}held back {}", mostly, chief_cause_text(trace, stall));
    case Verdict::waiting: break;
    default: return "did something that the trace does not show";
  }
  const bool only_slept = stall.chief.kind == CauseKind::timer && stall.chief.subject == stall.thread &&
                          own != nullptr && own->object.kind == ObjectKind::timer;
  if (only_slept) return fmt::format("{}slept{}", mostly, on_object_in_code(*own));
  const std::string code = own != nullptr ? in_code(*own) : "";
  return fmt::format("{}waited {}{}{}", mostly, chief_cause_text(trace, stall), code.empty() ? "" : ",",
                     code);
}

// "72.0% of that is in filter (tid 12): it ran its own code".
std::string focus_text(const TraceOutline& trace, const FlowReport& report, const FlowFocus& focus,
                       std::string_view of_what) {
  const FlowStage& stage = report.stages[focus.stage];
  std::string text = fmt::format("{}{} of {} in {}{}", 2 * report.inexact > report.count ? "up to " : "",
                                 percent_of(focus.times.total(), focus.whole), of_what,
                                 mention(trace, Culprit{stage.thread, stage.threads}),
                                 stage.key.visit > 0 ? " on the way back" : "");
  const bool is_in_queue = trace.info.sees.wakeups && 2 * focus.times.in_queue > focus.times.total();
  if (!focus.example) return text + (is_in_queue ? ", mostly in its queue." : ".");
  return fmt::format("{}: {}it {}.", text, is_in_queue ? "they lay in its queue while " : "",
                     activity_text(trace, *focus.example, focus.has_other_causes ? "mostly " : ""));
}

std::string usual_flows_text(const TraceOutline& trace, const FlowReport& report) {
  return fmt::format("Flows usually take {}, and {}", latency_text(report.p50),
                     focus_text(trace, report, report.usual, "the time is"));
}

std::string slow_flows_text(const TraceOutline& trace, const FlowReport& report) {
  return fmt::format("{} of {} {} slow, the worst with {}, and {}", format_count(report.slow->flows),
                     format_quantity(report.count, "flow"),
                     report.inexact > 0        ? "may have been"
                     : report.slow->flows == 1 ? "was"
                                               : "were",
                     latency_text(report.max), focus_text(trace, report, *report.slow, "the extra time was"));
}

std::string inexact_flows_text(const TraceOutline& trace, const FlowReport& report) {
  const std::string some =
      fmt::format("{} of {}", format_count(report.inexact), format_quantity(report.count, "flow"));
  if (report.route->is_marked)
    return "For " + some + " there are only bounds, since their ids were repeated.";
  const std::string advice = " The shares are those of the longest way. Marks would make them exact.";
  if (report.route->has_busy_source) {
    return fmt::format(
        "{} has a backlog and hardly ever waits for work, so the time before it takes up each piece is "
        "hidden. "
        "A thread that it wakes may also be one that waited for room in its queue.{}",
        mention(trace.threads[report.route->stages.front()]), advice);
  }
  return "For " + some +
         " a backlog, or a gap in the trace, hides which item is which, so there are only bounds." + advice;
}

}  // namespace

std::string route_name(const TraceOutline& trace, const FlowRoute& route) {
  std::string name = route.name;
  for (const ThreadId id : route.stages)
    name += (name.empty() ? "" : " → ") + display_name(trace.threads[id]);
  return name;
}

std::string latency_text(const LatencyBounds& latency) {
  const std::string least = format_duration(latency.at_least);
  if (!latency.at_most) return latency.at_least > 0 ? "at least " + least : "an unknown time";
  const std::string most = format_duration(*latency.at_most);
  return are_bounds_close(latency.at_least, *latency.at_most) ? most
         : latency.at_least > 0                               ? least + " to " + most
                                                              : "at most " + most;
}

std::string flow_headline(const TraceOutline& trace, const FlowReport& report) {
  if (report.count == 0) return "No flow both began and ended.";
  return report.slow_ones_matter ? slow_flows_text(trace, report) : usual_flows_text(trace, report);
}

std::string other_flows_text(const TraceOutline& trace, const FlowReport& report) {
  if (!report.slow) return {};
  return report.slow_ones_matter ? usual_flows_text(trace, report) : slow_flows_text(trace, report);
}

std::vector<std::string> flow_caveats(const TraceOutline& trace, const FlowReport& report) {
  const UntimedFlows& untimed = report.untimed;
  std::vector<std::string> texts;
  if (report.inexact > 0) texts.push_back(inexact_flows_text(trace, report));
  if (!trace.info.sees.wakeups && report.count > 0)
    texts.push_back(
        fmt::format("The latencies are exact, but the {} source does not see when a flow is handed on, so "
                    "the stages' shares are estimates.",
                    trace.info.source));
  if (untimed.unclear > 0)
    texts.push_back(fmt::format("{} may have handed work to a busy stage, and did not count.",
                                format_quantity(untimed.unclear, "more job")));
  if (untimed.unended > 0)
    texts.push_back(fmt::format("{} did not end. The oldest had been under way for {}.",
                                format_quantity(untimed.unended, "more flow"),
                                format_duration(untimed.oldest_unended)));
  if (untimed.repeated > 0)
    texts.push_back(
        fmt::format("An id was begun again before its end, {}.", format_quantity(untimed.repeated, "time")));
  if (untimed.stray_marks > 0)
    texts.push_back(fmt::format("{} had an id that had not begun, or had already ended.",
                                format_quantity(untimed.stray_marks, "mark")));
  return texts;
}

std::string flow_figures_text(const FlowReport& report) {
  return fmt::format("{}, {}. P50 {}, p99 {}, worst {}.", format_quantity(report.count, "flow"),
                     report.route->is_marked ? "marked" : "inferred from wake-ups", latency_text(report.p50),
                     latency_text(report.p99), latency_text(report.max));
}

std::string stage_name(const TraceOutline& trace, const FlowStage& stage) {
  if (stage.threads <= 1) return label(trace.threads, stage.thread);
  return fmt::format("{} ({} threads)", display_name(trace.threads[stage.thread]), stage.threads);
}

std::string slow_flow_text(const TraceOutline& trace, const Flow& flow) {
  std::vector<std::string> legs;
  for (const FlowLeg& leg : flow.legs) {
    const bool mostly_queued = 2 * leg.times.in_queue > leg.times.total() && flow.route->is_marked;
    legs.push_back(fmt::format("{} in {}{}", format_duration(leg.times.total()),
                               display_name(trace.threads[leg.thread]),
                               mostly_queued && trace.info.sees.wakeups ? " and its queue" : ""));
  }
  return fmt::format("{} at {} took {}: {}{}.", flow.id ? fmt::format("Flow {}", *flow.id) : "The flow",
                     moment_text(trace, flow.range.start), latency_text({flow.at_least, flow.at_most}),
                     flow.is_exact() || flow.id ? "" : "up to ", fmt::join(legs, ", "));
}

std::string no_flows_text(const TraceOutline& trace, const Flows& flows, const FlowRequest& request) {
  constexpr std::string_view kMarkThem =
      "Work that is polled for, or that goes to a thread that is never idle, wakes nobody. Mark it with "
      "SCHEDWHY_FLOW_BEGIN, SCHEDWHY_FLOW_STEP and SCHEDWHY_FLOW_END.";
  if (!flows.found.routes.empty()) return "No whole flow passed these threads in this time.";
  if (!trace.info.sees.wakeups) {
    return fmt::format("No flow was found: the {} source does not see wake-ups, and no flow is marked. {}.",
                       trace.info.source, advise_full_recording(trace.info));
  }
  if (!request.start && !request.end)
    return fmt::format("No flow was found: no chain of wake-ups recurs. {}", kMarkThem);
  return fmt::format("No flow was found: no chain of wake-ups leads{}{}. {}",
                     request.start ? " from " + *request.start : "", request.end ? " to " + *request.end : "",
                     kMarkThem);
}

std::vector<std::string> flow_losses(const TraceOutline& trace, const Flows& flows) {
  std::vector<std::string> losses;
  if (flows.reports.front().route->is_marked && trace.counts.lost_marks > 0) {
    losses.push_back(
        fmt::format("The recording lost {}, so flows may be missing, unended or short of a stage.",
                    format_quantity(trace.counts.lost_marks, "marker")));
  }
  if (flows.found.unfollowed_marks > 0) {
    losses.push_back(fmt::format(
        "The flows have too many names, so {} could not be followed. Put what varies into the id.",
        format_quantity(flows.found.unfollowed_marks, "mark")));
  }
  return losses;
}

}  // namespace schedwhy
