#pragma once

#include <unordered_map>

#include "decode/reports.hpp"

namespace schedwhy {

// Turns what programs write to ftrace's trace_marker into marks. Android's atrace convention has "B|pid|name"
// and "E" for a span, "C|pid|name|value" for a counter and "I|pid|name" for an instant. Any other text is an
// instant.
class AtraceReader {
 public:
  // Call this in time order, because an end takes the name of its thread's innermost open span. It sets the
  // mark's kind, text and value. The pid in the text is untrusted, and is ignored.
  MarkReport read(Tid tid, std::string_view text);
  // Call this after events were lost, since a later end could then be matched with the wrong begin.
  void forget() { open_.clear(); }

 private:
  struct OpenSpans {
    std::vector<std::string> names;
    std::uint64_t too_deep = 0;  // The number of open spans beyond the depth limit. Their ends get no name.
  };

  void begin(Tid tid, std::string_view name);
  std::string end(Tid tid);

  std::unordered_map<Tid, OpenSpans> open_;
};

}  // namespace schedwhy
