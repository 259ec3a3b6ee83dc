#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "store/planes.hpp"
#include "store/predictions.hpp"

// Stores events as columns, which hold only what the earlier events do not predict. A chunk names each thread
// by its "place", which is its index in the chunk's own list of threads. See docs/trace-format.md.

namespace schedwhy::store {

// kTag and kDelta have a value for every event. The others have one only if the event's tag calls for it.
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

// The low three bits of a tag hold the event's detail. These are its other bits.
enum TagBit : std::uint32_t {
  kIsWaking = 8,
  kIsRare = 16,        // The event is not a plain switch or waking, so kKind holds its kind and detail.
  kHasLongDelta = 32,  // The time step needs over 16 bits. kDeltaMiddle and kDeltaHigh hold the rest.
  kChangesCpu = 64,
  kIsMispredicted = 128,  // A field differs from its prediction. kActor and kArg hold the difference.
};

class ColumnEncoder {
 public:
  static constexpr Coding kCoding = Coding::second;

  // `entry` and `events` name threads by their places, which are below `places`. The planes stay valid until
  // the next call.
  std::vector<Plane> encode(const Checkpoint& entry, std::span<const Event> events, std::size_t places,
                            Compressor& compressor);

 private:
  // Each column has room for a value of every event. Only the part that is used ever becomes resident.
  std::unique_ptr<std::uint32_t[]> values_;
  std::size_t room_ = 0;
  Predictions predictions_;
  PlaneWriter planes_;
};

// Decodes a few events at a time, so that they are still in the cache when they are used.
class ColumnDecoder {
 public:
  // `start` and `decode_next` return false if any value is out of range. `entry` must have been checked, and
  // must name threads by their places.
  [[nodiscard]] bool start(const StoredChunk& chunk, const Checkpoint& entry, std::size_t places,
                           Decompressor& decompressor);
  // `ids` gives the ThreadId of each place. Events of unknown kinds are left out.
  [[nodiscard]] bool decode_next(std::span<const ThreadId> ids, Batch& batch);
  bool done() const { return left_ == 0; }

 private:
  // Each of these returns false if a value is out of range.
  bool decode_slice(std::span<const ThreadId> ids, Batch& batch);
  bool decode_version_1(std::span<const ThreadId> ids, Batch& batch);
  bool decode_times(const std::uint32_t* tags, std::span<Event> events);
  bool sum_long_deltas(std::span<std::uint64_t> sums);
  bool follow_cpus(std::span<std::uint32_t> cpus);
  bool decode_threads(const std::uint32_t* tags, std::span<const ThreadId> ids, Batch& batch);
  bool decode_rare(Event& out, bool mispredicted, std::uint32_t code, std::span<const ThreadId> ids,
                   const Batch& batch);
  bool decode_switch(Event event, std::uint32_t code, bool mispredicted, std::span<const ThreadId> ids,
                     Event& out);
  bool decode_other(Event event, std::uint32_t code, bool mispredicted, std::span<const ThreadId> ids,
                    const Batch& batch, Event& out);
  void deliver(const Event& event, std::span<const ThreadId> ids, const Batch& batch, Event& out);

  std::array<PlaneReader, kColumnCount> columns_;
  Predictions predictions_;
  bool is_version_1_ = false;
  bool has_unknown_ = false;       // The slice has an event of a kind that this version does not know.
  std::vector<ThreadId> holders_;  // Format version 1 predicts from only these two lists.
  std::vector<CpuId> last_cpus_;
  std::size_t cpu_slots_ = 0;
  std::size_t left_ = 0;
  std::uint32_t cpu_ = 0;
  Nanos time_ = 0;
  Nanos end_ = 0;
};

}  // namespace schedwhy::store
