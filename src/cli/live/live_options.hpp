#pragma once

#include "capture/sources.hpp"
#include "cli/command.hpp"
#include "cli/live/probe_options.hpp"
#include "cli/live/stack_options.hpp"

namespace schedwhy::cli {

// The options of every command that captures.
struct LiveOptions {
  Option source_option();
  Option buffer_option();
  Option no_inherit_option();
  // The command's own restrictions, then those that hold for every capture. `hook` is a further command that
  // it may run.
  Restrictions restrictions(Restrictions own = {}, const Argument* hook = nullptr) const;

  Argument source;
  Argument duration;
  Argument buffer_size;
  std::vector<std::string> pids;
  std::vector<std::string> cgroups;
  std::vector<std::string> command;
  ProbeOptions probes;
  StackOptions stacks;
  bool whole_system = false;
  bool no_inherit = false;
  bool interrupts = false;
  bool keep_root = false;
  bool quiet = false;
  // Which descendants are targets without --no-inherit.
  Descendants descendants = Descendants::all;
  // For a capture that may go on for days: see CaptureOptions.
  Nanos reuse_ids_after = 0;
  // For a command that chooses its source itself, once the targets are known.
  std::function<Result<OpenedSource>(CaptureOptions&)> open_source;
};

}  // namespace schedwhy::cli
