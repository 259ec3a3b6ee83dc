#pragma once

#include <functional>
#include <memory>

#include "store/input_file.hpp"
#include "store/scratch_file.hpp"

// xz, bzip2, lz4, zip and tar around a trace. InputFile itself undoes gzip and zstd.

namespace schedwhy::imports {

bool is_archive(const store::InputFile& input);

struct Unpacked {
  store::InputFile trace;
  std::unique_ptr<store::ScratchFolder> folder = {};  // holds it, if it is CTF
  bool cut_short = false;
};

// Finds the one trace in it. `is_trace` tells that from the other files of a zip or tar.
Result<Unpacked> unpack(store::InputFile archive,
                        const std::function<bool(const store::InputFile&)>& is_trace);

}  // namespace schedwhy::imports
