#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace schedwhy {

// A line of /proc/PID/maps that maps a file.
struct FileMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  // On overlayfs and btrfs, this differs from the device that stat gives.
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  bool writable = false;
  bool executable = false;
  bool shared = false;
  std::string path;      // as the process sees it
  bool deleted = false;  // if so, the path leads elsewhere or nowhere
};

// `parse_mappings` includes the mappings without a file. Their paths are empty, or like "[vdso]".
std::vector<FileMapping> parse_mappings(std::string_view maps);
std::vector<FileMapping> parse_file_mappings(std::string_view maps);
// The list is empty if the process has exited, or if we may not inspect it.
std::vector<FileMapping> file_mappings_of(std::uint32_t pid);

}  // namespace schedwhy
