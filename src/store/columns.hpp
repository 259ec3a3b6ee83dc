#pragma once

#include <array>
#include <span>
#include <vector>

#include "store/planes.hpp"
#include "store/predictions.hpp"

// Events as columns, which hold only what the events before do not predict. See docs/trace-format.md.

namespace schedwhy::store {

// All but the first two have values only for the events whose tags ask for them.
enum Column : std::uint32_t {
  kTag,
  kDelta,
  kDeltaMiddle,
  kDeltaHigh,
  kCpu,
  kKind,
  kNext,
  kSubject,
  kActor,
  kArg,
  kColumnCount,
};

// A tag holds a detail in its low three bits.
enum TagBit : std::uint32_t {
  kIsWaking = 8,
  kIsRare = 16,  // no plain switch or waking: see kKind
  kIsLate = 32,  // see kDeltaMiddle and kDeltaHigh
  kIsElsewhere = 64,
  kIsSurprising = 128,  // see kActor and kArg
};

class ColumnEncoder {
 public:
  // Both name threads by their places in the chunk, which are below `places`. The planes last until the next
  // call.
  std::vector<Plane> encode(const Checkpoint& entry, std::span<const Event> events, std::size_t places,
                            Compressor& compressor);

 private:
  std::array<std::vector<std::uint32_t>, kColumnCount> columns_;
  Predictions predictions_;
  PlaneWriter planes_;
};

// Decodes a few events at a time, so that they are still in the cache when they are used.
class ColumnDecoder {
 public:
  // Both return false if anything is out of range. `entry` is sound, and names threads by their places.
  [[nodiscard]] bool start(const StoredChunk& chunk, const Checkpoint& entry, std::size_t places,
                           Decompressor& decompressor);
  // `ids` turns places into ids. Leaves out the kinds that it does not know.
  [[nodiscard]] bool decode_next(std::span<const ThreadId> ids, Batch& batch);
  bool done() const { return left_ == 0; }

 private:
  // Each returns the end of the events that it has put at `out`, or null.
  Event* decode_slice(std::size_t count, std::span<const ThreadId> ids, const Batch& batch, Event* out);
  Event* decode_version_1(std::size_t count, std::span<const ThreadId> ids, const Batch& batch, Event* out);
  Event* decode_switch(Event event, std::uint32_t code, bool surprising, std::span<const ThreadId> ids,
                       Event* out);
  Event* decode_other(Event event, std::uint32_t code, bool surprising, std::span<const ThreadId> ids,
                      const Batch& batch, Event* out);

  std::array<PlaneReader, kColumnCount> columns_;
  Predictions predictions_;
  bool is_version_1_ = false;
  std::vector<ThreadId> holders_;  // these two are all that version 1 predicts
  std::vector<CpuId> last_cpus_;
  std::size_t cpu_slots_ = 0;
  std::size_t left_ = 0;
  std::uint32_t cpu_ = 0;
  Nanos time_ = 0;
  Nanos end_ = 0;
};

}  // namespace schedwhy::store
