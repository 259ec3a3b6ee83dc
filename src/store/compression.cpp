#include "store/compression.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <new>

namespace schedwhy::store {

Compressor::Compressor() : context_(ZSTD_createCCtx()) {
  if (!context_) throw std::bad_alloc();
}

std::string Compressor::compress(std::string_view plain) {
  // Higher levels gain little on byte planes, and the recorder's CPU time disturbs the program that it
  // records.
  constexpr int kLevel = 1;
  std::string frame(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size =
      ZSTD_compressCCtx(context_.get(), frame.data(), frame.size(), plain.data(), plain.size(), kLevel);
  // The output has enough room, so only an allocation can have failed.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  frame.resize(size);
  return frame;
}

std::optional<std::string> gzip(std::string_view plain, int level) {
  constexpr int kGzipWindow = 15 + 16;
  z_stream stream{};
  if (plain.size() > INT32_MAX ||
      deflateInit2(&stream, level, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    return std::nullopt;
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

Decompressor::Decompressor() : context_(ZSTD_createDCtx()) {
  if (!context_) throw std::bad_alloc();
}

std::optional<std::size_t> Decompressor::decompress_into(std::string_view frame, std::size_t limit,
                                                         std::size_t slack, std::string& buffer) {
  // "Unknown" and "error" are the two largest values, so the limit rejects them too.
  const unsigned long long claimed = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (claimed > limit) return std::nullopt;
  const auto size = static_cast<std::size_t>(claimed);
  if (buffer.size() < size + slack) buffer.resize(size + slack);
  if (ZSTD_decompressDCtx(context_.get(), buffer.data(), size, frame.data(), frame.size()) != size)
    return std::nullopt;
  return size;
}

bool Decompressor::decompress(std::string_view frame, std::size_t limit, std::string& plain) {
  const std::optional<std::size_t> size = decompress_into(frame, limit, 0, plain);
  if (size) plain.resize(*size);
  return size.has_value();
}

}  // namespace schedwhy::store
