#pragma once

#include <string>

#include "query/programs.hpp"

namespace schedwhy {

// "backup (pid 388)", "audio (tid 4124)". `extra` joins the bracket.
std::string mention(const ThreadInfo& thread, std::string_view extra = {});
// The same, or "cc1plus (57 threads)", or "worker (4 threads, of shop.py)".
std::string mention(const TraceOutline& trace, const Culprit& culprit, std::string_view extra = {});
// The same for a whole program, by the name of its main thread if its threads have different names.
std::string mention(const TraceOutline& trace, const ThreadGroup& group, std::string_view extra = {});
// The `extra` for a thread that is mentioned beside `victim`. It adds the thread's process, and its container
// or unit, where they are not the victim's: "of backup.py, in backup.service, nice 0".
std::string origin_beside(const ThreadInfo& thread, const ThreadInfo& victim, std::string_view extra = {});
// A mention with that.
std::string mention_beside(const TraceOutline& trace, ThreadId id, ThreadId victim,
                           std::string_view extra = {});

// For a cell of at most `width` columns: "audio", or "audio (4124)" if another thread's would read the same.
std::string distinct_label(const TraceOutline& trace, const ThreadInfo& thread, std::size_t width);

// "7.412", counted from the start of the trace.
std::string seconds_into(const TraceOutline& trace, Nanos time);
// For a sentence: "7.412 s", or "14:03:27.412" after `tell_times_of_day`.
std::string moment_text(const TraceOutline& trace, Nanos time);
// It holds for the whole process, so a command calls it before any thread starts.
void tell_times_of_day();
// "8.4%".
std::string percent_of(Nanos part, Nanos whole);

}  // namespace schedwhy
