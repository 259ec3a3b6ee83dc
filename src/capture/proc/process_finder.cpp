#include "capture/proc/process_finder.hpp"

#include <dirent.h>
#include <fmt/core.h>

#include "base/c_handle.hpp"
#include "base/strings.hpp"
#include "sys/cgroups.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

std::unordered_set<std::uint32_t> threads_below(std::vector<std::string> folders) {
  std::unordered_set<std::uint32_t> tids;
  while (!folders.empty()) {
    const std::string folder = std::move(folders.back()) + "/";
    folders.pop_back();
    auto list = read_small_file(folder + "cgroup.threads");
    if (!list) list = read_small_file(folder + "tasks").value_or("");  // cgroup v1
    for (const std::string_view line : split(*list, '\n'))
      tids.insert(parse_number<std::uint32_t>(line).value_or(0));
    const CHandle<DIR, closedir> listing(opendir(folder.c_str()));
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
      const std::string_view name = entry->d_name;
      if (entry->d_type == DT_DIR && name != "." && name != "..") folders.push_back(folder + entry->d_name);
    }
  }
  // A thread outside our pid namespace is listed as 0.
  tids.erase(0);
  return tids;
}

}  // namespace

ProcessFinder::ProcessFinder(const CaptureOptions& options)
    : everything_(!options.has_targets()),
      processes_(options.pids.begin(), options.pids.end()),
      targets_(options) {
  const auto mount = options.cgroups.empty() ? std::nullopt : find_cpu_cgroup_mount();
  if (!mount) return;
  for (const std::string& cgroup : options.cgroups) {
    if (is_within(cgroup, mount->root))
      cgroup_folders_.push_back(mount->folder + cgroup.substr(mount->root == "/" ? 0 : mount->root.size()));
  }
}

void ProcessFinder::add_target(std::uint32_t pid) {
  targets_.add(pid);
  processes_.insert(pid);
  next_full_look_ = 0;
}

void ProcessFinder::forget(std::uint32_t pid) {
  targets_.forget(pid);
  processes_.erase(pid);
}

bool ProcessFinder::refresh(Nanos now) {
  const bool joined = find_in_cgroups();
  if (!pids_were_given_out(now)) return joined;
  if (everything_) {
    for (const std::uint32_t pid : list_ids("/proc")) processes_.insert(pid);
  } else {
    for (const std::uint32_t pid : targets_.find_new()) processes_.insert(pid);
  }
  return true;
}

// The last field of /proc/loadavg is the newest pid. Some containers fake that file, so it is trusted only
// for a while.
bool ProcessFinder::pids_were_given_out(Nanos now) {
  constexpr Nanos kLoadavgTrustedFor = kSecond;
  const std::string load = read_small_file("/proc/loadavg").value_or("");
  const std::string newest = load.substr(load.rfind(' ') + 1);
  const bool changed = newest.empty() || std::exchange(last_pid_, newest) != newest;
  // A thread appears in /proc a moment after it gets its id, so look once more after a change.
  if (!std::exchange(just_changed_, changed) && !changed && now < next_full_look_) return false;
  next_full_look_ = now + kLoadavgTrustedFor;
  return true;
}

bool ProcessFinder::find_in_cgroups() {
  std::unordered_set<std::uint32_t> tids = threads_below(cgroup_folders_);
  bool joined = false;
  for (const std::uint32_t tid : tids) {
    if (cgroup_threads_.contains(tid)) continue;
    const std::string status = read_small_file(fmt::format("/proc/{}/status", tid)).value_or("");
    if (const auto pid = parse_number<std::uint32_t>(find_line(status, "Tgid:").value_or("")))
      joined = processes_.insert(*pid).second || joined;
  }
  cgroup_threads_ = std::move(tids);
  return joined;
}

}  // namespace schedwhy
