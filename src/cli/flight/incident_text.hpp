#pragma once

#include "cli/flight/trace_shelf.hpp"
#include "record/flight_recorder.hpp"

namespace schedwhy::cli {

// A sentence about what set it off. Untrusted text.
std::string describe_trigger(const Incident& incident);

// On stderr: what was saved and why, and if it `explains`, what the trace says of the cause.
void tell_incident(const Incident& incident, TraceKeeper::Saved saved, bool explains);

}  // namespace schedwhy::cli
