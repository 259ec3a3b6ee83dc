#pragma once

#include <array>
#include <span>
#include <vector>

#include "store/compression.hpp"
#include "store/schema.hpp"

// Events as columns. What the events before predict is XORed away, and each column is split into byte
// planes, so most planes are all zero and are left out.

namespace schedwhy::store {

constexpr std::size_t kMaxChunkEvents = std::size_t{1} << 18;

enum Column : std::uint32_t { kTag, kDeltaLow, kDeltaHigh, kCpu, kSubject, kActor, kArg, kColumnCount };
using Columns = std::array<std::vector<std::uint32_t>, kColumnCount>;

// What coder and decoder both remember of the events so far. Threads are places in the chunk.
struct Predictions {
  std::vector<ThreadId> holder;  // by core
  std::vector<CpuId> last_cpu;   // by thread

  void reset(std::size_t cpu_slots, std::size_t places) {
    holder.assign(cpu_slots, 0);
    last_cpu.assign(places, 0);
  }
};

class ColumnEncoder {
 public:
  // The events name threads by their places in the chunk, which are below `places`.
  std::vector<Plane> encode(std::span<const Event> events, Nanos start, std::size_t cpu_slots,
                            std::size_t places, Compressor& compressor);

 private:
  Columns columns_;
  Predictions predictions_;
};

// Decodes a few events at a time, so that they are still in the cache when they are used.
class ColumnDecoder {
 public:
  // Both return false if anything is out of range.
  [[nodiscard]] bool start(const StoredChunk& chunk, std::size_t cpu_slots, std::size_t places,
                           Decompressor& decompressor);
  // `ids` turns places into ids. Leaves out the kinds that it does not know.
  [[nodiscard]] bool decode_next(std::span<const ThreadId> ids, Batch& batch);
  bool done() const { return position_ == count_; }

 private:
  static constexpr std::size_t kSlice = 512;

  void gather_slice();
  bool decode_rest(Event& event, std::span<const ThreadId> ids, const Batch& batch);

  std::array<std::array<std::string, 4>, kColumnCount> planes_;  // empty where all zero
  std::array<std::array<std::uint32_t, kSlice>, kColumnCount> slice_{};
  Predictions predictions_;
  std::size_t count_ = 0;
  std::size_t position_ = 0;
  Nanos time_ = 0;
  Nanos end_ = 0;
};

}  // namespace schedwhy::store
