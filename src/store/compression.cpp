#include "store/compression.hpp"

#include <new>

namespace schedwhy::store {

Compressor::Compressor() : context_(ZSTD_createCCtx()) {
  if (!context_) throw std::bad_alloc();
}

std::string Compressor::compress(std::string_view plain) {
  // Higher levels find little more in byte planes, and the recorder's time disturbs what it records.
  constexpr int kLevel = 1;
  std::string frame(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size =
      ZSTD_compressCCtx(context_.get(), frame.data(), frame.size(), plain.data(), plain.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // with room for the bound, nothing else can fail
  frame.resize(size);
  return frame;
}

Decompressor::Decompressor() : context_(ZSTD_createDCtx()) {
  if (!context_) throw std::bad_alloc();
}

bool Decompressor::decompress(std::string_view frame, std::size_t limit, std::string& plain) {
  // "Unknown" and "error" are the two largest values, so the limit rejects them too.
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > limit) return false;
  plain.resize(size);
  return ZSTD_decompressDCtx(context_.get(), plain.data(), plain.size(), frame.data(), frame.size()) == size;
}

}  // namespace schedwhy::store
