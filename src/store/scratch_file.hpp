#pragma once

#include "base/descriptor.hpp"

namespace schedwhy::store {

// A private file in $TMPDIR that vanishes when it is closed.
Result<Descriptor> create_scratch_file();
// A private folder there, which is removed with all in it. The path is empty if none could be made.
struct ScratchFolder {
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path;
};

// The system's error in writing one, in words for the user. `name` is that of the file being read.
Error scratch_write_failure(const std::string& name, const Error& cause);

}  // namespace schedwhy::store
