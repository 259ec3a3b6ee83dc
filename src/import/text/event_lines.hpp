#pragma once

#include <unordered_map>

#include "import/binary/tracepoint_formats.hpp"
#include "import/foreign_trace.hpp"
#include "import/text/line_head.hpp"
#include "import/text/made_up_cores.hpp"
#include "import/text/payloads.hpp"

namespace schedwhy::imports::text {

// Reads the lines of tracepoints, and those of perf's own records.
class EventLines {
 public:
  explicit EventLines(ForeignTrace& trace) : trace_(trace) {}

  // Both return false if the line's fields are not understood. An event that has no core is given a made-up
  // one.
  bool take_tracepoint(const LineHead& head, CommonFields& common);
  bool take_perf_record(const LineHead& head, CommonFields common);
  void expect_cut() { parser_.expect_cut(); }
  // Whether the threads' states would be wrong without this event.
  bool changes_states(std::string_view event);

 private:
  Tracepoint kind_of(std::string_view event);
  bool take_fields(Tracepoint kind, std::string_view text, const CommonFields& common);
  bool take_coreless(Tracepoint kind, std::string_view text, CommonFields& common);
  bool take_switch(std::string_view text, const CommonFields& common);
  bool take_marker(std::string_view event, std::string_view text, const CommonFields& common);
  bool take_task_record(const LineHead& head, const CommonFields& common);

  ForeignTrace& trace_;
  PayloadParser parser_;
  MadeUpCores made_up_;
  std::vector<std::pair<std::string, Tracepoint>> kinds_;
  std::vector<std::string> instances_ = {""};
};

}  // namespace schedwhy::imports::text
