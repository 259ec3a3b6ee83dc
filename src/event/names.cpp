#include "event/names.hpp"

#include <initializer_list>

#include "event/process_names.hpp"

namespace schedwhy {
namespace {

// Looks up one of the kernel's own numbers. One that is newer than the list has no name.
std::string_view name_by_number(std::size_t number, std::initializer_list<std::string_view> words) {
  return number < words.size() ? words.begin()[number] : std::string_view();
}

}  // namespace

std::string_view name_of(EventKind kind) {
  switch (kind) {
    case EventKind::context_switch: return "switch";
    case EventKind::waking: return "waking";
    case EventKind::wakeup: return "wakeup";
    case EventKind::wake_new: return "wake_new";
    case EventKind::migrate: return "migrate";
    case EventKind::priority: return "priority";
    case EventKind::loss_begin: return "loss_begin";
    case EventKind::loss_end: return "loss_end";
    case EventKind::found: return "found";
    case EventKind::fork: return "fork";
    case EventKind::exec: return "exec";
    case EventKind::rename: return "rename";
    case EventKind::exit: return "exit";
    case EventKind::snapshot: return "snapshot";
    case EventKind::idle_core: return "idle_core";
    case EventKind::gone: return "gone";
    case EventKind::offline: return "offline";
    case EventKind::mark: return "mark";
    case EventKind::marks_lost: return "marks_lost";
    case EventKind::settings: return "settings";
    case EventKind::throttle: return "throttle";
    case EventKind::unthrottle: return "unthrottle";
    case EventKind::iowait: return "iowait";
    case EventKind::interrupt_begin: return "interrupt_begin";
    case EventKind::interrupt_end: return "interrupt_end";
    case EventKind::steal: return "steal";
    case EventKind::quota: return "quota";
    case EventKind::forget: return "forget";
    case EventKind::sample: return "sample";
    case EventKind::samples_lost: return "samples_lost";
    case EventKind::core_begins: return "core_begins";
    case EventKind::out_of_sight: return "out_of_sight";
    case EventKind::wait_site: return "wait_site";
    case EventKind::run_sample: return "run_sample";
    case EventKind::wake_sample: return "wake_sample";
    case EventKind::stacks_dropped: return "stacks_dropped";
    case EventKind::faults: return "faults";
    case EventKind::frequency: return "frequency";
    case EventKind::idle_exit: return "idle_exit";
    case EventKind::firmware: return "firmware";
  }
  return {};
}

std::string_view name_of(State state) {
  switch (state) {
    case State::absent: return "";
    case State::running: return "running";
    case State::queued: return "queued";
    case State::sleeping: return "sleeping";
    case State::blocked: return "blocked";
    case State::stopped: return "stopped";
    case State::unknown: return "unknown";
    case State::dead: return "dead";
  }
  return {};
}

std::string_view name_of(Detail detail) {
  switch (detail) {
    case Detail::none: return "";
    case Detail::preempted: return "preempted";
    case Detail::woken: return "woken";
    case Detail::created: return "new";
    case Detail::throttled: return "throttled";
    case Detail::iowait: return "iowait";
    case Detail::no_evidence: return "no_evidence";
    case Detail::lost_events: return "lost_events";
    case Detail::gap: return "gap";
    case Detail::off_core: return "off_core";
    case Detail::damaged: return "damaged";
    case Detail::unsettled: return "unsettled";
    case Detail::hidden: return "hidden";
  }
  return {};
}

std::string_view name_of(SwitchReason reason) {
  switch (reason) {
    case SwitchReason::preempted: return "preempted";
    case SwitchReason::sleep: return "slept";
    case SwitchReason::block: return "blocked";
    case SwitchReason::iowait: return "iowait";
    case SwitchReason::stop: return "stopped";
    case SwitchReason::exit: return "exited";
    case SwitchReason::voluntary: return "voluntary";
    case SwitchReason::yield: return "yielded";
  }
  return {};
}

std::string_view name_of(WakerKind kind) {
  switch (kind) {
    case WakerKind::unknown: return "unknown";
    case WakerKind::task: return "task";
    case WakerKind::interrupt: return "interrupt";
    case WakerKind::softirq: return "softirq";
    case WakerKind::timer: return "timer";
  }
  return {};
}

std::string_view name_of(WaitCall call) {
  switch (call) {
    case WaitCall::unknown: return "";
    case WaitCall::other: return "other";
    case WaitCall::sleep: return "sleep";
    case WaitCall::futex: return "futex";
    case WaitCall::poll: return "poll";
    case WaitCall::read: return "read";
    case WaitCall::write: return "write";
    case WaitCall::receive: return "receive";
    case WaitCall::send: return "send";
    case WaitCall::child: return "wait";
    case WaitCall::signal: return "signal";
    case WaitCall::ioctl: return "ioctl";
    case WaitCall::sync: return "sync";
    case WaitCall::none: return "none";
    case WaitCall::yield: return "yield";
  }
  return {};
}

std::string_view name_of(ObjectKind kind) {
  return name_by_number(static_cast<std::size_t>(kind),
                        {"", "mutex", "rwlock", "condition", "futex", "gil", "file_lock", "file", "pipe",
                         "socket", "poll", "child", "timer", "page", "memory", "kernel_lock", "device"});
}

std::string_view name_of(ThrottleKind kind) {
  switch (kind) {
    case ThrottleKind::quota: return "quota";
    case ThrottleKind::real_time: return "real_time";
    case ThrottleKind::deadline: return "deadline";
  }
  return {};
}

std::string_view name_of(MarkKind kind) {
  switch (kind) {
    case MarkKind::frame_end: return "frame_end";
    case MarkKind::frame_start: return "frame_start";
    case MarkKind::span_begin: return "begin";
    case MarkKind::span_end: return "end";
    case MarkKind::instant: return "instant";
    case MarkKind::counter: return "counter";
    case MarkKind::trigger: return "trigger";
    case MarkKind::flow_begin: return "flow_begin";
    case MarkKind::flow_step: return "flow_step";
    case MarkKind::flow_end: return "flow_end";
  }
  return {};
}

std::string_view name_of(MarkOrigin origin) {
  switch (origin) {
    case MarkOrigin::marker: return "marker";
    case MarkOrigin::function: return "function";
    case MarkOrigin::syscall: return "syscall";
    case MarkOrigin::usdt: return "usdt";
  }
  return {};
}

std::string_view softirq_name(std::uint32_t vector) {
  return name_by_number(
      vector, {"hi", "timer", "net_tx", "net_rx", "block", "irq_poll", "tasklet", "sched", "hrtimer", "rcu"});
}

std::string_view policy_name(Priority priority) {
  return name_by_number(priority.policy, {"other", "fifo", "rr", "batch", "", "idle", "deadline", "ext"});
}

std::string describe(Priority priority) {
  if (priority.level == Priority::kUnknown) return {};
  const int level = priority.kernel_priority();
  const std::string policy(policy_name(priority));
  if (level < 0) return "deadline";
  if (level < Priority::kFirstNormal) {
    // A thread with a normal policy has a real-time priority only by priority inheritance.
    return (policy == "fifo" || policy == "rr" ? policy : "real-time") + " " +
           std::to_string(Priority::kFirstNormal - 1 - level);
  }
  if (policy == "idle") return "idle policy";
  return (policy == "batch" ? "batch, nice " : "nice ") + std::to_string(level - Priority::kNiceZero);
}

std::string describe_with_policy(Priority priority) {
  const std::string_view policy =
      name_by_number(priority.policy, {"OTHER", "FIFO", "RR", "BATCH", "", "IDLE", "DEADLINE", "EXT"});
  if (priority.level == Priority::kUnknown || policy.empty()) return describe(priority);
  const std::string name = "SCHED_" + std::string(policy);
  const int level = priority.kernel_priority();
  if (policy == "FIFO" || policy == "RR")
    return level < 0 ? name + ", boosted" : name + " " + std::to_string(Priority::kFirstNormal - 1 - level);
  if (policy == "DEADLINE" || (policy == "IDLE" && level >= Priority::kFirstNormal)) return name;
  return level < Priority::kFirstNormal ? name + ", boosted to " + describe(priority)
                                        : name + " nice " + std::to_string(level - Priority::kNiceZero);
}

std::string display_name(const ThreadInfo& thread) {
  if (const std::string_view name = known_name(thread); !name.empty()) return std::string(name);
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
