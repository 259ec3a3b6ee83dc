#include "store/columns.hpp"

namespace schedwhy::store {
namespace {

// The common kinds and their detail share one byte.
std::uint32_t tag_of(const Event& event) {
  const auto kind = static_cast<std::uint32_t>(event.kind);
  return (kind & 7) | (event.detail & 31U) << 3 | (kind >> 3) << 8;
}

bool can_switch(ThreadId holder) { return holder != kUnswitched && holder != kOffline; }

void split_into_planes(Column column, const std::vector<std::uint32_t>& values, Compressor& compressor,
                       std::vector<Plane>& planes) {
  std::uint32_t used_bits = 0;
  for (const std::uint32_t value : values) used_bits |= value;
  std::string plane;
  for (std::uint32_t byte = 0; byte < 4; ++byte) {
    const std::uint32_t shift = 8 * byte;
    if ((used_bits >> shift & 0xff) == 0) continue;
    plane.resize(values.size());
    std::transform(values.begin(), values.end(), plane.begin(),
                   [shift](std::uint32_t value) { return static_cast<char>(value >> shift); });
    planes.push_back({column, byte, compressor.compress(plane)});
  }
}

}  // namespace

std::vector<Plane> ColumnEncoder::encode(std::span<const Event> events, Nanos start, std::size_t cpu_slots,
                                         std::size_t places, Compressor& compressor) {
  for (auto& column : columns_) column.resize(events.size());
  predictions_.reset(cpu_slots, places);
  Nanos time = start;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const Event& event = events[i];
    const auto delta = static_cast<std::uint64_t>(event.time - std::exchange(time, event.time));
    ThreadId& holder = predictions_.holder[event.cpu];
    std::uint32_t subject = event.thread;
    std::uint32_t actor = event.other;
    std::uint32_t arg = event.arg;
    if (event.kind == EventKind::context_switch) {
      subject = event.other;
      actor = event.thread ^ std::exchange(holder, subject);
      predictions_.last_cpu[subject] = event.cpu;
    } else {
      CpuId& last_cpu = predictions_.last_cpu[subject];
      if (event.other_is_thread()) actor ^= holder;
      if (event.kind == EventKind::migrate) actor ^= last_cpu;
      if (event.arg_is_cpu()) arg ^= std::exchange(last_cpu, static_cast<CpuId>(event.arg));
    }
    columns_[kTag][i] = tag_of(event);
    columns_[kDeltaLow][i] = static_cast<std::uint32_t>(delta);
    columns_[kDeltaHigh][i] = static_cast<std::uint32_t>(delta >> 32);
    columns_[kCpu][i] = event.cpu;
    columns_[kSubject][i] = subject;
    columns_[kActor][i] = actor;
    columns_[kArg][i] = arg;
  }
  std::vector<Plane> planes;
  for (std::uint32_t column = 0; column < kColumnCount; ++column) {
    split_into_planes(static_cast<Column>(column), columns_[column], compressor, planes);
  }
  return planes;
}

bool ColumnDecoder::unpack_planes(const StoredChunk& chunk, Decompressor& decompressor) {
  const std::size_t count = chunk.event_count;
  if (count > kMaxChunkEvents) return false;
  for (std::size_t column = 0; column < kColumnCount; ++column) {
    // Most columns are zero in every chunk.
    if (std::exchange(dirty_[column], false)) columns_[column].clear();
    if (columns_[column].size() < count) columns_[column].resize(count);
  }
  std::uint32_t seen_planes = 0;
  for (const Plane& plane : chunk.planes) {
    if (plane.column >= kColumnCount) continue;  // of a later version
    if (plane.byte >= 4) return false;
    const std::uint32_t bit = 1U << (4 * plane.column + plane.byte);
    if ((std::exchange(seen_planes, seen_planes | bit) & bit) != 0) return false;
    if (!decompressor.decompress(plane.data, count, plane_) || plane_.size() != count) return false;
    dirty_[plane.column] = true;
    const std::uint32_t shift = 8 * plane.byte;
    std::uint32_t* __restrict values = columns_[plane.column].data();
    const auto* __restrict bytes = reinterpret_cast<const std::uint8_t*>(plane_.data());
    for (std::size_t i = 0; i < count; ++i) values[i] |= std::uint32_t{bytes[i]} << shift;
  }
  return true;
}

bool ColumnDecoder::decode(const StoredChunk& chunk, std::size_t cpu_slots, std::span<const ThreadId> ids,
                           Decompressor& decompressor, Batch& batch) {
  if (!unpack_planes(chunk, decompressor)) return false;
  predictions_.reset(cpu_slots, ids.size());
  batch.events.resize(chunk.event_count);

  // In locals, since the compiler must assume that a store to a byte of an event changes any member.
  std::array<const std::uint32_t*, kColumnCount> in{};
  for (std::size_t column = 0; column < kColumnCount; ++column) in[column] = columns_[column].data();
  ThreadId* const holders = predictions_.holder.data();
  CpuId* const last_cpus = predictions_.last_cpu.data();
  Event* out = batch.events.data();
  const std::size_t count = chunk.event_count;
  auto time_left = static_cast<std::uint64_t>(chunk.end - chunk.start);
  const Nanos end = chunk.end;

  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t delta = in[kDeltaLow][i] | std::uint64_t{in[kDeltaHigh][i]} << 32;
    const std::uint32_t tag = in[kTag][i];
    const std::uint32_t kind = (tag & 7) | (tag >> 8) << 3;
    const std::uint32_t cpu = in[kCpu][i];
    const std::uint32_t subject = in[kSubject][i];
    if (delta > time_left || cpu >= cpu_slots || subject >= ids.size()) return false;
    time_left -= delta;
    Event& event = *out;
    event = {end - static_cast<Nanos>(time_left),
             static_cast<EventKind>(kind),
             static_cast<std::uint8_t>(tag >> 3 & 31),
             static_cast<CpuId>(cpu),
             subject,
             in[kActor][i],
             in[kArg][i]};
    if (kind == static_cast<std::uint32_t>(EventKind::context_switch)) {
      const std::uint32_t prev = event.other ^ std::exchange(holders[cpu], subject);
      if (prev >= ids.size() || !can_switch(prev) || !can_switch(subject)) return false;
      last_cpus[subject] = event.cpu;
      event.thread = ids[prev];
      event.other = ids[subject];
    } else if (kind == static_cast<std::uint32_t>(EventKind::waking)) {
      const bool by_task = tag >> 3 == static_cast<std::uint32_t>(WakerKind::task);
      const std::uint32_t waker = event.other ^ (by_task ? holders[cpu] : 0);
      event.arg ^= last_cpus[subject];
      if (!is_thread(subject) || event.arg >= cpu_slots || (by_task && waker >= ids.size())) return false;
      last_cpus[subject] = static_cast<CpuId>(event.arg);
      event.thread = ids[subject];
      event.other = by_task ? ids[waker] : waker;
    } else if (kind >= kEventKinds) {
      continue;
    } else if (!decode_rest(event, ids, cpu_slots, batch.notes.size())) {
      return false;
    }
    ++out;
  }
  batch.events.resize(out - batch.events.data());
  return true;
}

// All but switches and wakings.
inline bool ColumnDecoder::decode_rest(Event& event, std::span<const ThreadId> ids, std::size_t cpu_slots,
                                       std::size_t note_count) {
  CpuId& last_cpu = predictions_.last_cpu[event.thread];
  if (event.other_is_thread()) {
    event.other ^= predictions_.holder[event.cpu];
    if (event.other >= ids.size()) return false;
    event.other = ids[event.other];
  } else if (event.kind == EventKind::migrate) {
    event.other ^= last_cpu;
    if (event.other >= cpu_slots) return false;
  }
  if (event.arg_is_cpu()) {
    event.arg ^= last_cpu;
    if (event.arg >= cpu_slots) return false;
    last_cpu = static_cast<CpuId>(event.arg);
  } else if (event.has_note() && event.arg >= note_count) {
    return false;
  }
  event.thread = ids[event.thread];
  return is_thread(event.thread) == event.is_about_thread();
}

}  // namespace schedwhy::store
