#include "store/columns.hpp"

#include "event/stacks.hpp"

namespace schedwhy::store {
namespace {

// The common kinds and their detail share one byte.
std::uint32_t tag_of(const Event& event) {
  const auto kind = static_cast<std::uint32_t>(event.kind);
  return (kind & 7) | (event.detail & 31U) << 3 | (kind >> 3) << 8;
}

bool can_switch(ThreadId holder) { return holder != kUnswitched && holder != kOffline; }

template <std::size_t Count>
void interleave(const char* __restrict a, const char* __restrict b, const char* __restrict c,
                const char* __restrict d, char* __restrict out) {
  for (std::size_t i = 0; i < Count; ++i) {
    out[4 * i] = a[i];
    out[4 * i + 1] = b[i];
    out[4 * i + 2] = c[i];
    out[4 * i + 3] = d[i];
  }
}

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

bool ColumnDecoder::start(const StoredChunk& chunk, std::size_t cpu_slots, std::size_t places,
                          Decompressor& decompressor) {
  count_ = chunk.event_count;
  position_ = 0;
  time_ = chunk.start;
  end_ = chunk.end;
  predictions_.reset(cpu_slots, places);
  if (count_ > kMaxChunkEvents) return false;
  std::uint32_t present = 0;
  for (const Plane& plane : chunk.planes) {
    if (plane.column >= kColumnCount) continue;  // of a later version
    if (plane.byte >= 4) return false;
    const std::uint32_t bit = 1U << (4 * plane.column + plane.byte);
    std::string& bytes = planes_[plane.column][plane.byte];
    if ((present & bit) != 0 || !decompressor.decompress(plane.data, count_, bytes) || bytes.size() != count_)
      return false;
    present |= bit;
    bytes.resize((count_ + kSlice - 1) / kSlice * kSlice);
  }
  for (std::size_t column = 0; column < kColumnCount; ++column) {
    slice_[column].fill(0);
    for (std::size_t byte = 0; byte < 4; ++byte) {
      if ((present >> (4 * column + byte) & 1) == 0) planes_[column][byte].clear();
    }
  }
  return true;
}

void ColumnDecoder::gather_slice() {
  static constexpr std::array<char, kSlice> kZeros{};
  for (std::size_t column = 0; column < kColumnCount; ++column) {
    const auto& planes = planes_[column];
    if (std::ranges::all_of(planes, &std::string::empty)) continue;
    const auto plane = [&](std::size_t byte) {
      return planes[byte].empty() ? kZeros.data() : &planes[byte][position_];
    };
    interleave<kSlice>(plane(0), plane(1), plane(2), plane(3),
                       reinterpret_cast<char*>(slice_[column].data()));
  }
}

bool ColumnDecoder::decode_next(std::span<const ThreadId> ids, Batch& batch) {
  const std::size_t count = std::min(kSlice, count_ - position_);
  if (count > 0) gather_slice();
  position_ += count;
  batch.events.resize(count);

  // In locals, since the compiler must assume that a store to a byte of an event changes any member.
  ThreadId* const holders = predictions_.holder.data();
  CpuId* const last_cpus = predictions_.last_cpu.data();
  const std::size_t cpu_slots = predictions_.holder.size();
  const Nanos end = end_;
  auto time_left = static_cast<std::uint64_t>(end - time_);
  Event* out = batch.events.data();

  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t delta = slice_[kDeltaLow][i] | std::uint64_t{slice_[kDeltaHigh][i]} << 32;
    const std::uint32_t tag = slice_[kTag][i];
    const std::uint32_t kind = (tag & 7) | (tag >> 8) << 3;
    const std::uint32_t cpu = slice_[kCpu][i];
    const std::uint32_t subject = slice_[kSubject][i];
    const std::uint32_t actor = slice_[kActor][i];
    if (delta > time_left || cpu >= cpu_slots || subject >= ids.size()) return false;
    time_left -= delta;
    const auto event = [&](ThreadId thread, std::uint32_t other, std::uint32_t arg) {
      return Event{end - static_cast<Nanos>(time_left),
                   static_cast<EventKind>(kind),
                   static_cast<std::uint8_t>(tag >> 3 & 31),
                   static_cast<CpuId>(cpu),
                   thread,
                   other,
                   arg};
    };
    if (kind == static_cast<std::uint32_t>(EventKind::context_switch)) {
      const std::uint32_t prev = actor ^ std::exchange(holders[cpu], subject);
      if (prev >= ids.size() || !can_switch(prev) || !can_switch(subject)) return false;
      last_cpus[subject] = static_cast<CpuId>(cpu);
      *out++ = event(ids[prev], ids[subject], slice_[kArg][i]);
    } else if (kind == static_cast<std::uint32_t>(EventKind::waking)) {
      const bool by_task = tag >> 3 == static_cast<std::uint32_t>(WakerKind::task);
      const std::uint32_t waker = actor ^ (by_task ? holders[cpu] : 0);
      const std::uint32_t last_cpu = slice_[kArg][i] ^ last_cpus[subject];
      if (!is_thread(subject) || last_cpu >= cpu_slots || (by_task && waker >= ids.size())) return false;
      last_cpus[subject] = static_cast<CpuId>(last_cpu);
      *out++ = event(ids[subject], by_task ? ids[waker] : waker, last_cpu);
    } else if (kind < kEventKinds) {
      *out = event(subject, actor, slice_[kArg][i]);
      if (!decode_rest(*out++, ids, batch)) return false;
    }
  }
  batch.events.resize(out - batch.events.data());
  time_ = end - static_cast<Nanos>(time_left);
  batch.watermark = done() ? end : time_;
  return true;
}

// All but switches and wakings.
bool ColumnDecoder::decode_rest(Event& event, std::span<const ThreadId> ids, const Batch& batch) {
  const std::size_t cpu_slots = predictions_.holder.size();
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
  } else if (event.has_note() && event.arg >= batch.notes.size()) {
    return false;
  }
  const bool is_interrupt =
      event.kind == EventKind::interrupt_begin || event.kind == EventKind::interrupt_end;
  if (is_interrupt && event.waker().kind == WakerKind::task) return false;
  if (event.has_text() && event.other >= batch.texts.size()) return false;
  if (const std::uint64_t count = event.value_count(); count > 0 && event.arg + count > batch.values.size())
    return false;
  // The block that held this stack is damaged.
  if (event.kind == EventKind::sample && (!batch.stacks || event.other >= batch.stacks->nodes.size()))
    event.other = kNoStack;
  event.thread = ids[event.thread];
  return is_thread(event.thread) == event.is_about_thread();
}

}  // namespace schedwhy::store
