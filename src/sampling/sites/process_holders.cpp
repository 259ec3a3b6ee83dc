#include "sampling/sites/process_holders.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "capture/objects/proc_sockets.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy::sampling {
namespace {

// Each thread lists its own children. A process with more threads or children than this is not searched.
constexpr std::size_t kMostRelatives = 64;
// Reading /proc/locks holds up all locking of files for some milliseconds. So it is read again only after the
// first of these times for a new waiter, and after the second for a known one.
constexpr Nanos kLocksPauseForNew = 200 * kMillisecond;
constexpr Nanos kLocksPauseForKnown = kSecond;
// Scans of descriptors get a fiftieth of the time. An older scan than this is not trusted.
constexpr Nanos kDescriptorScanShare = 50;
constexpr Nanos kOldestDescriptorScan = 10 * kSecond;
// This bounds the memory of a scan to about 20 MB. Past it, no end is known to be the only one.
constexpr std::size_t kMostScannedEnds = 1 << 18;

std::uint32_t innermost_pid_of(std::uint32_t pid) {
  const std::string status = read_small_file(fmt::format("/proc/{}/status", pid)).value_or("");
  const std::vector<std::string_view> ids = split(find_line(status, "NSpid:").value_or(""), '\t');
  return ids.empty() ? 0 : parse_number<std::uint32_t>(ids.back()).value_or(0);
}

std::vector<std::uint32_t> listed_children_of(std::uint32_t pid) {
  // The folder has a link for each thread, which gives their number without a listing.
  const std::string threads = fmt::format("/proc/{}/task", pid);
  struct stat status{};
  if (stat(threads.c_str(), &status) != 0 || status.st_nlink > kMostRelatives) return {};
  std::vector<std::uint32_t> children;
  for (const std::uint32_t tid : list_ids(threads)) {
    const std::string text = read_small_file(fmt::format("{}/{}/children", threads, tid)).value_or("");
    for (const std::string_view child : split(text, ' '))
      children.push_back(parse_number<std::uint32_t>(child).value_or(0));
    if (children.size() > kMostRelatives) return {};
  }
  return children;
}

enum class EndKind : std::uint8_t { reads_pipe, writes_pipe, socket };

std::uint64_t key_of_end(std::uint64_t inode, EndKind kind) {
  return inode << 2 | static_cast<std::uint64_t>(kind);
}

// The permissions of a descriptor's link show how it was opened.
mode_t access_of_link(int folder, const char* link) {
  struct stat status{};
  return fstatat(folder, link, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_mode & (S_IRUSR | S_IWUSR) : 0;
}

}  // namespace

WaitHolder awaited_child(const Waiter& waiter, std::uint32_t wanted) {
  if (wanted != 0 && !waiter.is_nested) return {wanted};
  std::vector<std::uint32_t> children = listed_children_of(waiter.pid);
  if (wanted != 0)
    std::erase_if(children, [wanted](std::uint32_t child) { return innermost_pid_of(child) != wanted; });
  return {children.size() == 1 ? children[0] : 0};
}

// A holder's line is like "1: POSIX ADVISORY WRITE 12 08:01:345 0 EOF". Those of its waiters follow, with an
// arrow after the number. A lock of an open file description has the pid -1.
void FileLockHolders::read() {
  holders_.clear();
  read_from_ = monotonic_now();
  const std::string text = read_small_file("/proc/locks").value_or("");
  read_at_ = monotonic_now();
  std::uint32_t holder = 0;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    const bool waits = fields.size() > 1 && fields[1] == "->";
    const std::size_t at = waits ? 5 : 4;
    if (fields.size() <= at + 1) continue;
    const std::uint32_t pid = parse_number<std::uint32_t>(fields[at]).value_or(0);
    if (!waits) holder = pid;
    const auto inode = parse_number<std::uint64_t>(fields[at + 1].substr(fields[at + 1].rfind(':') + 1));
    if (!waits || !inode) continue;
    if (std::uint32_t& known = holders_.try_emplace({pid, *inode}, holder).first->second; known != holder)
      known = 0;
  }
}

WaitHolder FileLockHolders::find(std::uint32_t pid, std::uint64_t inode, Nanos since) {
  const std::pair key(pid, inode);
  // An older reading shows the holder for an earlier wait of that process.
  const auto is_known = [&] { return read_from_ >= since && holders_.contains(key); };
  if (monotonic_now() - read_at_ >= (is_known() ? kLocksPauseForKnown : kLocksPauseForNew)) read();
  if (!is_known()) return {0, 0, WaitHolder::Change::rarely};
  const std::uint32_t holder = holders_.at(key);
  // Within one process, the pid does not say which thread has the lock.
  return {holder == pid ? 0 : holder, 0, WaitHolder::Change::often};
}

WaitHolder OtherEnds::find(const Waiter& waiter, const std::string& folder, int fd, const OpenFile& file) {
  if (!file.name.empty()) return {};
  std::uint64_t inode = file.inode;
  EndKind kind = EndKind::socket;
  if (S_ISSOCK(file.mode)) {
    inode = socket_of(folder, fd, file.inode).peer_inode;
    if (inode == 0) return {};
  } else {
    const mode_t access = access_of_link(AT_FDCWD, fmt::format("{}/fd/{}", folder, fd).c_str());
    if (access != S_IRUSR && access != S_IWUSR) return {};
    kind = access == S_IRUSR ? EndKind::writes_pipe : EndKind::reads_pipe;
  }
  const WaitHolder nobody{0, 0, WaitHolder::Change::rarely};
  const auto found = index_.find(key_of_end(inode, kind));
  if (found != index_.end() && monotonic_now() - scanned_at_ < kOldestDescriptorScan) {
    const auto [pid, number] = found->second;
    if (pid == 0 || pid == waiter.pid) return nobody;
    const std::optional<OpenFile> now = open_file_of(fmt::format("/proc/{}", pid), number);
    if (now && now->inode == inode) return {pid, 0, WaitHolder::Change::rarely};
  }
  is_wanted_ = true;
  return nobody;
}

void OtherEnds::scan_descriptor(const char* name) {
  const std::optional<int> fd = parse_number<int>(name);
  std::array<char, 32> room{};
  if (!fd || readlinkat(dirfd(listing_.get()), name, room.data(), room.size() - 1) < 0) return;
  const auto [type, rest] = split_once(room.data(), '[');
  const auto inode = parse_number<std::uint64_t>(split_once(rest, ']').first);
  if (!inode || next_index_.size() >= kMostScannedEnds) return;
  const auto add = [&](EndKind kind) {
    End& end = next_index_.try_emplace(key_of_end(*inode, kind), End{pids_.back(), *fd}).first->second;
    if (end.pid != pids_.back()) end.pid = 0;
  };
  if (type == "socket:") add(EndKind::socket);
  const mode_t access = type == "pipe:" ? access_of_link(dirfd(listing_.get()), name) : 0;
  if ((access & S_IRUSR) != 0) add(EndKind::reads_pipe);
  if ((access & S_IWUSR) != 0) add(EndKind::writes_pipe);
}

bool OtherEnds::scan_until(Nanos deadline) {
  const Nanos start = monotonic_now();
  if (pids_.empty()) {
    if (!is_wanted_ || start < rest_until_) return false;
    pids_ = list_ids("/proc");
  }
  Nanos now = start;
  for (; !pids_.empty() && now < deadline; now = monotonic_now()) {
    if (!listing_) listing_.reset(opendir(fmt::format("/proc/{}/fd", pids_.back()).c_str()));
    if (const dirent* entry = listing_ ? readdir(listing_.get()) : nullptr) {
      scan_descriptor(entry->d_name);
    } else {
      listing_.reset();
      pids_.pop_back();
    }
  }
  cost_ += std::min(now, deadline) - start;
  if (!pids_.empty()) return true;
  index_ = std::exchange(next_index_, {});
  if (index_.size() >= kMostScannedEnds) index_.clear();
  scanned_at_ = now;
  rest_until_ = now + kDescriptorScanShare * std::exchange(cost_, 0);
  is_wanted_ = false;
  return false;
}

}  // namespace schedwhy::sampling
