#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

// The outer layer of a trace file: a signature, then checksummed blocks. See docs/trace-format.md.

namespace schedwhy::store {

constexpr std::uint32_t kFormatVersion = 3;
constexpr std::string_view kSignature = "\x89SCHEDWHY\r\n\x1a";
constexpr std::size_t kFileHeaderSize = 16;
constexpr std::size_t kBlockHeaderSize = 24;
// No real block comes near this size. It bounds the memory that a forged header can ask for.
constexpr std::size_t kMaxBlockSize = std::size_t{256} << 20;

enum class BlockKind : std::uint32_t { opening = 1, chunk = 2, closing = 3, stacks = 4, index = 5 };

std::string file_header();
// Fails if the file is not one of our traces, and says what it is if that can be told. The message is written
// to follow the file's name.
Result<> check_file_header(std::string_view first_bytes);

std::string make_block(BlockKind kind, std::string_view payload);
// The checksum of the payload, from the header of a block.
std::uint64_t checksum_of_block(std::string_view block);

struct BlockPlace {
  BlockKind kind{};
  std::uint64_t offset = 0;  // of the payload
  std::uint32_t size = 0;
  bool after_damage = false;  // Unreadable bytes lie between this block and the one before.
  std::uint64_t checksum = 0;
};

// Walks over the intact blocks of a file, and searches for the next one after damage.
class BlockScanner {
 public:
  BlockScanner(int fd, std::uint64_t file_size) : fd_(fd), file_size_(file_size) {}

  // Returns nothing at the end of the file. A last block that is only partly written is ignored.
  Result<std::optional<BlockPlace>> next(std::string& payload);

 private:
  // Returns nothing if no sound header is there.
  Result<std::optional<BlockPlace>> read_header(std::uint64_t offset) const;
  Result<> seek_next_marker();

  int fd_;
  std::uint64_t file_size_;
  std::uint64_t offset_ = kFileHeaderSize;
  std::uint64_t wasted_bytes_ = 0;
  std::string window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace schedwhy::store
