#pragma once

#include <functional>
#include <memory>

#include "store/input_file.hpp"
#include "store/scratch_file.hpp"

// Opens a trace that is packed with xz, bzip2, lz4, zip or tar. InputFile itself handles gzip and zstd.

namespace schedwhy::imports {

bool is_archive(const store::InputFile& input);

struct Unpacked {
  store::InputFile trace;
  // For a CTF trace, the folder that it was unpacked into.
  std::unique_ptr<store::ScratchFolder> folder = {};
  bool cut_short = false;
};

// Finds the only trace in the archive. `is_trace` tells a trace from the other files of a zip or tar.
Result<Unpacked> unpack(store::InputFile archive,
                        const std::function<bool(const store::InputFile&)>& is_trace);

}  // namespace schedwhy::imports
