#pragma once

#include <optional>
#include <string>
#include <vector>

#include "event/event.hpp"
#include "event/trace_info.hpp"

// What the kernel's events cannot say, as the text of an event of our own in an exported file.
// docs/trace-format.md has the rules.

namespace schedwhy::store {

struct OpeningNote {
  TraceInfo info;
  Nanos time = 0;  // of the note itself
  Nanos end = 0;
  bool complete = true;
  bool repeats_calls = false;  // a sleep with no note is in the same call as the thread's last one
};

// An event whose threads are named by the tids that the export gives them, each plus kFirstThread.
struct EventNote {
  Event event;
  ThreadId identity = 0;  // tells the lives of one tid apart
  std::optional<ThreadNote> thread = {};
  std::string text = {};
  std::vector<std::uint64_t> values = {};  // the bits of doubles
};

// Whether a switch has a call that the next one of its thread can repeat.
inline bool begins_sleep(const Event& event) {
  return event.kind == EventKind::context_switch && is_thread(event.thread) &&
         event.reason() != SwitchReason::preempted && event.reason() != SwitchReason::exit;
}

// Each fits into a page of a kernel's buffer.
std::string note_text(OpeningNote note);
std::string note_text(EventNote note);

std::optional<OpeningNote> parse_opening_note(std::string_view text);
std::optional<EventNote> parse_event_note(std::string_view text);

}  // namespace schedwhy::store
