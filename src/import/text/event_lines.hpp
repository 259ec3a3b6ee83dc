#pragma once

#include <unordered_map>

#include "import/binary/tracepoint_formats.hpp"
#include "import/foreign_trace.hpp"
#include "import/text/line_head.hpp"
#include "import/text/made_up_cores.hpp"
#include "import/text/payloads.hpp"

namespace schedwhy::imports::text {

// The lines of tracepoints, and those of perf's own records.
class EventLines {
 public:
  explicit EventLines(ForeignTrace& trace) : trace_(trace) {}

  // Both are false for a line whose fields are not understood. A spot with no core is given a made-up one.
  bool take_tracepoint(const LineHead& head, Spot& spot);
  bool take_perf_record(const LineHead& head, Spot spot);
  void expect_cut() { parser_.expect_cut(); }
  // Whether the threads' states would be wrong without this event.
  bool changes_states(std::string_view event);

 private:
  Tracepoint kind_of(std::string_view event);
  bool take_fields(Tracepoint kind, std::string_view text, const Spot& spot);
  bool take_coreless(Tracepoint kind, std::string_view text, Spot& spot);
  bool take_switch(std::string_view text, const Spot& spot);
  bool take_marker(std::string_view event, std::string_view text, const Spot& spot);
  bool take_task_record(const LineHead& head, const Spot& spot);

  ForeignTrace& trace_;
  PayloadParser parser_;
  MadeUpCores made_up_;
  std::vector<std::pair<std::string, Tracepoint>> kinds_;
  std::vector<std::string> instances_ = {""};
};

}  // namespace schedwhy::imports::text
