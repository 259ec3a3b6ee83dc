#include "event/names.hpp"

#include <initializer_list>

namespace schedwhy {
namespace {

template <class Index>
std::string_view pick(Index index, std::initializer_list<std::string_view> words) {
  const auto at = static_cast<std::size_t>(index);
  return at < words.size() ? words.begin()[at] : std::string_view();
}

}  // namespace

std::string_view name_of(State state) {
  return pick(state, {"", "running", "queued", "sleeping", "blocked", "stopped", "unknown", "dead"});
}

std::string_view name_of(Detail detail) {
  return pick(detail, {"", "preempted", "woken", "new", "throttled", "iowait", "no_evidence", "lost_events",
                       "gap", "off_core", "damaged", "unsettled", "hidden"});
}

std::string_view name_of(SwitchReason reason) {
  return pick(reason,
              {"preempted", "slept", "blocked", "iowait", "stopped", "exited", "voluntary", "yielded"});
}

std::string_view name_of(WakerKind kind) {
  return pick(kind, {"unknown", "task", "interrupt", "softirq", "timer"});
}

std::string_view name_of(WaitCall call) {
  return pick(call, {"", "other", "sleep", "futex", "poll", "read", "write", "receive", "send", "wait",
                     "signal", "ioctl", "sync", "none"});
}

std::string_view name_of(ThrottleKind kind) { return pick(kind, {"quota", "real_time", "deadline"}); }

std::string_view name_of(MarkKind kind) {
  return pick(kind, {"frame_end", "frame_start", "begin", "end", "instant", "counter", "trigger"});
}

std::string_view name_of(MarkOrigin origin) {
  return pick(origin, {"marker", "function", "syscall", "usdt"});
}

std::string_view softirq_name(std::uint32_t vector) {
  return pick(vector,
              {"hi", "timer", "net_tx", "net_rx", "block", "irq_poll", "tasklet", "sched", "hrtimer", "rcu"});
}

std::string_view policy_name(Priority priority) {
  return pick(priority.policy, {"other", "fifo", "rr", "batch", "", "idle", "deadline", "ext"});
}

std::string describe(Priority priority) {
  if (priority.level == Priority::kUnknown) return {};
  const int level = priority.kernel_priority();
  const std::string policy(policy_name(priority));
  if (level < 0) return "deadline";
  if (level < 100) {
    // Under a normal policy, a real-time priority is on loan from a waiter.
    return (policy == "fifo" || policy == "rr" ? policy : "real-time") + " " + std::to_string(99 - level);
  }
  if (policy == "idle") return "idle policy";
  return (policy == "batch" ? "batch, nice " : "nice ") + std::to_string(level - 120);
}

std::string describe_with_policy(Priority priority) {
  const std::string_view policy =
      pick(priority.policy, {"OTHER", "FIFO", "RR", "BATCH", "", "IDLE", "DEADLINE", "EXT"});
  if (priority.level == Priority::kUnknown || policy.empty()) return describe(priority);
  const std::string name = "SCHED_" + std::string(policy);
  const int level = priority.kernel_priority();
  if (policy == "FIFO" || policy == "RR")
    return level < 0 ? name + ", boosted" : name + " " + std::to_string(99 - level);
  if (policy == "DEADLINE" || (policy == "IDLE" && level >= 100)) return name;
  return level < 100 ? name + ", boosted to " + describe(priority)
                     : name + " nice " + std::to_string(level - 120);
}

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

}  // namespace schedwhy
