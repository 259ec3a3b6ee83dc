#pragma once

#include <filesystem>
#include <vector>

#include "store/input_file.hpp"

// The checks on a CTF trace that run before libbabeltrace2 opens it.

namespace schedwhy::imports {

// The folders that hold a file named `metadata`. An LTTng session has one for the kernel and some for user
// programs, and repeats them for each rotation.
struct CtfFolders {
  // This stops the search in a folder that was named by mistake, such as the root.
  static constexpr int kMostEntries = 100'000;

  // Searches a folder. If the user named a metadata file, the result is the folder that holds it.
  static CtfFolders find(const store::InputFile& input);

  std::vector<std::filesystem::path> traces;
  std::vector<std::filesystem::path> unreadable;
  bool is_too_large = false;
};

struct CtfOutline {
  // Fails for a trace that would make the library hang.
  static Result<CtfOutline> of(const std::filesystem::path& folder);

  bool is_version_2 = false;
  std::uint64_t bytes = 0;
};

Error damaged_metadata(const std::filesystem::path& folder);

}  // namespace schedwhy::imports
