#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sys/file_stamp.hpp"

namespace schedwhy {

// How one command writes its files.
struct OutputRules {
  // What becomes of a file that the same command wrote under that name before.
  enum class Earlier : std::uint8_t {
    kept_as_old,  // it becomes NAME.old
    replaced,     // in one step
    left,         // it keeps the name
  };

  std::string_view writer;  // the command, like "export"
  // What a file in this format of ours starts with. Empty for a format that other tools write too.
  std::string_view signature = {};
  // If this is false, a file with the signature counts as this command's unless its stamp names another
  // command.
  bool needs_stamp = false;
  Earlier earlier = Earlier::kept_as_old;
  mode_t mode = 0600;
  std::string_view option = "-o";        // the flag that names the file, for messages
  std::vector<std::string> inputs = {};  // paths that the command reads; they need not exist
  // The file that had the name when the command started. Set this if the start was long before `create`. A
  // file that has appeared since then belongs to a concurrent run.
  std::optional<FileVersion> at_start = {};
  // Gives a free path in the same folder, for when another file keeps the name. If this is not set, that case
  // is an error.
  std::function<Result<std::string>()> free_path = {};
};

}  // namespace schedwhy
