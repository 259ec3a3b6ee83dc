#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "base/result.hpp"
#include "store/chunk.hpp"

namespace schedwhy::store {

// Threads that have ended may be missing: an earlier chunk says who they were.
using Identities = std::unordered_map<ThreadId, ThreadInfo>;

// Takes whole blocks. `chunk` is what the block holds, of which only its times and `full` are left, or null.
using BlockSink = std::function<Result<>(std::string_view bytes, const Chunk* chunk)>;
BlockSink sink_to(int fd);

// Appends to a trace file. Each call writes whole blocks, so the file is readable whenever it stops.
// Errors hold the system's words alone.
class Writer {
 public:
  explicit Writer(BlockSink sink);
  explicit Writer(int fd) : Writer(sink_to(fd)) {}
  Writer(Writer&&) noexcept;
  ~Writer();

  Result<> open(const TraceInfo& info);
  // Renumbers the chunk's threads in place, so the chunk is of no use afterwards.
  Result<> write(Chunk& chunk, const Identities& identities);
  // What the table has gained since the last call. `write` does so for the table of its chunk.
  Result<> write_stacks(const StackTable& stacks);
  // A block that another Writer of the same capture has made.
  Result<> append(std::string_view bytes, const Chunk* chunk = nullptr);
  Result<> close(Nanos end);

  std::uint64_t bytes_written() const { return bytes_written_; }

 private:
  struct Coders;

  void give_places(Chunk& chunk);

  BlockSink sink_;
  std::uint64_t bytes_written_ = 0;
  TraceInfo info_;
  std::unique_ptr<Coders> coders_;
  std::vector<ThreadId> place_of_;  // by id; 0 while the chunk has not mentioned it
  std::vector<ThreadId> ids_;
};

}  // namespace schedwhy::store
