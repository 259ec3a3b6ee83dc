#pragma once

#include "query/listings/events.hpp"
#include "render/output.hpp"
#include "render/output_format.hpp"

namespace schedwhy {

// The kinds by the names that the listing gives them. No name at all stands for the default kinds.
Result<EventKinds> parse_event_kinds(const std::vector<std::string>& names);

// It starts in lower case, to follow "warning: ".
std::string describe_unseen_events(const TraceInfo& info, UnseenEvents unseen);

// JSON has one object a line.
Result<> write_events(Output& out, OutputFormat format, EventList& events);

}  // namespace schedwhy
