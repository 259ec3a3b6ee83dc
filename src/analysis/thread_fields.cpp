#include "analysis/thread_fields.hpp"

#include "event/names.hpp"

namespace schedwhy {

std::string display_name(const ThreadInfo& thread) {
  if (!thread.name.empty()) return thread.name;
  return thread.tid == 0 ? "(outside)" : "(unnamed)";
}

std::string label(const std::vector<ThreadInfo>& threads, ThreadId id) {
  if (!is_thread(id)) return id == kIdle ? "idle" : "?";
  const ThreadInfo& thread = threads[id];
  return thread.tid == 0 ? display_name(thread)
                         : display_name(thread) + " (" + std::to_string(thread.tid) + ")";
}

std::string label(const std::vector<ThreadInfo>& threads, Waker waker) {
  switch (waker.kind) {
    case WakerKind::task: return label(threads, waker.id);
    case WakerKind::timer: return "timer";
    case WakerKind::interrupt:
      return waker.id == kUnknownInterrupt ? "interrupt" : "IRQ " + std::to_string(waker.id);
    case WakerKind::softirq:
      return softirq_name(waker.id).empty() ? "softirq" : std::string(softirq_name(waker.id)) + " softirq";
    default: return "?";
  }
}

Value waker_kind(const std::optional<Waker>& waker) {
  return waker ? text_or_unseen(name_of(waker->kind)) : NotApplicable{};
}

Value waker_number(const std::optional<Waker>& waker) {
  if (!waker || (waker->kind != WakerKind::interrupt && waker->kind != WakerKind::softirq))
    return NotApplicable{};
  return waker->id == kUnknownInterrupt ? Value(Unseen{}) : Id{waker->id};
}

}  // namespace schedwhy
