#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "event/mark.hpp"
#include "event/thread_info.hpp"

// The numbers of all enums in this folder are stored in trace files: add to the end, never renumber.

namespace schedwhy {

// Fields that a line does not name are 0. "note", "text" and "values" are indices into the Batch.
enum class EventKind : std::uint8_t {
  //             thread    other          arg                detail
  context_switch,   // leaves    comes on       WaitCall           SwitchReason, kWakeUnderWay
  waking,           //  woken     waker's id     core it last had   WakerKind
  wakeup,           //  woken     -              its queue's core   -
  wake_new,         //  new       parent         its queue's core   -
  migrate,          //  moved     from core      to core            -
  priority,         //  changed   -              Priority::packed   -
  loss_begin,       //  -         -              -                  -
  loss_end,         //  -         -              events lost        kUncounted, kUnplaced
  found,            //  first met -              note               1 if older than the trace
  fork,             //  child     parent         note               -
  exec,             //  caller    -              note               -
  rename,           //  renamed   -              note               -
  exit,             //  exiting   counters' age  note               -   (the age is in ms)
  snapshot,         //  seen      see Unseeable  note               State
  idle_core,        //  -         -              -                  -   (a snapshot found no thread on `cpu`)
  gone,             //  ended     -              -                  -   (its last switch was not seen)
  offline,          // -         -              -                  -   (`cpu` is unplugged)
  mark,             //  marker    text           a counter's value  see mark_detail
  marks_lost,       //  -         -              how many           -
  settings,         //  changed   -              note               -   (affinity, cpuset or cgroup)
  throttle,         //  queued    text: cgroup   -                  ThrottleKind
  unthrottle,       //  queued    -              -                  -   (it waits on, now only for a core)
  iowait,           //  blocked   -              -                  -   (the wait that now ends was for I/O)
  interrupt_begin,  // -         as a waker's   -                  WakerKind
  interrupt_end,    // -         as a waker's   -                  WakerKind
  steal,            // -         µs sampled     µs stolen          -
  quota,            // -         text: cgroup   values: QuotaReport
  forget,           // long dead -              -                  -   (its id goes to a new thread)
  sample,           //  or kIdle  StackId        weight             kLeavingCore, kStackCutShort, kCoreUnseen
  samples_lost,     //  -         -              how many           -
  core_begins,      //  -         -              -                  -   (nothing of `cpu` was recorded before)
  out_of_sight,     //  queued    -              -                  -   (it has run, but no event showed that)
};
constexpr int kEventKinds = static_cast<int>(EventKind::out_of_sight) + 1;

// Tests a kind against a list with one instruction. The order of the kinds above means nothing.
template <EventKind... Kinds>
constexpr bool is_one_of(EventKind kind) {
  static_assert(kEventKinds <= 64);
  constexpr std::uint64_t kBits = ((std::uint64_t{1} << static_cast<int>(Kinds)) | ...);
  return (kBits >> (static_cast<int>(kind) & 63) & 1) != 0;
}

// The stack with which the thread left its core. It has no weight: the switches tell how long it stayed off.
constexpr std::uint8_t kLeavingCore = 1;
// The unwinding stopped before the thread's first function.
constexpr std::uint8_t kStackCutShort = 2;
constexpr std::uint8_t kCoreUnseen = 4;

// The kind of system call that a thread went to sleep in.
enum class WaitCall : std::uint8_t {
  unknown,
  other,
  sleep,
  futex,
  poll,
  read,
  write,
  receive,
  send,
  child,
  signal,
  ioctl,
  sync,
  none,  // in no call, so most likely in a page fault
};

// A thread that is throttled as it becomes queued has its `throttle` right after that event, at the same
// time.
enum class ThrottleKind : std::uint8_t { quota, real_time, deadline };

// A cgroup's CPU limit. Where throttling is only sampled, also how much there was in the `covered` time
// before.
struct QuotaReport {
  Nanos runtime = 0;
  Nanos period = 0;
  Nanos throttled = 0;
  Nanos covered = 0;
};

enum class SwitchReason : std::uint8_t {
  preempted,  // still runnable: R and R+ alike
  sleep,
  block,
  iowait,
  stop,
  exit,
  voluntary,  // some wait whose end the source will not see
  yield,      // a SCHED_DEADLINE thread has ended its job, and sleeps until its next period
};
// As the kernel counts them. To the kernel, a thread that yields stays runnable.
constexpr bool is_involuntary(SwitchReason reason) {
  return reason == SwitchReason::preempted || reason == SwitchReason::yield;
}
constexpr std::uint8_t kSwitchReasonMask = 0x0f;
// The thread's waker had already claimed it, so it does not sleep at all.
constexpr std::uint8_t kWakeUnderWay = 0x10;
// The kernel did not say how many events were lost, only that some were: the count is a minimum.
constexpr std::uint8_t kUncounted = 1;
// A count alone, with no loss_begin: the kernel did not say when or on which core.
constexpr std::uint8_t kUnplaced = 2;

// Why a snapshot's state is unknown, where the source can say. Beside `blocked`, a 1 here means iowait.
enum class Unseeable : std::uint8_t {
  off_core = 2,  // it is on no core
  hidden = 3,    // the kernel shows no more of this thread
};

// In a snapshot that says `queued`, the Detail is added to this where it is known.
constexpr std::uint32_t kQueueDetailGiven = 0x100;

enum class WakerKind : std::uint8_t {
  unknown,
  task,       // the id is a ThreadId
  interrupt,  // the id is the IRQ number, or kUnknownInterrupt
  softirq,    // the id is the vector, or kUnknownInterrupt
  timer,
};
constexpr std::uint32_t kUnknownInterrupt = 0x3fff;

struct Waker {
  WakerKind kind = WakerKind::unknown;
  std::uint32_t id = 0;

  bool operator==(const Waker&) const = default;
};

struct Event {
  Nanos time = 0;
  EventKind kind = EventKind::context_switch;
  std::uint8_t detail = 0;  // five bits
  CpuId cpu = 0;
  ThreadId thread = 0;
  std::uint32_t other = 0;
  std::uint32_t arg = 0;

  SwitchReason reason() const { return static_cast<SwitchReason>(detail & kSwitchReasonMask); }
  // For a context_switch. A source that shows one side at a time gives a thread's arrival as a preemption of
  // kUnseen, and that switch has been counted already.
  bool counts_as_switch() const { return thread != kUnseen || reason() != SwitchReason::preempted; }
  Waker waker() const {
    return {kind == EventKind::wake_new ? (is_thread(other) ? WakerKind::task : WakerKind::unknown)
                                        : static_cast<WakerKind>(detail),
            other};
  }
  MarkKind mark_kind() const { return static_cast<MarkKind>(detail & 7); }
  MarkOrigin mark_origin() const { return static_cast<MarkOrigin>(detail >> 3); }
  // Nearly all events are switches, wake-ups and migrations, so most observers test this first.
  bool is_frequent() const {
    using enum EventKind;
    return is_one_of<context_switch, waking, wakeup, wake_new, migrate>(kind);
  }
  bool has_note() const {
    using enum EventKind;
    return is_one_of<found, fork, exec, rename, exit, snapshot, settings>(kind);
  }
  bool has_text() const {
    return kind == EventKind::mark || kind == EventKind::throttle || kind == EventKind::quota;
  }
  std::size_t value_count() const {
    return kind == EventKind::quota ? 4 : kind == EventKind::mark && mark_kind() == MarkKind::counter ? 1 : 0;
  }
  // Whether it ends a queued interval, but not the wait.
  bool splits_wait() const { return kind == EventKind::throttle || kind == EventKind::unthrottle; }
  bool is_about_thread() const {
    using enum EventKind;
    if (kind == sample) return thread != kIdle;
    return !is_one_of<loss_begin, loss_end, idle_core, offline, marks_lost, interrupt_begin, interrupt_end,
                      steal, quota, samples_lost, core_begins>(kind);
  }
  bool arg_is_cpu() const {
    using enum EventKind;
    return is_one_of<waking, wakeup, wake_new, migrate>(kind);
  }
  bool other_is_thread() const {
    return kind == EventKind::context_switch || kind == EventKind::fork || kind == EventKind::wake_new ||
           (kind == EventKind::waking && detail == static_cast<std::uint8_t>(WakerKind::task));
  }
  bool operator==(const Event&) const = default;
};

struct StackTable;

// Events of all cores, in time order.
struct Batch {
  std::vector<Event> events;
  std::vector<ThreadNote> notes;
  Nanos watermark = 0;           // no later batch holds an event from before this time
  std::int64_t late_events = 0;  // see EventCounts

  std::vector<std::string> texts;  // untrusted bytes
  std::vector<double> values;
  // The same for all batches of a trace. Null until a source has samples; `clear` keeps it.
  std::shared_ptr<const StackTable> stacks;
  std::unordered_map<std::string, std::uint32_t> text_places;  // for `intern` alone

  std::uint32_t intern(const std::string& text);
  std::uint32_t add_values(std::span<const double> more);
  QuotaReport quota_of(const Event& event) const;

  void clear() {
    events.clear();
    notes.clear();
    texts.clear();
    values.clear();
    if (!text_places.empty()) text_places.clear();
    late_events = 0;
  }
};

}  // namespace schedwhy
