#pragma once

#include "base/descriptor.hpp"

namespace schedwhy::store {

// A private file in $TMPDIR that vanishes when it is closed.
Result<Descriptor> create_scratch_file();
// A private folder in $TMPDIR, which is removed with its contents. The path is empty if none could be made.
struct ScratchFolder {
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path;
};

// Turns the system's error from writing a scratch file into a message for the user. `name` is that of the
// file being read.
Error scratch_write_failure(const std::string& name, const Error& cause);

}  // namespace schedwhy::store
