#pragma once

#include "base/descriptor.hpp"
#include "sys/output_rules.hpp"

namespace schedwhy {

// Describes the file that already has the name that we want to write. Every decision on whether a file may be
// replaced is made here.
struct ExistingFile {
  enum class Kind : std::uint8_t {
    none,
    // It has no content to lose, like a file from mktemp.
    empty,
    ours,  // the same command wrote it, and it is no input
    busy,  // another process is writing it
    // It may be renamed. It is another command's trace, or its writer is unknown.
    movable,
    foreign,  // it must stay as it is
  };

  // Follows no link, and opens only a regular file, for reading.
  static ExistingFile inspect(int folder, const std::string& name, const OutputRules& rules);

  Kind kind = Kind::none;
  // For a busy, movable or foreign file: the words that continue "FILE, which".
  std::string reason = {};
  FileVersion version = {};
  // This makes the file busy for other writers, so that only one of them moves it.
  Descriptor lock = {};
};

// Marks a file as busy until the descriptor and its copies are closed. Returns false if it is busy already.
bool lock_file(int fd);

// Returns the input that a new file in `folder` would become a part of, or null. That happens if the input is
// a trace that consists of a folder.
const std::string* input_around(int folder, const OutputRules& rules);

}  // namespace schedwhy
