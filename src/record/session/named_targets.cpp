#include "record/session/named_targets.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <map>
#include <set>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "capture/names/containers.hpp"
#include "capture/names/title.hpp"
#include "event/process_names.hpp"
#include "sys/cgroups.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

std::string read_of_process(std::uint32_t pid, std::string_view file) {
  return read_small_file(fmt::format("/proc/{}/{}", pid, file)).value_or("");
}

class RunningProcesses {
 public:
  RunningProcesses() {
    for (const std::uint32_t pid : list_ids("/proc")) {
      const std::optional<ProcStat> stat = parse_proc_stat(read_of_process(pid, "stat"));
      // A main thread that has exited is a zombie too, while the other threads live on.
      const bool has_ended =
          !stat || (stat->exiting && list_ids(fmt::format("/proc/{}/task", pid)).size() <= 1);
      if (!has_ended && pid != static_cast<std::uint32_t>(getpid())) all.emplace(pid, *stat);
    }
  }

  // Those that descend from no other of them.
  std::vector<std::uint32_t> first_ancestors(const std::set<std::uint32_t>& pids) const {
    std::vector<std::uint32_t> firsts;
    for (const std::uint32_t pid : pids) {
      std::uint32_t above = all.at(pid).parent_pid;
      // Pids that were reused during the listing could form a circle.
      for (std::size_t steps = 0; !pids.contains(above) && all.contains(above) && steps < all.size(); ++steps)
        above = all.at(above).parent_pid;
      if (!pids.contains(above)) firsts.push_back(pid);
    }
    return firsts;
  }

  std::map<std::uint32_t, ProcStat> all;
};

// The title, and the file name in the first word of the command line.
std::vector<std::string> other_names_of(std::uint32_t pid, const ProcStat& stat) {
  const std::string command_line = read_of_process(pid, "cmdline");
  const std::string first = command_line.substr(0, command_line.find('\0'));
  return {title_in(command_line, stat.name, false), first.substr(first.rfind('/') + 1)};
}

// It shows no argument, since those can be secret.
std::string describe_process(std::uint32_t pid, const ProcStat& stat) {
  const std::string title = stat.kernel_thread ? "" : other_names_of(pid, stat).front();
  const std::string cgroups = read_of_process(pid, "cgroup");
  const std::string container = short_container_id(container_id_in(cgroups));
  const std::string group =
      container.empty() ? std::string(unit_of(cgroup_in(cgroups, "name=systemd"))) : "container " + container;
  return fmt::format("{} ({}{})", pid, title.empty() ? stat.name : title,
                     group.empty() ? "" : " in " + group);
}

Error nothing_named(std::string_view what, const std::string& name, const std::vector<std::string>& known,
                    std::string_view way_out) {
  const std::string hint = did_you_mean(nearest_names(name, known, 3));
  return {fmt::format("No running {} is named '{}'.{}", what, name, hint.empty() ? way_out : hint), ESRCH};
}

// The processes of one unit or container.
class GroupMembers {
 public:
  // `cgroup` is the group's own in the cpu controller, or empty if the process is not in such a one.
  void add(std::uint32_t pid, std::string_view cgroup) {
    has_one_cgroup_ = !cgroup.empty() && (pids_.empty() || (has_one_cgroup_ && cgroup == cgroup_));
    cgroup_ = cgroup;
    pids_.insert(pid);
  }
  NamedGroup group(const RunningProcesses& running) const {
    return has_one_cgroup_ ? NamedGroup{cgroup_, {}} : NamedGroup{{}, running.first_ancestors(pids_)};
  }

 private:
  std::set<std::uint32_t> pids_;
  std::string cgroup_;
  bool has_one_cgroup_ = false;
};

Result<NamedGroup> only_group(const RunningProcesses& running,
                              const std::map<std::string, GroupMembers>& matches, std::string_view option,
                              const std::string& name) {
  if (matches.size() == 1) return matches.begin()->second.group(running);
  std::vector<std::string> names;
  names.reserve(matches.size());
  for (const auto& [match, members] : matches) names.push_back(match);
  return ambiguous_name(option, name, names);
}

// The part of the path up to the level that names the container.
std::string_view cgroup_of_container(std::string_view cgroup, const std::string& id) {
  for (std::size_t end = 0; end < cgroup.size();) {
    end = std::min(cgroup.find('/', end + 1), cgroup.size());
    if (container_id_in(fmt::format("0::{}", cgroup.substr(0, end))) == id) return cgroup.substr(0, end);
  }
  return {};
}

}  // namespace

Result<std::vector<std::uint32_t>> find_processes_named(const std::string& name, Namesakes wanted) {
  const RunningProcesses running;
  std::set<std::uint32_t> matches;
  std::vector<std::string> known;
  for (const auto& [pid, stat] : running.all) {
    known.push_back(stat.name);
    if (stat.name == name) matches.insert(pid);
  }
  // Reading a command line waits for that process's memory, so it is the second choice.
  const bool needs_command_lines = matches.empty();
  for (const auto& [pid, stat] : running.all) {
    if (!needs_command_lines || stat.kernel_thread) continue;
    for (std::string& other : other_names_of(pid, stat)) {
      if (other == name) matches.insert(pid);
      if (!other.empty()) known.push_back(std::move(other));
    }
  }
  if (matches.empty()) return nothing_named("process", name, known, " To list them: schedwhy ps -e");

  const std::vector<std::uint32_t> firsts = running.first_ancestors(matches);
  if (firsts.size() > 1 && wanted != Namesakes::all) {
    std::vector<std::string> described;
    described.reserve(firsts.size());
    for (const std::uint32_t pid : firsts) described.push_back(describe_process(pid, running.all.at(pid)));
    return ambiguous_name("-p", name, described);
  }
  return wanted == Namesakes::first_ancestor ? firsts : std::vector(matches.begin(), matches.end());
}

Result<NamedGroup> find_unit(const std::string& name) {
  const RunningProcesses running;
  std::map<std::string, GroupMembers> matches;
  std::vector<std::string> known;
  for (const auto& [pid, stat] : running.all) {
    const std::string cgroups = read_of_process(pid, "cgroup");
    const std::string_view own = cgroup_of_unit(cpu_cgroup_in(cgroups), name);
    const std::string_view systemds = cgroup_in(cgroups, "name=systemd");
    const std::string_view unit = own.empty() ? cgroup_of_unit(systemds, name) : own;
    if (!unit.empty()) matches[std::string(unit)].add(pid, own);
    for (const std::string_view path : {systemds, cpu_cgroup_in(cgroups)}) {
      const std::string_view other = unit_of(path);
      if (!other.empty())
        known.emplace_back(name.ends_with(".service") ? other : other.substr(0, other.rfind('.')));
    }
  }
  if (matches.empty()) return nothing_named("unit", name, known, " To list them: systemctl --state=running");
  return only_group(running, matches, "--unit", name);
}

Result<NamedGroup> find_container(const std::string& name) {
  const RunningProcesses running;
  std::map<std::string, ProcessNames> containers;  // by id
  std::map<std::string, GroupMembers> matches;
  std::vector<std::string> known;
  for (const auto& [pid, stat] : running.all) {
    const std::string cgroups = read_of_process(pid, "cgroup");
    const std::string id = container_id_in(cgroups);
    if (id.empty()) continue;
    if (!containers.contains(id)) known.push_back((containers[id] = look_up_container(id)).container);
    const ProcessNames& names = containers[id];
    if (names_container(name, id, names.container, names.pod))
      matches[describe_container(id, names.container, names.pod)].add(
          pid, cgroup_of_container(cpu_cgroup_in(cgroups), id));
  }
  if (!matches.empty()) return only_group(running, matches, "--container", name);
  return nothing_named("container", name, known,
                       geteuid() == 0
                           ? " Give its name, or the start of its id."
                           : " Only root can read the names: use sudo, or give the start of its id.");
}

}  // namespace schedwhy
