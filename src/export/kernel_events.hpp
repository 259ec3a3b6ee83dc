#pragma once

#include <variant>

#include "export/formats.hpp"

// A trace as the kernel would have reported it, for the three formats that hold the kernel's events.

namespace schedwhy::exports {

struct KernelEventType {
  enum class Shape : std::uint8_t { comm, integer, flags, state, text };
  struct Field {
    std::string_view name;
    Shape shape;
    std::uint8_t perfetto_tag;
  };

  std::string_view system;
  std::string_view name;
  std::uint32_t perfetto_tag;  // 0 for a generic event
  std::vector<Field> fields;
};

enum class KernelKind : std::uint8_t {
  context_switch,
  waking,
  wakeup,
  wake_new,
  migrate,
  exec,
  exit,
  free,
  blocked_reason,
  new_task,
  rename,
  irq_entry,
  irq_exit,
  softirq_entry,
  softirq_exit,
  print,
  note,
};
std::span<const KernelEventType> kernel_event_types();  // by KernelKind

struct KernelTask {
  std::uint32_t tid = 0;
  std::uint32_t pid = 0;  // 0 if not known
  std::string name;
};

struct KernelEvent {
  KernelKind kind = KernelKind::note;
  CpuId cpu = 0;
  std::uint8_t flags = 0;  // common_flags
  KernelTask current;
  std::vector<std::variant<std::int64_t, std::string>> values;  // by field

  const KernelEventType& type() const { return kernel_event_types()[static_cast<std::size_t>(kind)]; }
};

class KernelEventSink {
 public:
  virtual ~KernelEventSink() = default;
  // In time order. Events that are at once must stay in this order, or be in the order of their cores.
  virtual void take(Nanos time, std::span<const KernelEvent> events) = 0;
  // Before the core's next event.
  virtual void lose(CpuId cpu, std::optional<std::uint32_t> count) = 0;
  virtual void meet(Nanos /*time*/, const KernelTask& /*task*/) {}
  // For a reader that takes each event at its word: no gap between switches, and no waking before the sleep.
  virtual bool needs_tidy_events() const { return false; }
};

Result<> convert_to_kernel_events(const Request& request, KernelEventSink& sink, const Output& out);

// prev_state, as Linux 4.20 and later have it.
std::string_view state_letter(std::int64_t state);

}  // namespace schedwhy::exports
