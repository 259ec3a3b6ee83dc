#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "base/result.hpp"
#include "store/chunk.hpp"
#include "store/index.hpp"

namespace schedwhy::store {

// Threads that have ended may be missing: an earlier chunk says who they were.
using Identities = std::unordered_map<ThreadId, ThreadInfo>;

// Receives whole blocks. If the block is a chunk, `chunk` points at it, but only its times and `full` are
// still valid. Otherwise it is null.
using BlockSink = std::function<Result<>(std::string_view bytes, const Chunk* chunk)>;
BlockSink sink_to(int fd);

// Appends to a trace file. Each call writes whole blocks, so the file is readable wherever the writing stops.
// An error holds only the system's message, so the caller must add the file's name.
class Writer {
 public:
  explicit Writer(BlockSink sink);
  explicit Writer(int fd) : Writer(sink_to(fd)) {}
  Writer(Writer&&) noexcept;
  ~Writer();

  Result<> open(const TraceInfo& info);
  // Renumbers the chunk's threads in place, so the chunk is of no use afterwards.
  Result<> write(Chunk& chunk, const Identities& identities);
  // Writes the entries that the table has gained since the last call. `write` calls this for its chunk's
  // table.
  Result<> write_stacks(const StackTable& stacks);
  Result<> write_index(const IndexEntry& entry) { return append(make_index_block(entry, digest_)); }
  // Appends a block that another Writer of the same capture has made.
  Result<> append(std::string_view bytes, const Chunk* chunk = nullptr);
  Result<> close(Nanos end);

  std::uint64_t bytes_written() const { return bytes_written_; }

 private:
  struct Coders;

  void give_places(Chunk& chunk);

  BlockSink sink_;
  std::uint64_t bytes_written_ = 0;
  ChunkDigest digest_;
  TraceInfo info_;
  std::unique_ptr<Coders> coders_;
  // Each ThreadId's place in the chunk, or 0 if the chunk does not mention it.
  std::vector<ThreadId> place_of_;
  std::vector<ThreadId> ids_;
};

}  // namespace schedwhy::store
