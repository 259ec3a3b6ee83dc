#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.hpp"

// A CSV table or a page of ours looks like anyone's, so an extended attribute says which command wrote it.

namespace schedwhy {

// One file with one content: writing to it makes another version. All zero stands for no file.
struct FileVersion {
  static FileVersion of(const struct stat& status);
  // Of the name itself, if that is a link.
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
  outdated,     // it did, and the file has changed since
  other,        // another of our commands wrote what it holds now
  none,         // no command of ours claims what it holds now
  unsupported,  // the file system keeps no extended attributes
};

// Notes that `writer` wrote what the file holds now. If that fails, the file is only never replaced.
void write_stamp(int fd, std::string_view writer);
Stamp read_stamp(int fd, std::string_view writer);

}  // namespace schedwhy
