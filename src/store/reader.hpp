#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "base/descriptor.hpp"
#include "event/trace_outline.hpp"
#include "store/chunk.hpp"
#include "store/index.hpp"

namespace schedwhy::store {

struct ChunkPlace {
  TimeRange range;
  bool full = false;          // its checkpoint lists every living thread
  bool after_damage = false;  // the time since the chunk before is unreadable
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t event_count = 0;
};

// An open trace file. Opening it checks every checksum and reads the threads' identities, but decodes no
// event.
class TraceFile {
 public:
  // `name` is for messages.
  static Result<TraceFile> open(Descriptor fd, std::string name);

  const TraceOutline& outline() const { return outline_; }
  const std::vector<ChunkPlace>& chunks() const { return chunks_; }

  // It is null for a damaged file, and once the index is ignored.
  Index* index() const { return index_.get(); }
  void ignore_index() { index_.reset(); }
  // Turns an id of the writer, as the index has them, into the outline's.
  std::optional<ThreadId> id_of_stored(ThreadId stored) const;

  // Replaces the outline, and makes every reader pass each batch through `edit`, which may be called from any
  // thread. The checkpoints are not edited, so `edit` must not change any thread's states.
  void filter(TraceOutline outline, std::function<void(Batch&)> edit) {
    outline_ = std::move(outline);
    edit_ = std::move(edit);
    ignore_index();
  }

 private:
  friend class ChunkReader;
  class Scan;

  Descriptor fd_;
  std::string name_;
  TraceOutline outline_;
  std::vector<ChunkPlace> chunks_;
  // Maps the ids in the file to dense ones. The stored ids have holes where chunks are missing, and a forged
  // one could be huge.
  std::unordered_map<ThreadId, ThreadId> id_of_stored_;
  std::shared_ptr<const StackTable> stored_stacks_;
  std::function<void(Batch&)> edit_;
  std::unique_ptr<Index> index_;
};

// Decodes chunks, in any order. Each thread needs its own reader; the file can be shared.
class ChunkReader {
 public:
  explicit ChunkReader(const TraceFile& file);
  ~ChunkReader();

  // Every id, core and time that `open` and `next` return has been checked. Each result stays valid until the
  // next call of the same method.
  Result<const Checkpoint*> open(std::size_t index);
  // The open chunk's next few events, or null after the last.
  Result<const Batch*> next();

 private:
  struct Buffers;

  bool decode_chunk();
  Error impossible_values() const;

  const TraceFile& file_;
  std::unique_ptr<Buffers> buffers_;
  const ChunkPlace* place_ = nullptr;
  Checkpoint entry_;
  Batch batch_;
};

}  // namespace schedwhy::store
