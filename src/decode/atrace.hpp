#pragma once

#include <unordered_map>

#include "decode/reports.hpp"

namespace schedwhy {

// Turns what programs write to ftrace's trace_marker into marks. Android's atrace convention has "B|pid|name"
// and "E" for a span, "C|pid|name|value" for a counter and "I|pid|name" for an instant. Any other text is an
// instant.
class AtraceReader {
 public:
  // In time order, since an end takes the name of its thread's innermost open span. Sets the mark's kind,
  // text and value. The pid in the text is not believed.
  MarkReport read(Tid tid, std::string_view text);
  // After a loss, any pair could be wrong.
  void forget() { open_.clear(); }

 private:
  struct OpenSpans {
    std::vector<std::string> names;
    std::uint64_t too_deep = 0;  // their ends get no name
  };

  void begin(Tid tid, std::string_view name);
  std::string end(Tid tid);

  std::unordered_map<Tid, OpenSpans> open_;
};

}  // namespace schedwhy
