#pragma once

#include "cli/command.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy::cli {

// The options of `record -g`.
struct StackOptions {
  Interface added_to(Interface record);
  bool wanted() const { return stacks || frequency || call_graph || off_core; }
  // Nothing if no stacks are wanted.
  Result<std::optional<StackSampling>> parse(const Argument& source) const;

  bool stacks = false;
  Argument frequency;
  Argument call_graph;
  bool off_core = false;
  bool no_off_core = false;
};

}  // namespace schedwhy::cli
