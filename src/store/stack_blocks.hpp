#pragma once

// A trace's StackTable is stored in pieces: each block holds what was added since the one before.

#include <array>

#include "event/stacks.hpp"
#include "store/compression.hpp"

namespace schedwhy::store {

class StackBlockWriter {
 public:
  // The payload of the next block, or nothing once all of the table is stored.
  std::string next(const StackTable& table, Compressor& compressor);

 private:
  std::array<std::uint32_t, 5> stored_{1, 1, 1, 1, 1};  // of each list
};

class StackBlockReader {
 public:
  // False if the block is unsound. Entries of missing blocks are blank, as many as `offset` bytes can hide.
  [[nodiscard]] bool take(std::string_view payload, std::uint64_t offset, Decompressor& decompressor);
  // Every index in it is in range, and no stack is deeper than kDeepestStack.
  std::shared_ptr<const StackTable> finish();

 private:
  StackTable table_;
};

}  // namespace schedwhy::store
