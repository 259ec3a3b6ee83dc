#include "sys/cgroups.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/c_handle.hpp"
#include "base/strings.hpp"
#include "sys/files.hpp"

namespace schedwhy {
namespace {

bool lists(std::string_view controllers, std::string_view wanted) {
  const auto names = split(controllers, ',');
  return std::find(names.begin(), names.end(), wanted) != names.end();
}

// Returns the path, and whether it is a path of cgroup v1.
std::pair<std::string_view, bool> find_cgroup(std::string_view proc_cgroup, std::string_view controller) {
  std::string_view unified;
  for (const std::string_view line : split(proc_cgroup, '\n')) {
    const auto [hierarchy, rest] = split_once(line, ':');
    const auto [controllers, path] = split_once(rest, ':');
    if (lists(controllers, controller)) return {path, true};
    if (hierarchy == "0") unified = path;
  }
  return {unified, false};
}

// mountinfo writes a space as \040.
std::string unescape(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); ++i) {
    const auto code = field[i] == '\\' ? parse_number<std::uint8_t>(field.substr(i + 1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[i];
    if (code) i += 3;
  }
  return text;
}

}  // namespace

std::string_view cgroup_in(std::string_view proc_cgroup, std::string_view controller) {
  return find_cgroup(proc_cgroup, controller).first;
}

std::optional<CgroupMount> find_cgroup_mount(std::string_view controller) {
  const bool v1 = find_cgroup(read_small_file("/proc/self/cgroup").value_or(""), controller).second;
  const std::string mounts = read_small_file("/proc/self/mountinfo").value_or("");
  std::optional<CgroupMount> widest;
  for (const std::string_view line : split(mounts, '\n')) {
    // id parent device root folder options [tags...] - type source options
    const auto fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (v1 ? type != "cgroup" || !lists(fields.back(), controller) : type != "cgroup2") continue;
    if (!widest || fields[3].size() < widest->root.size())
      widest = {unescape(fields[4]), unescape(fields[3])};
  }
  return widest;
}

std::string CgroupPaths::path_of(std::uint64_t id, std::uint32_t tid) {
  if (mount_ && !paths_.contains(id) && monotonic_now() >= next_scan_) scan();
  if (const auto found = paths_.find(id); found != paths_.end()) return found->second;
  if (tid == 0) return {};
  return std::string(cpu_cgroup_in(read_small_file("/proc/" + std::to_string(tid) + "/cgroup").value_or("")));
}

void CgroupPaths::scan() {
  const Nanos start = monotonic_now();
  constexpr std::size_t kMostPaths = 100'000;
  // Removed groups are kept until there are too many, since the last events of their threads may still be on
  // the way.
  if (paths_.size() > kMostPaths) paths_.clear();
  const std::string root = mount_->root == "/" ? "" : mount_->root;
  for (std::vector<std::string> pending{""}; !pending.empty();) {
    const std::string below = std::move(pending.back());
    pending.pop_back();
    const CHandle<DIR, closedir> folder(opendir((mount_->folder + below).c_str()));
    struct stat status{};
    if (!folder || fstat(dirfd(folder.get()), &status) != 0) continue;
    paths_[status.st_ino] = root.empty() && below.empty() ? "/" : root + below;
    while (const dirent* entry = readdir(folder.get())) {
      const std::string_view name = entry->d_name;
      if (entry->d_type == DT_DIR && name != "." && name != "..")
        pending.push_back(below + "/" + entry->d_name);
    }
  }
  // Scans take at most a hundredth of our time, however many groups there are.
  constexpr Nanos kPeriodPerWork = 100;
  next_scan_ = start + kPeriodPerWork * (monotonic_now() - start);
}

}  // namespace schedwhy
