#include "sys/file_stamp.hpp"

#include <fmt/core.h>
#include <sys/xattr.h>

#include <array>

#include "base/strings.hpp"

namespace schedwhy {
namespace {

// Its value is the writer, the size and the time of the last change, with spaces between.
constexpr const char* kAttribute = "user.schedwhy.writer";

// The inode is left out, so that a copy which keeps times and attributes is still ours.
std::string size_and_time(int fd) {
  struct stat status{};
  fstat(fd, &status);
  const FileVersion version = FileVersion::of(status);
  return fmt::format("{} {}", version.size, version.modified);
}

}  // namespace

FileVersion FileVersion::of(const struct stat& status) {
  // The arithmetic is unsigned, since a file may carry a date that overflows.
  const auto modified = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * kSecond + status.st_mtim.tv_nsec;
  return {status.st_dev, status.st_ino, status.st_size, static_cast<Nanos>(modified)};
}

FileVersion FileVersion::at(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? of(status) : FileVersion();
}

void write_stamp(int fd, std::string_view writer) {
  const std::string value = fmt::format("{} {}", writer, size_and_time(fd));
  fsetxattr(fd, kAttribute, value.data(), value.size(), 0);
}

Stamp read_stamp(int fd, std::string_view writer) {
  std::array<char, 128> value{};
  const ssize_t size = fgetxattr(fd, kAttribute, value.data(), value.size());
  if (size < 0) return errno == ENOTSUP ? Stamp::unsupported : Stamp::none;
  const auto [name, rest] = split_once({value.data(), static_cast<std::size_t>(size)}, ' ');
  if (rest == size_and_time(fd)) return name == writer ? Stamp::valid : Stamp::other;
  return name == writer ? Stamp::outdated : Stamp::none;
}

}  // namespace schedwhy
