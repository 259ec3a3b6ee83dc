#pragma once

#include <optional>
#include <string>

#include "query/incident.hpp"
#include "render/output.hpp"

namespace schedwhy {

// What the flight recorder says. Every text here holds untrusted names.

// A sentence about what set the recorder off.
std::string describe_triggers(const TriggerGroup& group);

// Says which file was saved, and why.
void write_incident(Output& out, const TriggerGroup& group, const std::string& path, TimeRange range,
                    std::uint64_t bytes);
// These two follow that, with the answer of `explain_trigger` or with why there is none. Both end with the
// command that tells more.
void write_incident_stall(Output& out, const Trigger& trigger, const std::string& path,
                          const TraceOutline& trace, const std::optional<Stall>& stall);
void write_unexplained_incident(Output& out, const Trigger& trigger, const std::string& path,
                                const Error& why);

// "NAME=value" for each variable of --exec. The path is as it is. Any other value is printable, and is empty
// if it does not apply.
std::vector<std::string> incident_variables(const TriggerGroup& group, const std::string& path);
std::string unrun_commands_text(std::int64_t traces, std::int64_t most_at_once);

// The first and the last words of a run. `pid` is the recorder's.
std::string flight_start_text(Nanos kept, std::int64_t pid);
std::string unsaved_traces_text(std::int64_t count);  // it can follow "warning: "
std::string flight_end_text(std::int64_t incidents, std::int64_t saved, Nanos length);

}  // namespace schedwhy
