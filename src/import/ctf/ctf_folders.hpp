#pragma once

#include <filesystem>
#include <vector>

#include "store/input_file.hpp"

// What is looked at in a CTF trace before the library gets it.

namespace schedwhy::imports {

// The folders that hold a file `metadata`. A session has one for the kernel and some for programs, and all of
// them again for each rotation.
struct CtfFolders {
  static constexpr int kMostEntries = 100'000;

  // In a folder, or around a metadata file that was named.
  static CtfFolders find(const store::InputFile& input);

  std::vector<std::filesystem::path> traces;
  std::vector<std::filesystem::path> unreadable;
  bool is_too_large = false;
};

struct CtfOutline {
  // Refuses what would hang the library.
  static Result<CtfOutline> of(const std::filesystem::path& folder);

  bool is_version_2 = false;
  std::uint64_t bytes = 0;
};

Error damaged_metadata(const std::filesystem::path& folder);

}  // namespace schedwhy::imports
