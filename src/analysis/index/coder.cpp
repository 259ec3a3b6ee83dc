#include "analysis/index/coder.hpp"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace schedwhy {

void Coder::number(std::uint64_t& value) {
  if (!reads_) return protozero::add_varint_to_buffer(&written_, value);
  value = 0;
  if (!is_sound_) return;
  try {
    const char* at = unread_.data();
    value = protozero::decode_varint(&at, at + unread_.size());
    unread_.remove_prefix(static_cast<std::size_t>(at - unread_.data()));
  } catch (const protozero::exception&) {
    is_sound_ = false;
  }
}

void Coder::signed_number(std::int64_t& value) {
  std::uint64_t bits = protozero::encode_zigzag64(value);
  number(bits);
  value = protozero::decode_zigzag64(bits);
  // Two such numbers add up without an overflow.
  expect(value >= -kEndOfTime && value <= kEndOfTime);
}

std::size_t Coder::count(std::size_t size) {
  std::uint64_t wide = size;
  number(wide);
  if (!reads_) return size;
  expect(wide <= unread_.size());
  return is_sound_ ? static_cast<std::size_t>(wide) : 0;
}

void Coder::text(std::string& value) {
  const std::size_t size = count(value.size());
  if (reads_) {
    value = unread_.substr(0, size);
    unread_.remove_prefix(size);
  } else {
    written_ += value;
  }
}

void code(Coder& coder, TimeRange& range) {
  Nanos length = range.length();
  coder(range.start, length);
  if (!coder.reads()) return;
  coder.expect(range.start >= 0 && length >= -range.start && length <= kEndOfTime - range.start);
  range.end = std::clamp<Nanos>(range.start, 0, kEndOfTime) + std::clamp(length, -kEndOfTime, kEndOfTime);
}

void code(Coder& coder, CpuSet& cpus) {
  std::string bitmap = cpus.bitmap();
  coder(bitmap);
  if (coder.reads()) cpus = CpuSet::from_bitmap(bitmap);
}

void code(Coder& coder, Waker& waker) {
  coder.all(waker, waker.kind, waker.id);
  if (waker.kind == WakerKind::task) coder.expect_thread(waker.id);
}

void code(Coder& coder, Event& event) {
  coder.all(event, event.time, event.kind, event.detail, event.cpu, event.thread, event.other, event.arg);
  coder.expect_cpu(event.cpu);
  coder.expect_thread(event.thread);
  if (event.other_is_thread()) coder.expect_thread(event.other_thread());
}

void code(Coder& coder, KernelCounters& counters) {
  coder.all(counters, counters.running_ns, counters.queued_ns, counters.voluntary, counters.involuntary,
            counters.migrations);
}

void code(Coder& coder, Priority& priority) { coder.all(priority, priority.level, priority.policy); }

void code(Coder& coder, ThreadState& state) {
  coder.all(state, state.born, state.since, state.released, state.early_wake, state.waker, state.early_waker,
            state.site, state.holder, state.cpu, state.priority, state.state, state.detail, state.call,
            state.site_inferred);
  for (const Nanos time : {state.born, state.since, state.released, state.early_wake})
    coder.expect_time(time);
  coder.expect_thread(state.holder);
  coder.expect_cpu(state.cpu);
}

void code(Coder& coder, CoreState& core) {
  coder.all(core, core.since, core.holder, core.losing, core.frequency);
  coder.expect_time(core.since);
  coder.expect_thread(core.holder);
}

void code(Coder& coder, Checkpoint::Entry& entry) {
  coder.all(entry, entry.id, entry.state);
  coder.expect(is_thread(entry.id));
  coder.expect_thread(entry.id);
}

void code(Coder& coder, Checkpoint& checkpoint) {
  coder.all(checkpoint, checkpoint.time, checkpoint.full, checkpoint.cores, checkpoint.threads);
  coder.expect(checkpoint.cores.size() == coder.bounds().cpus);
  for (const CoreState& core : checkpoint.cores) coder.expect(core.since <= checkpoint.time);
  for (const Checkpoint::Entry& entry : checkpoint.threads)
    coder.expect(entry.state.since <= checkpoint.time);
}

}  // namespace schedwhy
