#include "capture/marks/area_finder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "sys/files.hpp"

namespace schedwhy {
namespace {

std::string read_link(const char* path, int folder = AT_FDCWD) {
  std::array<char, 64> target{};
  const ssize_t size = readlinkat(folder, path, target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

// An abstract socket belongs to a network namespace, and from another user namespace we look like nobody.
std::string namespaces_of(const std::string& process) {
  return read_link(("/proc/" + process + "/ns/net").c_str()) +
         read_link(("/proc/" + process + "/ns/user").c_str());
}

std::optional<std::uint32_t> own_pid_of(std::uint32_t pid) {
  const std::string status = read_small_file(fmt::format("/proc/{}/status", pid)).value_or("");
  const auto pids = split(find_line(status, "NStgid:").value_or(""), '\t');
  return pids.empty() ? pid : parse_number<std::uint32_t>(pids.back());
}

}  // namespace

AreaFinder::AreaFinder(bool we_listen) : we_listen_(we_listen), our_namespaces_(namespaces_of("self")) {}

void AreaFinder::add(std::uint32_t pid, Nanos due) {
  if (waiting_.insert(pid).second) visits_.emplace(due, Visit{pid});
}

std::optional<AreaFinder::Search> AreaFinder::begin(Visit visit) const {
  CHandle<DIR, closedir> files(opendir(fmt::format("/proc/{}/fd", visit.pid).c_str()));
  if (!files) return std::nullopt;
  const std::string namespaces = namespaces_of(std::to_string(visit.pid));
  return Search{visit, std::move(files), !we_listen_ || namespaces != our_namespaces_};
}

void AreaFinder::try_file(const char* name, const Found& found) const {
  const int folder = dirfd(search_->files.get());
  if (read_link(name, folder) != "/memfd:" SCHEDWHY_AREA_NAME_ " (deleted)") return;
  // By now the number may stand for something that acts on being opened.
  const std::uint32_t pid = search_->visit.pid;
  auto area = MarkArea::open(Descriptor(openat(folder, name, O_PATH | O_CLOEXEC)), pid);
  if (area && area->maker() == own_pid_of(pid)) found(std::move(*area), search_->out_of_earshot);
}

void AreaFinder::search(Nanos now, std::size_t budget, const Found& found) {
  constexpr std::size_t kCallsToBegin = 6;
  for (std::size_t calls = 0; calls < budget; ++calls) {
    if (!search_) {
      if (visits_.empty() || visits_.begin()->first > now) return;
      const Visit visit = visits_.extract(visits_.begin()).mapped();
      if (waiting_.erase(visit.pid) == 0) continue;
      search_ = begin(visit);
      calls += kCallsToBegin;
    } else if (const dirent* entry = readdir(search_->files.get())) {
      if (entry->d_name[0] != '.') try_file(entry->d_name, found);
    } else {
      const Visit done = search_->visit;
      const Nanos pause = std::clamp(2 * done.pause, 25 * kMillisecond, 2 * kSecond);
      if (search_->out_of_earshot && waiting_.insert(done.pid).second)
        visits_.emplace(now + pause, Visit{done.pid, pause});
      search_.reset();
    }
  }
}

}  // namespace schedwhy
