#pragma once

#include "cli/command.hpp"
#include "cli/group_options.hpp"
#include "cli/live/event_options.hpp"
#include "cli/live/probe_options.hpp"
#include "cli/live/stack_options.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy::cli {

// The flags of every command that captures.
struct LiveOptions {
  Option source_option();
  Option buffer_option();
  Option no_inherit_option();
  Option no_paths_option();
  Option no_sites_option();
  // The command's own restrictions, then those that hold for every capture. `hook` is a further command that
  // it may run.
  Restrictions restrictions(Restrictions own = {}, const Argument* hook = nullptr) const;
  // Parses the values. The session's messages go to stderr.
  Result<SessionOptions> session_options() const;

  Argument source;
  Argument duration;
  Argument buffer_size;
  std::vector<std::string> pids;
  GroupOptions groups;
  std::vector<std::string> command;
  EventOptions events;
  ProbeOptions probes;
  StackOptions stacks;
  bool whole_system = false;
  bool no_inherit = false;
  bool takes_existing_descendants = true;
  bool no_paths = false;
  bool no_sites = false;
  bool interrupts = false;
  bool keep_root = false;
  bool quiet = false;
};

}  // namespace schedwhy::cli
