#include "store/index.hpp"

#include "base/descriptor.hpp"
#include "store/compression.hpp"
#include "store/schema.hpp"

namespace schedwhy::store {
namespace {

std::optional<std::string> unpack_entry(std::string_view frame) {
  // Real entries shrink to a half or a fifth. The limit keeps a small forged one from taking gigabytes.
  constexpr std::size_t kMostRatio = 64, kAlwaysAllowed = 1 << 20;
  const std::size_t limit = kAlwaysAllowed + std::min(frame.size(), kMaxBlockSize / kMostRatio) * kMostRatio;
  std::string plain;
  if (!Decompressor().decompress(frame, limit, plain)) return std::nullopt;
  return plain;
}

}  // namespace

IndexEntry IndexEntry::of(std::string key, std::uint32_t chunks, std::string_view plain) {
  return {std::move(key), chunks, Compressor().compress(plain)};
}

std::string make_index_block(const IndexEntry& entry, ChunkDigest chunks) {
  return make_block(BlockKind::index,
                    encode(StoredIndexEntry{entry.key, entry.chunks, chunks.value, entry.data}));
}

void Index::add_chunk(const BlockPlace& block) {
  digest_.add(block.checksum);
  ++chunks_;
  whole_.clear();
}

void Index::add_entry(const BlockPlace& block, std::string_view payload) {
  bytes_ += kBlockHeaderSize + block.size;
  StoredIndexEntry entry;
  if (!decode(payload, entry) || entry.digest != digest_.value || entry.chunks > chunks_) return;
  if (entry.chunks == 0) {
    whole_[std::string(entry.key)] = block;
    return;
  }
  std::vector<Part>& parts = parts_[std::string(entry.key)];
  const std::size_t first = chunks_ - entry.chunks;
  if (parts.empty() || parts.back().end_chunk <= first) parts.push_back({first, chunks_, block});
}

std::vector<Index::Part> Index::parts(const std::string& key) const {
  const auto found = parts_.find(key);
  return found == parts_.end() ? std::vector<Part>() : found->second;
}

std::optional<std::string> Index::read(const Part& part) const {
  std::string payload;
  StoredIndexEntry entry;
  if (!read_at(fd_, part.block.offset, part.block.size, payload) || !decode(payload, entry))
    return std::nullopt;
  return unpack_entry(entry.data);
}

std::optional<std::string> Index::read_whole(const std::string& key) const {
  if (const auto found = whole_.find(key); found != whole_.end()) return read({0, chunks_, found->second});
  if (!collected) return std::nullopt;
  const auto fresh = std::ranges::find(*collected, key, &IndexEntry::key);
  return fresh == collected->end() ? std::nullopt : unpack_entry(fresh->data);
}

}  // namespace schedwhy::store
