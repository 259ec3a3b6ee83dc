#pragma once

#include "query/flows/flows.hpp"

// The sentences about flows. They hold untrusted names.

namespace schedwhy {

// The name in the marks, or "sensor → filter → actuator".
std::string route_name(const TraceOutline& trace, const FlowRoute& route);
// "1.20 ms", "1.20 ms to 31.0 ms", "at least 1.20 ms".
std::string latency_text(const LatencyBounds& latency);

// Names the stage that matters, and what it waited on.
std::string flow_headline(const TraceOutline& trace, const FlowReport& report);
// The same for the usual flows if the headline is about the slow ones, and the other way round. It is empty
// if none is slow.
std::string other_flows_text(const TraceOutline& trace, const FlowReport& report);
// What is uncertain, and what could not be timed.
std::vector<std::string> flow_caveats(const TraceOutline& trace, const FlowReport& report);
// How many flows there were, and their latencies. Some flow must have been timed.
std::string flow_figures_text(const FlowReport& report);
std::string stage_name(const TraceOutline& trace, const FlowStage& stage);
// One flow's latency, and each leg's part.
std::string slow_flow_text(const TraceOutline& trace, const Flow& flow);
// Why there is no report.
std::string no_flows_text(const TraceOutline& trace, const Flows& flows, const FlowRequest& request);
// The marks that were lost or not followed. There must be a report.
std::vector<std::string> flow_losses(const TraceOutline& trace, const Flows& flows);

}  // namespace schedwhy
