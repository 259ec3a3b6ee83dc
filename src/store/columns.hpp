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

class ColumnDecoder {
 public:
  // `ids` turns places into ids. Leaves out kinds that it does not know; false if anything is out of range.
  [[nodiscard]] bool decode(const StoredChunk& chunk, std::size_t cpu_slots, std::span<const ThreadId> ids,
                            Decompressor& decompressor, Batch& batch);

 private:
  bool unpack_planes(const StoredChunk& chunk, Decompressor& decompressor);
  bool decode_rest(Event& event, std::span<const ThreadId> ids, std::size_t cpu_slots,
                   std::size_t note_count);

  Columns columns_;
  Predictions predictions_;
  std::array<bool, kColumnCount> dirty_{};
  std::string plane_;
};

}  // namespace schedwhy::store
