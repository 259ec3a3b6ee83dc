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
  // How many entries of each of the table's five lists are stored.
  std::array<std::uint32_t, 5> stored_{1, 1, 1, 1, 1};
};

class StackBlockReader {
 public:
  // Returns false if the block is damaged. If earlier blocks are missing, their entries are left blank.
  // `offset` is the block's position in the file, which limits how many entries can really be missing.
  [[nodiscard]] bool take(std::string_view payload, std::uint64_t offset, Decompressor& decompressor);
  // Returns the table. Every index in it is in range, and no stack is deeper than kDeepestStack.
  std::shared_ptr<const StackTable> finish();

 private:
  StackTable table_;
};

}  // namespace schedwhy::store
