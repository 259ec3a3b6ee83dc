#pragma once

#include "base/descriptor.hpp"
#include "sys/output_rules.hpp"

namespace schedwhy {

// What is in the place of a file that we want to write. Every writer's leave to replace a file comes from
// here.
struct ExistingFile {
  enum class Kind : std::uint8_t {
    none,
    empty,    // as mktemp makes it: there is nothing to lose
    ours,     // the same command wrote it, and it is no input
    busy,     // another process is writing it
    movable,  // another command's trace, or a file whose writer cannot be told: it may get another name
    foreign,  // it must stay as it is
  };

  // Follows no link, and opens only a regular file, for reading.
  static ExistingFile inspect(int folder, const std::string& name, const OutputRules& rules);

  Kind kind = Kind::none;
  std::string reason = {};  // for busy, movable and foreign: the words after "FILE, which"
  FileVersion version = {};
  Descriptor lock = {};  // makes it busy for other writers, so that only one of them moves it
};

// Marks a file as busy until the descriptor and its copies are closed. Returns false if it is busy already.
bool lock_file(int fd);

// The input folder in which a new file in `folder` would be taken for a part of the trace, or null.
const std::string* input_around(int folder, const OutputRules& rules);

}  // namespace schedwhy
