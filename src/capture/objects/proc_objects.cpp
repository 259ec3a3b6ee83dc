#include "capture/objects/proc_objects.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/strings.hpp"
#include "capture/objects/proc_sockets.hpp"
#include "sys/process.hpp"

namespace schedwhy {
namespace {

// The link of a pipe or a socket is like "pipe:[123]".
std::optional<std::uint64_t> inode_in_link(std::string_view link, std::string_view start) {
  if (!link.starts_with(start) || !link.ends_with(']')) return std::nullopt;
  return parse_number<std::uint64_t>(link.substr(start.size(), link.size() - start.size() - 1));
}

OpenFile file_at_path(const std::string& link, std::string_view path) {
  constexpr std::string_view kRemoved = " (deleted)";
  const bool is_removed = path.ends_with(kRemoved);
  if (is_removed) path.remove_suffix(kRemoved.size());
  if (is_removed && path.starts_with("/memfd:")) path.remove_prefix(1);
  // The flag limits the call to what the kernel has cached. FUSE refuses even that to other users.
  struct statx status{};
  if (statx(AT_FDCWD, link.c_str(), AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE | STATX_INO, &status) !=
          0 ||
      (status.stx_mask & STATX_TYPE) == 0)
    return {S_IFREG, 0, std::string(path)};
  return {status.stx_mode, status.stx_ino, std::string(path)};
}

}  // namespace

std::optional<OpenFile> open_file_of(const std::string& folder, int fd) {
  constexpr std::string_view kWithoutInode = "anon_inode:";
  const std::string link = fmt::format("{}/fd/{}", folder, fd);
  std::array<char, PATH_MAX> room;
  const ssize_t size = readlink(link.c_str(), room.data(), room.size());
  if (size <= 0) return std::nullopt;
  const std::string_view text(room.data(), static_cast<std::size_t>(size));
  if (text.starts_with('/')) return file_at_path(link, text);
  if (const auto inode = inode_in_link(text, "pipe:[")) return OpenFile{S_IFIFO, *inode};
  if (const auto inode = inode_in_link(text, "socket:[")) return OpenFile{S_IFSOCK, *inode};
  return OpenFile{0, 0, std::string(text.substr(text.starts_with(kWithoutInode) ? kWithoutInode.size() : 0))};
}

WaitObject object_of_open_file(const std::string& folder, int fd, OpenFile file) {
  if (S_ISSOCK(file.mode) && file.name.empty())
    return object_of_socket(socket_of(folder, fd, file.inode).facts);
  return object_of_file(file.mode, file.inode, std::move(file.name));
}

WaitObject object_of_descriptor(std::uint32_t pid, int fd) {
  if (fd < 0) return {};
  std::string folder = fmt::format("/proc/{}", pid);
  std::optional<OpenFile> file = open_file_of(folder, fd);
  // A main thread that has exited has no root folder, and shows no descriptors.
  if (char first = 0; !file && readlink((folder + "/root").c_str(), &first, 1) < 0) {
    folder = proc_folder_of(pid);
    file = open_file_of(folder, fd);
  }
  return file ? object_of_open_file(folder, fd, std::move(*file)) : WaitObject();
}

}  // namespace schedwhy
