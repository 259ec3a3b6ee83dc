#pragma once

#include "query/sched/sched_events.hpp"
#include "render/output.hpp"

namespace schedwhy {

// The parts of a line of `perf script`, by its names for them.
struct ScriptFields {
  // Plain names give the whole list. With + or - before each, they change the usual one.
  static Result<ScriptFields> parse(const std::vector<std::string>& names);

  bool comm = true;
  bool pid = false;
  bool tid = true;
  bool cpu = true;
  bool time = true;
  bool period = true;
  bool event = true;
  bool trace = true;
  bool ip = true;
  bool sym = true;
  bool dso = true;
};

struct ScriptLayout {
  ScriptFields fields;
  bool nanoseconds = false;
  bool hide_stacks = false;  // A sample then has only its innermost frame.
};

// `names` is as for `for_each_script_event`.
Result<> write_script(Output& out, const store::TraceFile& file, const Selection& selection,
                      const std::vector<std::string>& names, const ScriptLayout& layout);

}  // namespace schedwhy
