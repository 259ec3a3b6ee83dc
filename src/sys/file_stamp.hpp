#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.hpp"

// A CSV table or web page that we wrote looks like anyone else's. So an extended attribute, the stamp,
// records which command wrote it.

namespace schedwhy {

// Identifies a file together with its content: writing to the file makes a new version. All zeros mean that
// there is no file.
struct FileVersion {
  static FileVersion of(const struct stat& status);
  // If the path is a symbolic link, this describes the link itself.
  static FileVersion at(const std::string& path);

  bool is_same_file(const FileVersion& other) const { return device == other.device && inode == other.inode; }
  bool operator==(const FileVersion&) const = default;

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  Nanos modified = 0;
};

enum class Stamp : std::uint8_t {
  valid,        // this writer wrote what the file holds now
  outdated,     // this writer wrote it, and it has changed since
  other,        // another of our commands wrote what it holds now
  none,         // no command of ours claims what it holds now
  unsupported,  // the file system keeps no extended attributes
};

// Records that `writer` wrote what the file holds now. If that fails, the only effect is that the file is
// never replaced.
void write_stamp(int fd, std::string_view writer);
Stamp read_stamp(int fd, std::string_view writer);

}  // namespace schedwhy
