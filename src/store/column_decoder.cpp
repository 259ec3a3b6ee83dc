#include <cstring>

#include "event/stacks.hpp"
#include "store/columns.hpp"
#include "store/event_rules.hpp"

namespace schedwhy::store {
namespace {

bool can_switch(ThreadId holder, std::span<const ThreadId> ids) {
  return holder < ids.size() && can_hold_a_core(holder);
}

// Checks every index in an event other than a switch. The caller has already checked `event.thread`.
[[gnu::always_inline]] inline bool in_range(const Event& event, std::size_t places, std::size_t cpu_slots,
                                            const Batch& batch) {
  if (event.other_is_thread() && event.other >= places) return false;
  if (event.has_note() && event.arg >= batch.notes.size()) return false;
  if (event.has_text() && event.other >= batch.texts.size()) return false;
  if (const std::uint64_t count = event.value_count(); count > 0 && event.arg + count > batch.values.size())
    return false;
  return fits_its_kind(event, cpu_slots);
}

// The first two bytes of the event that a tag stands for, unless it is a rare one.
constexpr std::uint32_t kind_and_detail(std::uint32_t tag) {
  static_assert(static_cast<int>(EventKind::context_switch) == 0 && static_cast<int>(EventKind::waking) == 1);
  return (tag / kIsWaking & 1) | (tag & 7) << 8;
}

// An event's kind, detail and core are stored with one instruction.
[[gnu::always_inline]] inline void store_head(Event& out, std::uint64_t time, std::uint32_t kind_and_detail,
                                              std::uint32_t cpu) {
  static_assert(offsetof(Event, detail) == offsetof(Event, kind) + 1 &&
                offsetof(Event, cpu) == offsetof(Event, kind) + 2);
  const std::uint32_t head = kind_and_detail | cpu << 16;
  out.time = static_cast<Nanos>(time);
  std::memcpy(reinterpret_cast<char*>(&out) + offsetof(Event, kind), &head, sizeof head);
}

EventKind kind_of(std::uint32_t number) { return static_cast<EventKind>(std::min(number, 0xffU)); }

}  // namespace

bool ColumnDecoder::start(const StoredChunk& chunk, const Checkpoint& entry, std::size_t places,
                          Decompressor& decompressor) {
  is_version_1_ = chunk.version == 1;
  cpu_slots_ = entry.cores.size();
  left_ = chunk.event_count;
  cpu_ = 0;
  time_ = chunk.start;
  end_ = chunk.end;
  if (left_ > kMaxChunkEvents || chunk.coding > static_cast<std::uint32_t>(Coding::second)) return false;
  if (is_version_1_) {
    holders_.assign(cpu_slots_, 0);
    last_cpus_.assign(places, 0);
  } else {
    predictions_.reset(entry, places, static_cast<Coding>(chunk.coding));
  }
  for (PlaneReader& column : columns_) column.clear();
  return std::ranges::all_of(chunk.planes, [&](const Plane& plane) {
    return plane.column >= kColumnCount || columns_[plane.column].add(plane, left_, decompressor);
  });
}

bool ColumnDecoder::decode_next(std::span<const ThreadId> ids, Batch& batch) {
  const std::size_t count = std::min(PlaneReader::kSlack, left_);
  left_ -= count;
  batch.events.resize(count);
  const bool sound = is_version_1_ ? decode_version_1(ids, batch) : decode_slice(ids, batch);
  if (!sound || std::ranges::any_of(columns_, &PlaneReader::overran)) return false;
  if (std::exchange(has_unknown_, false))
    std::erase_if(batch.events, [](const Event& event) { return !is_known(event); });
  batch.watermark = done() ? end_ : time_;
  return true;
}

// Writes the event's threads, as ThreadIds, and its argument to `out`.
[[gnu::always_inline]] inline void ColumnDecoder::deliver(const Event& event, std::span<const ThreadId> ids,
                                                          const Batch& batch, Event& out) {
  if (!is_known(event)) {
    has_unknown_ = true;
    return;
  }
  out.thread = ids[event.thread];
  out.other = event.other_is_thread() ? ids[event.other] : event.other;
  out.arg = event.arg;
  // A stack that is not in the table was in a damaged block.
  if (event.kind == EventKind::sample && (!batch.stacks || event.other >= batch.stacks->nodes.size()))
    out.other = kNoStack;
}

[[gnu::always_inline]] inline bool ColumnDecoder::decode_switch(Event event, std::uint32_t code,
                                                                bool mispredicted,
                                                                std::span<const ThreadId> ids, Event& out) {
  Predictions::Core& core = predictions_.core(event.cpu);
  event.thread = core.holder;
  event.other = Predictions::decode_next(core, code);
  if (mispredicted) [[unlikely]] {
    event.thread ^= columns_[kActor].take();
    event.arg = columns_[kArg].take();
  }
  if (!can_switch(event.thread, ids) || !can_switch(event.other, ids)) [[unlikely]]
    return false;
  event.arg ^= predictions_.call(event);
  predictions_.learn_switch(core, event);
  out.thread = ids[event.thread];
  out.other = ids[event.other];
  out.arg = event.arg;
  return true;
}

[[gnu::always_inline]] inline bool ColumnDecoder::decode_other(Event event, std::uint32_t code,
                                                               bool mispredicted,
                                                               std::span<const ThreadId> ids,
                                                               const Batch& batch, Event& out) {
  Predictions::Core& core = predictions_.core(event.cpu);
  event.thread = predictions_.decode_subject(core, event.kind, code);
  if (event.thread >= ids.size()) [[unlikely]]
    return false;
  event.other = predictions_.other(core, event);
  event.arg = predictions_.arg(event);
  if (mispredicted) [[unlikely]] {
    event.other ^= columns_[kActor].take();
    event.arg ^= columns_[kArg].take();
  }
  if (!in_range(event, ids.size(), cpu_slots_, batch)) [[unlikely]]
    return false;
  predictions_.learn_other(core, event);
  deliver(event, ids, batch, out);
  return true;
}

// This is kept out of the loop, whose variables then fit into registers.
[[gnu::noinline]] bool ColumnDecoder::decode_rare(Event& out, bool mispredicted, std::uint32_t code,
                                                  std::span<const ThreadId> ids, const Batch& batch) {
  if (out.kind == EventKind::migrate)
    return decode_other({0, EventKind::migrate, out.detail, out.cpu}, code, mispredicted, ids, batch, out);
  const Event event{0, out.kind, out.detail, out.cpu};
  return event.kind == EventKind::context_switch ? decode_switch(event, code, mispredicted, ids, out)
                                                 : decode_other(event, code, mispredicted, ids, batch, out);
}

// Times and cores need no prediction, so they take a loop of their own. It has no branch that depends on an
// event, since on a busy machine such a branch is mispredicted half of the time.
[[gnu::noinline]] bool ColumnDecoder::decode_times(const std::uint32_t* tags, std::span<Event> events) {
  // The compiler turns the first loop into vector instructions.
  std::array<std::uint32_t, PlaneReader::kSlack> heads;
  std::uint32_t long_deltas = 0;
  std::uint32_t changes = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    heads[i] = kind_and_detail(tags[i]);
    long_deltas += tags[i] / kHasLongDelta & 1;
    changes += tags[i] / kChangesCpu & 1;
  }

  // These have a value for each long step or change of core, and one before them.
  std::array<std::uint64_t, PlaneReader::kSlack + 1> upper_sums;
  std::array<std::uint32_t, PlaneReader::kSlack + 1> cpus;
  if (!sum_long_deltas({upper_sums.data(), long_deltas + 1}) || !follow_cpus({cpus.data(), changes + 1}))
    return false;

  const std::uint32_t* const deltas = columns_[kDelta].look_ahead();
  columns_[kDelta].skip(events.size());
  auto time = static_cast<std::uint64_t>(time_);
  if (long_deltas + changes == 0) {
    for (std::size_t i = 0; i < events.size(); ++i)
      store_head(events[i], time += deltas[i], heads[i], cpus[0]);
  } else {
    for (std::size_t i = 0, long_delta = 0, change = 0; i < events.size(); ++i) {
      long_delta += tags[i] / kHasLongDelta & 1;
      change += tags[i] / kChangesCpu & 1;
      time += deltas[i];
      store_head(events[i], time + upper_sums[long_delta], heads[i], cpus[change]);
    }
  }
  // No sum can have wrapped, so the last time is the latest.
  time += upper_sums[long_deltas];
  time_ = static_cast<Nanos>(time);
  return time <= static_cast<std::uint64_t>(end_);
}

// Gives the running sum of the upper bits of the next long steps.
bool ColumnDecoder::sum_long_deltas(std::span<std::uint64_t> sums) {
  const std::uint32_t* const middles = columns_[kDeltaMiddle].look_ahead();
  const std::uint32_t* const highs = columns_[kDeltaHigh].look_ahead();
  const auto most = static_cast<std::uint64_t>(end_ - time_);
  std::uint64_t sum = sums[0] = 0;
  for (std::size_t i = 0; i + 1 < sums.size(); ++i) {
    const std::uint64_t upper = std::uint64_t{middles[i]} << 16 | std::uint64_t{highs[i]} << 48;
    if (upper > most - sum) return false;
    sums[i + 1] = sum += upper;
  }
  columns_[kDeltaMiddle].skip(sums.size() - 1);
  columns_[kDeltaHigh].skip(sums.size() - 1);
  return true;
}

// Gives the present core, and the one after each of the next changes.
bool ColumnDecoder::follow_cpus(std::span<std::uint32_t> cpus) {
  const std::uint32_t* const changes = columns_[kCpu].look_ahead();
  std::uint32_t cpu = cpus[0] = cpu_;
  std::uint32_t highest = cpu;
  for (std::size_t i = 0; i + 1 < cpus.size(); ++i)
    highest = std::max(highest, cpus[i + 1] = cpu ^= changes[i]);
  columns_[kCpu].skip(cpus.size() - 1);
  cpu_ = cpu;
  return highest < cpu_slots_;
}

[[gnu::noinline]] bool ColumnDecoder::decode_threads(const std::uint32_t* tags, std::span<const ThreadId> ids,
                                                     Batch& batch) {
  constexpr auto kByTask = static_cast<std::uint8_t>(WakerKind::task);
  const std::uint32_t* nexts = columns_[kNext].look_ahead();
  const std::uint32_t* subjects = columns_[kSubject].look_ahead();
  for (Event& out : batch.events) {
    const std::uint32_t tag = *tags++;
    const bool mispredicted = (tag & kIsMispredicted) != 0;
    bool sound = false;
    // The two commonest kinds get code of their own, in which most checks fold away.
    if ((tag & (kIsWaking | kIsRare)) == 0) {
      const Event event{0, EventKind::context_switch, static_cast<std::uint8_t>(tag & 7), out.cpu};
      sound = decode_switch(event, *nexts++, mispredicted, ids, out);
    } else if ((tag & (kIsRare | 7)) == kByTask) [[likely]] {
      sound =
          decode_other({0, EventKind::waking, kByTask, out.cpu}, *subjects++, mispredicted, ids, batch, out);
    } else {
      if ((tag & kIsRare) != 0) {
        const std::uint32_t kind = columns_[kKind].take();
        out.kind = static_cast<EventKind>(kind);
        out.detail = static_cast<std::uint8_t>(kind >> 8 & 31);
      }
      const std::uint32_t code = out.kind == EventKind::context_switch ? *nexts++ : *subjects++;
      sound = decode_rare(out, mispredicted, code, ids, batch);
    }
    if (!sound) [[unlikely]]
      return false;
  }
  columns_[kNext].skip_to(nexts);
  columns_[kSubject].skip_to(subjects);
  return true;
}

bool ColumnDecoder::decode_slice(std::span<const ThreadId> ids, Batch& batch) {
  const std::uint32_t* const tags = columns_[kTag].look_ahead();
  columns_[kTag].skip(batch.events.size());
  return decode_times(tags, batch.events) && decode_threads(tags, ids, batch);
}

// Format version 1 has seven columns, each with a value for every event.
bool ColumnDecoder::decode_version_1(std::span<const ThreadId> ids, Batch& batch) {
  const std::size_t count = batch.events.size();
  std::array<const std::uint32_t*, 7> values{};
  for (std::size_t column = 0; column < values.size(); ++column) {
    values[column] = columns_[column].look_ahead();
    columns_[column].skip(count);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t tag = values[0][i];
    const std::uint64_t delta = values[1][i] | std::uint64_t{values[2][i]} << 32;
    const std::uint32_t cpu = values[3][i];
    const ThreadId subject = values[4][i];
    if (delta > static_cast<std::uint64_t>(end_ - time_) || cpu >= cpu_slots_ || subject >= ids.size())
      return false;
    time_ += static_cast<Nanos>(delta);
    Event event{time_,
                kind_of((tag & 7) | (tag >> 8) << 3),
                static_cast<std::uint8_t>(tag >> 3 & 31),
                static_cast<CpuId>(cpu),
                subject,
                values[5][i],
                values[6][i]};
    CpuId& last_cpu = last_cpus_[subject];
    if (event.kind == EventKind::context_switch) {
      event.thread = std::exchange(event.other, subject) ^ std::exchange(holders_[cpu], subject);
      if (!can_switch(event.thread, ids) || !can_switch(subject, ids)) return false;
      last_cpu = event.cpu;
    } else {
      if (event.other_is_thread()) event.other ^= holders_[cpu];
      if (event.kind == EventKind::migrate) event.other ^= last_cpu;
      if (event.arg_is_cpu()) last_cpu = static_cast<CpuId>(event.arg ^= last_cpu);
      if (!in_range(event, ids.size(), cpu_slots_, batch)) return false;
    }
    deliver(event, ids, batch, batch.events[i] = event);
  }
  return true;
}

}  // namespace schedwhy::store
