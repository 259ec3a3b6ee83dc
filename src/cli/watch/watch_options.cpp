#include "cli/watch/watch_options.hpp"

namespace schedwhy::cli {

std::vector<Option> WatchOptions::options() {
  return {
      {"-p,--pid", "PID|NAME,...",
       "Running processes, with their descendants: those that exist and later ones.", &live.pids},
      live.no_inherit_option(),
      {"--cgroup", "PATH", "Every thread in or below this cgroup.", &live.groups.cgroups},
      live.groups.unit_option(),
      live.groups.container_option(),
      {"-a,--all", "", "The whole system, which is the default without a target. Of a file: every thread.",
       &live.whole_system},
      {"--thread", "NAME|TID", "Only this thread; a name may have wildcards. Can be repeated.",
       &read.threads},
      {"--cpu", "LIST", "Only these cores, like 0-2,5.", &read.cpus},
      {"-d,--duration", "TIME", "Stop after this long. A command is then ended with SIGTERM.",
       &live.duration},
      {"--from", "TIME", "Of a file: start this long after its start, or at a time of day.", &read.from},
      {"--to", "TIME", "Of a file: end there.", &read.to},
      {"--format", "FORMAT", "Print lines in this form.", &read.format_name, {"text", "json", "csv"}},
      live.probes.function_option(),
      live.probes.usdt_option(),
      live.probes.syscall_option(),
      live.probes.ftrace_option(),
      live.source_option(),
      live.buffer_option(),
      live.no_paths_option(),
      live.no_sites_option(),
      {"--keep-root", "", "Under sudo, run commands as root, not as the calling user.", &live.keep_root},
  };
}

Result<> WatchOptions::settle() {
  if (is_live()) {
    if (live.whole_system && (!live.pids.empty() || !live.groups.empty()))
      return usage_error("-a watches everything: leave out the targets, or -a.");
    return Ok{};
  }
  if (!live.command.empty())
    return usage_error("Give a file or a command, not both. A command goes after --, with all its words.");
  read.pids = std::exchange(live.pids, {});
  read.groups = std::exchange(live.groups, {});
  read.all = live.whole_system;
  return Ok{};
}

}  // namespace schedwhy::cli
