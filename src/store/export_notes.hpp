#pragma once

#include <optional>
#include <string>
#include <vector>

#include "event/event.hpp"
#include "event/trace_info.hpp"

// An export in another tool's format carries notes: text events that hold what the kernel's events cannot
// say. With them, the file can be imported again without loss. docs/trace-format.md has the rules.

namespace schedwhy::store {

struct OpeningNote {
  TraceInfo info;
  Nanos time = 0;  // of the note itself
  Nanos end = 0;
  bool complete = true;
  // A sleep without a note is in the same system call as the thread's last sleep.
  bool repeats_calls = false;
};

// An event whose threads are named by the tids that the export gives them, each plus kFirstThread.
struct EventNote {
  Event event;
  ThreadId identity = 0;  // This tells apart the threads that have had the same tid.
  std::optional<ThreadNote> thread = {};
  std::string text = {};
  std::vector<std::uint64_t> values = {};  // the bits of doubles
};

// Whether the event is a switch with which a thread goes to sleep. Only those have a WaitCall.
inline bool begins_sleep(const Event& event) {
  return event.kind == EventKind::context_switch && is_thread(event.thread) &&
         event.reason() != SwitchReason::preempted && event.reason() != SwitchReason::exit;
}

// These shorten the note if necessary, so that it fits in one page of a kernel's trace buffer.
std::string note_text(OpeningNote note);
std::string note_text(EventNote note);

std::optional<OpeningNote> parse_opening_note(std::string_view text);
std::optional<EventNote> parse_event_note(std::string_view text);

}  // namespace schedwhy::store
