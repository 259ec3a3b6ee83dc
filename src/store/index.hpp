#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/blocks.hpp"

// The blocks of a trace's index. This layer only keeps them, and analysis/index says what they hold.

namespace schedwhy::store {

struct IndexEntry {
  std::string key;           // It names the content, and the version of the rules that made it.
  std::uint32_t chunks = 0;  // It is about so many chunks before it. With 0, it is about the whole trace.
  std::string data;          // compressed

  static IndexEntry of(std::string key, std::uint32_t chunks, std::string_view plain);
};

// Stands for the content and the order of a file's chunks so far. An entry that was made for other chunks is
// ignored.
struct ChunkDigest {
  std::uint64_t value = 0;

  void add(std::uint64_t checksum) { value = (value ^ checksum) * 0x9e37'79b9'7f4a'7c15 + 1; }
};

std::string make_index_block(const IndexEntry& entry, ChunkDigest chunks);

// The entries that an open file has. They are read when they are asked for.
class Index {
 public:
  struct Part {
    std::size_t first_chunk = 0;
    std::size_t end_chunk = 0;
    BlockPlace block;
  };

  // The descriptor must outlive it.
  explicit Index(int fd) : fd_(fd) {}

  // Call these for the blocks in the order of the file.
  void add_chunk(const BlockPlace& block);
  void add_entry(const BlockPlace& block, std::string_view payload);

  // The entries with this key that are about some of the chunks. They are in order, and do not overlap.
  std::vector<Part> parts(const std::string& key) const;
  // These two return nothing if the entry is missing or unreadable.
  std::optional<std::string> read(const Part& part) const;
  std::optional<std::string> read_whole(const std::string& key) const;
  bool has_whole_entries() const { return !whole_.empty(); }
  // The size of all entries in the file.
  std::uint64_t bytes() const { return bytes_; }
  ChunkDigest digest() const { return digest_; }

  // While this is set, queries add the entries that they miss, for the caller to append to the file. Only one
  // thread may ask then.
  std::optional<std::vector<IndexEntry>> collected;

 private:
  int fd_;
  ChunkDigest digest_;
  std::size_t chunks_ = 0;
  std::uint64_t bytes_ = 0;
  std::map<std::string, std::vector<Part>> parts_;
  std::map<std::string, BlockPlace> whole_;
};

}  // namespace schedwhy::store
