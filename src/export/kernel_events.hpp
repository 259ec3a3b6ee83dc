#pragma once

#include <variant>

#include "export/formats.hpp"

// Turns a trace back into kernel tracepoint events, for the ftrace text, trace.dat and Perfetto formats.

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
  // Receives the events that share one timestamp. Calls come in time order. The sink must keep the order of
  // the events, or sort them by core.
  virtual void take(Nanos time, std::span<const KernelEvent> events) = 0;
  // Reports that events were lost on this core, before its next event.
  virtual void lose(CpuId cpu, std::optional<std::uint32_t> count) = 0;
  virtual void meet(Nanos /*time*/, const KernelTask& /*task*/) {}
  // True if the format's readers cannot cope with inconsistent events. Each switch then starts from the task
  // that the last one switched to, and no wake-up comes before its sleep.
  virtual bool needs_tidy_events() const { return false; }
};

Result<> convert_to_kernel_events(const Request& request, KernelEventSink& sink, const Output& out);

// Returns the letter for a prev_state in the encoding of Linux 4.20 and later.
std::string_view state_letter(std::int64_t state);

}  // namespace schedwhy::exports
