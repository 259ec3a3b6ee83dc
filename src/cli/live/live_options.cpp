#include "cli/live/live_options.hpp"

#include "cli/arguments.hpp"
#include "cli/live/progress.hpp"
#include "report/capture.hpp"

namespace schedwhy::cli {
namespace {

Result<> require_interrupts(const TraceInfo& info) {
  if (info.sees.interrupts) return Ok{};
  return usage_error("--irq needs the bpf or ftrace source, and so root: the " + info.source +
                     " source cannot see interrupts.");
}

Result<> add_groups(const GroupOptions& groups, SessionOptions& options) {
  const auto add = [&options](const NamedGroup& group) {
    if (!group.cgroup.empty()) options.cgroups.push_back(group.cgroup);
    options.pids.insert(options.pids.end(), group.pids.begin(), group.pids.end());
  };
  for (const std::string& path : groups.cgroups) options.cgroups.push_back(TRY(find_live_cgroup(path)));
  for (const std::string& name : groups.units) add(TRY(find_unit(name)));
  for (const std::string& name : groups.containers) add(TRY(find_container(name)));
  return Ok{};
}

}  // namespace

Option LiveOptions::source_option() {
  return {"--source", "NAME", "Where the events come from. The default takes the best that works.", &source,
          source_choices()};
}

Option LiveOptions::buffer_option() {
  return {"--buffer-size", "SIZE",
          "The kernel's buffer for each core, like 16M. Raise it if events are lost.", &buffer_size};
}

Option LiveOptions::no_inherit_option() {
  return {"--no-inherit", "",
          "Leave out the children of -p or the command, both those that exist and later ones.", &no_inherit};
}

Option LiveOptions::no_paths_option() {
  return {"--no-paths", "",
          "Leave out the paths of the files that threads wait on, and the peers of sockets.", &no_paths};
}

Option LiveOptions::no_sites_option() {
  return {"--no-sites", "", "Leave out all objects and stacks of waits.", &no_sites};
}

Restrictions LiveOptions::restrictions(Restrictions own, const Argument* hook) const {
  own.insert(
      own.end(),
      {{"--keep-root", [this, hook] { return command.empty() && (hook == nullptr || !*hook); },
        "is about a command that schedwhy starts, and there is none."},
       {"--buffer-size", [this] { return source == "proc" && !probes.any(); },
        "does not go with --source proc, which has no buffer."},
       {"--off-cpu", [this] { return stacks.no_off_core; }, "contradicts --no-off-cpu: give one of them."}});
  return own;
}

Result<SessionOptions> LiveOptions::session_options() const {
  SessionOptions options;
  if (duration) {
    options.duration = TRY(value_of("-d", parse_duration(*duration)));
    if (options.duration == 0) return usage_error("-d: the duration must be more than 0, like 1s.");
  }
  if (buffer_size) options.buffer_bytes = TRY(parse_buffer_size(*buffer_size));
  const bool finds_family = takes_existing_descendants && !no_inherit;
  options.pids =
      TRY(find_live_processes(pids, finds_family ? Namesakes::first_ancestor : Namesakes::whole_family));
  TRY(add_groups(groups, options));
  options.command = command;
  options.whole_system = whole_system;
  if (no_inherit && options.pids.empty() && !options.follows_command())
    return usage_error("--no-inherit is for -p or a command as the target: give one, or leave it out.");
  if (no_inherit) options.descendants = Descendants::none;
  options.keep_root = keep_root;
  options.sites = !no_sites;
  options.anonymous_objects = no_paths;

  options.source = source.value_or("auto");
  options.stacks = TRY(stacks.parse(source));
  options.probes = TRY(probes.parse());
  options.trace_marker = probes.ftrace ? Wanted::yes : source == "ftrace" ? Wanted::if_possible : Wanted::no;
  options.interrupts = interrupts;
  if (interrupts) options.check_source = require_interrupts;

  options.tell = say;
  options.quiet = quiet;
  options.describe_targets = describe_descendants;
  if (!quiet) options.progress = std::make_shared<RecordingProgress>(!command.empty());
  TRY(events.apply_to(options));
  return options;
}

}  // namespace schedwhy::cli
