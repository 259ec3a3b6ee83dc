#pragma once

#include <zstd.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/c_handle.hpp"

namespace schedwhy::store {

class Compressor {
 public:
  Compressor();
  std::string compress(std::string_view plain);

 private:
  CHandle<ZSTD_CCtx, ZSTD_freeCCtx> context_;
};

// Returns nothing for an input of 2 GB or more.
std::optional<std::string> gzip(std::string_view plain, int level);

class Decompressor {
 public:
  Decompressor();
  // False if the frame is malformed, or would give more than `limit` bytes.
  [[nodiscard]] bool decompress(std::string_view frame, std::size_t limit, std::string& plain);
  // Returns the decompressed size. The buffer gets at least `slack` bytes more than that, and never shrinks.
  std::optional<std::size_t> decompress_into(std::string_view frame, std::size_t limit, std::size_t slack,
                                             std::string& buffer);

 private:
  CHandle<ZSTD_DCtx, ZSTD_freeDCtx> context_;
};

}  // namespace schedwhy::store
