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
};

// An event whose threads are named by the tids that the export gives them, each plus kFirstThread.
struct EventNote {
  Event event;
  ThreadId identity = 0;  // tells the lives of one tid apart
  std::optional<ThreadNote> thread = {};
  std::string text = {};
  std::vector<std::uint64_t> values = {};  // the bits of doubles
};

// Each fits into a page of a kernel's buffer.
std::string note_text(OpeningNote note);
std::string note_text(EventNote note);

std::optional<OpeningNote> parse_opening_note(std::string_view text);
std::optional<EventNote> parse_event_note(std::string_view text);

}  // namespace schedwhy::store
