#include <bit>

#include "store/columns.hpp"

namespace schedwhy::store {

std::vector<Plane> ColumnEncoder::encode(const Checkpoint& entry, std::span<const Event> events,
                                         std::size_t places, Compressor& compressor) {
  if (events.size() > room_) {
    // Columns that lie a power of two apart would compete for the same lines of the cache.
    constexpr std::size_t kStagger = 16;
    room_ = std::bit_ceil(events.size()) + kStagger;
    values_.reset(new std::uint32_t[kColumnCount * room_]);
  }
  std::array<std::uint32_t*, kColumnCount> ends{};
  for (std::size_t column = 0; column < kColumnCount; ++column) ends[column] = values_.get() + column * room_;
  const auto put = [&ends](Column column, std::uint32_t value) { *ends[column]++ = value; };
  predictions_.reset(entry, places, kCoding);
  Nanos time = entry.time;
  CpuId cpu = 0;
  for (const Event& event : events) {
    std::uint32_t tag = event.detail | (event.kind == EventKind::waking ? kIsWaking : 0U);
    if (!is_one_of<EventKind::context_switch, EventKind::waking>(event.kind) || event.detail > 7) {
      tag = kIsRare;
      put(kKind, static_cast<std::uint32_t>(event.kind) | (event.detail & 31U) << 8);
    }
    const auto delta = static_cast<std::uint64_t>(event.time - std::exchange(time, event.time));
    put(kDelta, static_cast<std::uint16_t>(delta));
    if (delta >> 16 != 0) {
      tag |= kHasLongDelta;
      put(kDeltaMiddle, static_cast<std::uint32_t>(delta >> 16));
      put(kDeltaHigh, static_cast<std::uint32_t>(delta >> 48));
    }
    if (event.cpu != cpu) {
      tag |= kChangesCpu;
      put(kCpu, event.cpu ^ std::exchange(cpu, event.cpu));
    }

    Predictions::Core& core = predictions_.core(cpu);
    std::uint32_t actor = 0;
    std::uint32_t arg = 0;
    if (event.kind == EventKind::context_switch) {
      put(kNext, Predictions::encode_next(core, event.other));
      actor = event.thread ^ core.holder;
      arg = event.arg ^ predictions_.call(event);
      predictions_.learn_switch(core, event);
    } else {
      put(kSubject, predictions_.encode_subject(core, event));
      actor = event.other ^ predictions_.other(core, event);
      arg = event.arg ^ predictions_.arg(event);
      predictions_.learn_other(core, event);
    }
    if ((actor | arg) != 0) {
      tag |= kIsMispredicted;
      put(kActor, actor);
      put(kArg, arg);
    }
    put(kTag, tag);
  }
  planes_.clear();
  for (std::uint32_t column = 0; column < kColumnCount; ++column)
    planes_.add(column, {values_.get() + column * room_, ends[column]}, compressor);
  return planes_.planes();
}

}  // namespace schedwhy::store
