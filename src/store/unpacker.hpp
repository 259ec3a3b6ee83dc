#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace schedwhy::store {

// These guard against a decompression bomb. No real trace comes near this ratio, and small files are exempt.
constexpr std::uint64_t kMostUnpackedRatio = 200;
constexpr std::uint64_t kAlwaysUnpackedBytes = 32 << 20;

constexpr bool unpacks_too_far(std::uint64_t packed, std::uint64_t plain) {
  return plain > kAlwaysUnpackedBytes && plain / kMostUnpackedRatio > packed;
}

// Unpacks a stream piece by piece. Streams that follow each other count as one.
class Unpacker {
 public:
  enum class Method : std::uint8_t { deflate, zstd };  // deflate: with the header of gzip or of zlib

  explicit Unpacker(Method method);
  Unpacker(const Unpacker&) = delete;
  ~Unpacker();

  // Advances `packed` and `room` past the bytes that it has used. Returns false if the stream is damaged.
  [[nodiscard]] bool run(std::string_view& packed, std::span<char>& room);
  bool at_stream_end() const { return at_end_; }

 private:
  struct State;

  std::unique_ptr<State> state_;
  bool at_end_ = true;
};

}  // namespace schedwhy::store
