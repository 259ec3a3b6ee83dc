#pragma once

#include <string>

#include "analysis/totals/culprits.hpp"

namespace schedwhy {

// "backup (pid 388)", "audio (tid 4124)". `extra` joins the bracket.
std::string mention(const ThreadInfo& thread, std::string_view extra = {});
// The same, or "cc1plus (57 threads)".
std::string mention(const TraceOutline& trace, const Culprit& culprit, std::string_view extra = {});

// "7.412", counted from the start of the trace.
std::string seconds_into(const TraceOutline& trace, Nanos time);
// "8.4%".
std::string percent_of(Nanos part, Nanos whole);

}  // namespace schedwhy
