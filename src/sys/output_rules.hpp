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
  // Otherwise a file with the signature counts as this command's, unless its stamp names another.
  bool needs_stamp = false;
  Earlier earlier = Earlier::kept_as_old;
  mode_t mode = 0600;
  std::string_view option = "-o";        // that names the file, for messages
  std::vector<std::string> inputs = {};  // paths that the command reads; they need not exist
  // What had the name when the command started, if that was well before `create`. A file that has appeared
  // since belongs to a run beside this one.
  std::optional<FileVersion> at_start = {};
  // A free path in the same folder, for when another file holds on to the name. Without it, that is an error.
  std::function<Result<std::string>()> free_path = {};
};

}  // namespace schedwhy
