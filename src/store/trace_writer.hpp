#pragma once

#include "state/tracker.hpp"
#include "store/writer.hpp"

namespace schedwhy {

struct ChunkLimits {
  std::size_t events = 65536;
  Nanos span = 700 * kMillisecond;  // A recorder that is killed loses at most this much time.
  Nanos full_checkpoint_period = 10 * kSecond;
};

// Makes the index while a trace is written.
class Indexer {
 public:
  virtual ~Indexer() = default;
  // Is given each chunk before that is written, with the size of the file so far. It may return an entry
  // about the chunks before this one.
  virtual std::optional<store::IndexEntry> add(const store::Chunk& chunk, const store::Identities& identities,
                                               std::uint64_t file_size, bool is_last) = 0;
};

// Cuts a stream of batches into chunks, and gives each a checkpoint so that it can be read alone. An error
// holds only the system's message, so the caller must add the file's name.
class TraceWriter {
 public:
  TraceWriter(store::BlockSink sink, const TraceInfo& info, ChunkLimits limits = {});
  TraceWriter(int fd, const TraceInfo& info, ChunkLimits limits = {})
      : TraceWriter(store::sink_to(fd), info, limits) {}

  // Call it before the first batch. Without it, the trace has no index.
  void set_indexer(std::unique_ptr<Indexer> indexer) { indexer_ = std::move(indexer); }
  Result<> open() { return writer_.open(info_); }
  Result<> add(const Batch& batch);
  // Events from this time on are stored but not counted. A recorder knows its end before the last events have
  // arrived.
  void set_end(Nanos end) { counter_.range.end = end; }
  // A trace that is not complete reads as one that was cut short.
  Result<> close(bool complete = true);

  // `end_chunk` writes the current chunk now. `make_chunk_full` gives it a full checkpoint, whenever it is
  // written.
  Result<> end_chunk() { return flush(watermark(), false); }
  void make_chunk_full() { next_full_checkpoint_ = 0; }

  const EventCounts& counts() const { return counts_; }
  Nanos watermark() const { return chunk_.batch.watermark; }
  std::uint64_t bytes_written() const { return writer_.bytes_written(); }

 private:
  struct Counter : Observer {
    void on_event(const Event& event, const Batch& /*batch*/) {
      counts.add(event, range.contains(event.time));
    }
    void on_gap(const Event& event) { counts.gaps += range.contains(event.time) ? 1 : 0; }

    TimeRange range;
    EventCounts counts;
  };

  void append(const Event& event, const Batch& batch);
  void mention(ThreadId id);
  void take_checkpoint(bool full);
  Result<> flush(Nanos end, bool last);

  TraceInfo info_;
  ChunkLimits limits_;
  store::Writer writer_;
  std::unique_ptr<Indexer> indexer_;
  store::Chunk chunk_;
  store::Identities identities_;
  Counter counter_;
  Tracker<Counter> tracker_;
  EventCounts counts_;
  std::vector<ThreadId> followed_;  // The living threads, and those that the current chunk mentions.
  enum class Mark : std::uint8_t { none, followed, mentioned };
  std::vector<Mark> marks_;  // by id
  Nanos chunk_start_ = 0;
  Nanos next_full_checkpoint_ = 0;
};

}  // namespace schedwhy
