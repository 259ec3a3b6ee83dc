#include "store/columns.hpp"

namespace schedwhy::store {

std::vector<Plane> ColumnEncoder::encode(const Checkpoint& entry, std::span<const Event> events,
                                         std::size_t places, Compressor& compressor) {
  for (auto& column : columns_) column.clear();
  predictions_.reset(entry, places);
  Nanos time = entry.time;
  CpuId cpu = 0;
  for (const Event& event : events) {
    std::uint32_t tag = event.detail | (event.kind == EventKind::waking ? kIsWaking : 0U);
    if (!is_one_of<EventKind::context_switch, EventKind::waking>(event.kind) || event.detail > 7) {
      tag = kIsRare;
      columns_[kKind].push_back(static_cast<std::uint32_t>(event.kind) | (event.detail & 31U) << 8);
    }
    const auto delta = static_cast<std::uint64_t>(event.time - std::exchange(time, event.time));
    columns_[kDelta].push_back(static_cast<std::uint16_t>(delta));
    if (delta >> 16 != 0) {
      tag |= kHasLongDelta;
      columns_[kDeltaMiddle].push_back(static_cast<std::uint32_t>(delta >> 16));
      columns_[kDeltaHigh].push_back(static_cast<std::uint32_t>(delta >> 48));
    }
    if (event.cpu != cpu) {
      tag |= kChangesCpu;
      columns_[kCpu].push_back(event.cpu ^ std::exchange(cpu, event.cpu));
    }

    Predictions::Core& core = predictions_.core(cpu);
    std::uint32_t actor = 0;
    std::uint32_t arg = 0;
    if (event.kind == EventKind::context_switch) {
      columns_[kNext].push_back(Predictions::encode_next(core, event.other));
      actor = event.thread ^ core.holder;
      arg = event.arg ^ predictions_.call(event);
      predictions_.learn_switch(core, event);
    } else {
      const std::uint32_t step = event.thread - predictions_.subject(core, event.kind);
      columns_[kSubject].push_back(step < Predictions::kNear ? step : Predictions::kNear + event.thread);
      actor = event.other ^ predictions_.other(core, event);
      arg = event.arg ^ predictions_.arg(event);
      predictions_.learn_other(core, event);
    }
    if ((actor | arg) != 0) {
      tag |= kIsMispredicted;
      columns_[kActor].push_back(actor);
      columns_[kArg].push_back(arg);
    }
    columns_[kTag].push_back(tag);
  }
  planes_.clear();
  for (std::uint32_t column = 0; column < kColumnCount; ++column)
    planes_.add(column, columns_[column], compressor);
  return planes_.planes();
}

}  // namespace schedwhy::store
