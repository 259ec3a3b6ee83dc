#pragma once

#include <array>
#include <optional>
#include <vector>

#include "decode/tracepoint_format.hpp"
#include "event/event.hpp"
#include "import/binary/byte_reader.hpp"

namespace schedwhy::imports {

// The tracepoints that the importer reads. Each comment lists the fields of its TracepointLayout, in order.
enum class Tracepoint : std::uint8_t {
  other,
  context_switch,  // prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio
  waking,          // comm pid prio target_cpu
  wakeup,          // likewise
  wake_new,        // likewise
  migrate,         // comm pid orig_cpu dest_cpu
  fork,            // child_comm child_pid parent_pid
  new_task,        // comm pid clone_flags
  exec,            // filename pid old_pid
  rename,          // newcomm pid
  exit,            // comm pid
  irq_entry,       // irq name
  irq_exit,        // irq
  softirq_entry,   // vec
  softirq_exit,    // vec
  timer_entry,
  timer_exit,
  blocked_reason,  // pid io_wait
  iowait,          // pid
  frequency,       // state cpu_id
  print,           // buf
  note,            // text: of our own exports
};
constexpr std::size_t kTracepointKinds = static_cast<std::size_t>(Tracepoint::note) + 1;

// The kind of interrupt that the tracepoint begins or ends, or `unknown` if it does neither.
constexpr WakerKind interrupt_kind_of(Tracepoint kind) {
  using enum Tracepoint;
  if (kind == irq_entry || kind == irq_exit) return WakerKind::interrupt;
  if (kind == softirq_entry || kind == softirq_exit) return WakerKind::softirq;
  return kind == timer_entry || kind == timer_exit ? WakerKind::timer : WakerKind::unknown;
}

// Finds a tracepoint by its name without the system. No two systems share a name.
Tracepoint tracepoint_named(std::string_view name);
std::vector<std::string_view> field_names(Tracepoint kind);

struct TracepointLayout {
  Tracepoint kind = Tracepoint::other;
  std::uint16_t least_size = 0;
  std::array<TracepointField, 7> fields;
};

// A raw record that is at least as long as its layout demands.
struct TracepointRecord {
  std::string_view bytes;
  ByteOrder order;
  const TracepointLayout* layout = nullptr;

  std::uint8_t flags() const { return static_cast<std::uint8_t>(bytes[2]); }
  std::uint32_t current() const { return order.load<std::uint32_t>(bytes.data() + 4); }

  bool has(std::size_t field) const { return layout->fields[field].place != TracepointField::Place::absent; }
  // 0 for a field that this kernel lacks.
  std::uint64_t number(std::size_t field) const {
    const char* at = bytes.data() + layout->fields[field].offset;
    const std::uint32_t size = layout->fields[field].size;
    if (size == 4) return order.load<std::uint32_t>(at);
    if (size == 8) return order.load<std::uint64_t>(at);
    return size == 2 ? order.load<std::uint16_t>(at) : size == 1 ? order.load<std::uint8_t>(at) : 0;
  }
  std::uint32_t word(std::size_t field) const { return static_cast<std::uint32_t>(number(field)); }
  // Empty if it points outside the record.
  [[gnu::always_inline]] std::string_view text(std::size_t field) const {
    const TracepointField& where = layout->fields[field];
    if (where.place != TracepointField::Place::in_place || where.size != 16) return any_text(field);
    // A thread's name is two words, in which the first zero is found without a call or a loop.
    const char* at = bytes.data() + where.offset;
    const std::size_t first = bytes_before_zero(at);
    return {at, first < 8 ? first : 8 + bytes_before_zero(at + 8)};
  }

 private:
  std::string_view any_text(std::size_t field) const;
  // Looks at eight bytes.
  static std::size_t bytes_before_zero(const char* at) {
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    const auto word = ByteOrder().load<std::uint64_t>(at);
    return std::countr_zero((word - kOnes) & ~word & kOnes << 7) / 8;
  }
};

// The layouts of the tracepoints that the importer reads, by their ids in one file.
class TracepointFormats {
 public:
  // Takes the text of events/SYSTEM/NAME/format, of any event.
  void add(std::string_view system, std::string_view text);
  void add(std::uint16_t id, const TracepointLayout& layout);

  // Returns null for an event that the importer does not read, or whose format is missing.
  const TracepointLayout* find(std::uint64_t id) const {
    return id < places_.size() && places_[id] != 0 ? &layouts_[places_[id] - 1] : nullptr;
  }
  bool empty() const { return layouts_.empty(); }
  // The events that the importer would read, but whose format it did not understand.
  const std::vector<std::string_view>& refused() const { return refused_; }
  // The bit of prev_state that sched_switch prints as "+".
  std::optional<std::uint32_t> preempt_mark() const { return preempt_mark_; }

 private:
  std::vector<std::uint8_t> places_;  // For each id, its index in `layouts_` plus one, or 0.
  std::vector<TracepointLayout> layouts_;
  std::vector<std::string_view> refused_;
  std::optional<std::uint32_t> preempt_mark_;
};

}  // namespace schedwhy::imports
