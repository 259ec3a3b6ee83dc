#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "event/core_speed.hpp"
#include "event/mark.hpp"
#include "event/site.hpp"
#include "event/state.hpp"
#include "event/thread_info.hpp"

// The numbers of all enums in this folder are stored in trace files: add to the end, never renumber.

namespace schedwhy {

// The table shows how each kind is stored in an Event. A field that it does not name is 0, and "note", "text"
// and "values" are indices into the Batch. Read an event with its methods, the `as_` functions below and the
// Batch's `_of` methods. Make one with event/make_event.hpp.
enum class EventKind : std::uint8_t {
  // clang-format off
  //                   thread      other             arg                 detail
  context_switch,   // leaves      comes on          site, WaitCall      SwitchReason, kWakeUnderWay
  waking,           // woken       waker's id        core it last had    WakerKind
  wakeup,           // woken       -                 its queue's core    -
  wake_new,         // new         parent            its queue's core    -
  migrate,          // moved       from core         to core             -
  priority,         // changed     -                 Priority::packed    -
  loss_begin,       // -           -                 -                   -
  loss_end,         // -           -                 events lost         kUncounted, kUnplaced
  found,            // first seen  -                 note                1 if older than the trace
  fork,             // child       parent            note                -
  exec,             // caller      -                 note                -
  rename,           // renamed     -                 note                -
  exit,             // exiting     counters' age, ms note                -
  snapshot,         // seen        see as_snapshot   note                State
  idle_core,        // A snapshot found no thread on `cpu`.
  gone,             // `thread` has ended, and its last switch was not seen.
  offline,          // `cpu` is unplugged.
  mark,             // writer      text              values: a counter   see mark_detail
  marks_lost,       // -           -                 how many            -
  settings,         // changed     -                 note                -
  throttle,         // queued      text: cgroup      -                   ThrottleKind
  unthrottle,       // `thread` is no longer throttled, and now waits only for a core.
  iowait,           // The wait of `thread` that is now ending was for I/O.
  interrupt_begin,  // -           Waker::id         -                   WakerKind
  interrupt_end,    // -           Waker::id         -                   WakerKind
  steal,            // -           µs covered        µs stolen           -
  quota,            // -           text: cgroup      values: QuotaReport -
  forget,           // `thread` has long been dead, and its id goes to a new thread.
  sample,           // or kIdle    StackId           weight              see as_sample
  samples_lost,     // -           -                 how many            -
  core_begins,      // Nothing of `cpu` was recorded before this time.
  out_of_sight,     // `thread` must have run, though no event showed it.
  wait_site,        // waiting     holder, or kIdle  site                1 if the site is inferred
  run_sample,       // running     µs it stands for  site                1 if the thread spins
  wake_sample,      // waker       about to be woken site                -
  stacks_dropped,   // -           -                 how many            -
  faults,           // running     major ones        minor ones          -
  frequency,        // -           -                 MHz                 FrequencyOrigin
  idle_exit,        // -           latency, µs       -                   the idle state
  firmware,         // -           measured MHz      FirmwareFlags       -
  // clang-format on
};
constexpr int kEventKinds = static_cast<int>(EventKind::firmware) + 1;

// Tests a kind against a list with one instruction. The order of the kinds above means nothing.
template <EventKind... Kinds>
constexpr bool is_one_of(EventKind kind) {
  static_assert(kEventKinds <= 64);
  constexpr std::uint64_t kBits = ((std::uint64_t{1} << static_cast<int>(Kinds)) | ...);
  return (kBits >> (static_cast<int>(kind) & 63) & 1) != 0;
}

// A flag of a sample: it holds the stack with which the thread left its core. Such a sample has no weight,
// because the switches tell how long the thread stayed off.
constexpr std::uint8_t kLeavingCore = 1;
// A flag of a sample: the unwinder stopped before it reached the thread's first function.
constexpr std::uint8_t kStackCutShort = 2;
// A flag of a sample: the source did not record its core, so `cpu` means nothing.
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
  none,   // The thread was in no system call, so most likely in a page fault.
  yield,  // The thread gave up its core with sched_yield, and stays queued.
};
// In an event's `arg`, the site lies above the bits of a WaitCall.
constexpr int kSiteShift = 32 - kSiteBits;

// Whether the call says more about a wait than that the thread slept.
constexpr bool says_what_is_awaited(WaitCall call) {
  using enum WaitCall;
  return call != unknown && call != other && call != sleep;
}

// If a thread is throttled from the moment that it is queued, its `throttle` event directly follows the event
// that queued it, and has the same time.
enum class ThrottleKind : std::uint8_t { quota, real_time, deadline };

// A cgroup's CPU limit: `runtime` in each `period`. A source that only samples throttling also gives the time
// that the group was `throttled` in the `covered` time before the event.
struct QuotaReport {
  Nanos runtime = 0;
  Nanos period = 0;
  Nanos throttled = 0;
  Nanos covered = 0;
};

enum class SwitchReason : std::uint8_t {
  preempted,  // The thread is still runnable. The kernel prints this as R or R+.
  sleep,
  block,
  iowait,
  stop,
  exit,
  voluntary,  // The thread began some wait, and the source will not see it end.
  yield,      // A SCHED_DEADLINE thread has ended its job, and sleeps until its next period.
};
// This follows the kernel's count, in which a thread that yields stays runnable.
constexpr bool is_involuntary(SwitchReason reason) {
  return reason == SwitchReason::preempted || reason == SwitchReason::yield;
}
constexpr std::uint8_t kSwitchReasonMask = 0x0f;
// A flag of a switch: a wake-up of the leaving thread had already begun, so the thread does not sleep at all.
constexpr std::uint8_t kWakeUnderWay = 0x10;
// The kernel did not say how many events were lost, only that some were: the count is a minimum.
constexpr std::uint8_t kUncounted = 1;
// The event is only a count, and has no loss_begin, because the kernel did not say when or on which core the
// events were lost.
constexpr std::uint8_t kUnplaced = 2;

// Why a snapshot's state is unknown, where the source can say.
enum class Unseeable : std::uint8_t {
  off_core = 2,  // The thread is on no core, and that is all the source knows.
  hidden = 3,    // The kernel no longer lets the recorder watch this thread.
};

// A snapshot's `other` holds an Unseeable, or this for a thread that is blocked on I/O.
constexpr std::uint32_t kSnapshotIowait = 1;
// For a queued thread it holds this plus the Detail, where that is known.
constexpr std::uint32_t kQueueDetailGiven = 0x100;

enum class WakerKind : std::uint8_t {
  unknown,
  task,       // the id is a ThreadId
  interrupt,  // the id is the IRQ number, or kUnknownInterrupt
  softirq,    // the id is the vector, or kUnknownInterrupt
  timer,
};
constexpr std::uint32_t kUnknownInterrupt = 0x3fff;
// The id of a timer that is not the timeout of the woken thread's own call, such as a timerfd's. Only a
// source that sees every site tells the two apart.
constexpr std::uint32_t kOtherTimer = 1;

struct Waker {
  WakerKind kind = WakerKind::unknown;
  std::uint32_t id = 0;

  bool operator==(const Waker&) const = default;
};

// What `other`, `arg` and `detail` hold depends on the kind. Only the store, the makers of events and the
// accessors in this file should read or write them.
struct Event {
  Nanos time = 0;
  EventKind kind = EventKind::context_switch;
  std::uint8_t detail = 0;  // Only the low five bits are stored.
  CpuId cpu = 0;
  ThreadId thread = 0;
  std::uint32_t other = 0;
  std::uint32_t arg = 0;

  SwitchReason reason() const { return static_cast<SwitchReason>(detail & kSwitchReasonMask); }
  // Whether a context_switch adds to the count of switches. perf's per-thread records show the two halves of
  // a switch separately. The arrival appears as a preemption of kUnseen, and must not be counted again.
  bool counts_as_switch() const { return thread != kUnseen || reason() != SwitchReason::preempted; }
  Waker waker() const {
    return {kind == EventKind::wake_new ? (is_thread(other) ? WakerKind::task : WakerKind::unknown)
                                        : static_cast<WakerKind>(detail),
            other};
  }
  MarkKind mark_kind() const { return mark_kind_of(detail); }
  MarkOrigin mark_origin() const { return mark_origin_of(detail); }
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
  bool has_site() const {
    using enum EventKind;
    return is_one_of<context_switch, wait_site, run_sample, wake_sample>(kind);
  }
  SiteId site() const {
    assert(has_site());
    return arg >> kSiteShift;
  }
  void set_site(SiteId id) {
    assert(has_site());
    arg = (arg & ((1U << kSiteShift) - 1)) | id << kSiteShift;
  }
  std::size_t value_count() const {
    return kind == EventKind::quota ? 4 : kind == EventKind::mark && has_value(mark_kind()) ? 1 : 0;
  }
  // Whether the event ends a queued interval while the thread goes on waiting for a core.
  bool splits_wait() const { return kind == EventKind::throttle || kind == EventKind::unthrottle; }
  bool is_about_thread() const {
    using enum EventKind;
    if (kind == sample) return thread != kIdle;
    return !is_one_of<loss_begin, loss_end, idle_core, offline, marks_lost, interrupt_begin, interrupt_end,
                      steal, quota, samples_lost, core_begins, stacks_dropped, frequency, idle_exit,
                      firmware>(kind);
  }
  bool arg_is_cpu() const {
    using enum EventKind;
    return is_one_of<waking, wakeup, wake_new, migrate>(kind);
  }
  bool other_is_thread() const {
    using enum EventKind;
    return is_one_of<context_switch, fork, wake_new, wait_site, wake_sample>(kind) ||
           (kind == waking && detail == static_cast<std::uint8_t>(WakerKind::task));
  }
  // The second thread of an event for which `other_is_thread` holds, for code that treats all kinds alike.
  ThreadId other_thread() const {
    assert(other_is_thread());
    return other;
  }
  void set_other_thread(ThreadId id) {
    assert(other_is_thread());
    other = id;
  }

  bool operator==(const Event&) const = default;
};
static_assert(sizeof(Event) == 24);

// The fields of each kind by name. An optimised build computes only those that the caller uses.

struct SwitchPayload {
  ThreadId next;
  WaitCall call;        // The system call that the leaving thread sleeps in.
  bool wake_under_way;  // See kWakeUnderWay.
};
[[gnu::always_inline]] inline SwitchPayload as_switch(const Event& event) {
  assert(event.kind == EventKind::context_switch);
  return {event.other, static_cast<WaitCall>(event.arg), (event.detail & kWakeUnderWay) != 0};
}

struct WakePayload {
  // The core whose queue the thread joins. A `waking` comes before the kernel chooses one, so it has the core
  // that the thread last ran on.
  CpuId target_cpu;
};
[[gnu::always_inline]] inline WakePayload as_wake(const Event& event) {
  assert((is_one_of<EventKind::waking, EventKind::wakeup, EventKind::wake_new>(event.kind)));
  return {static_cast<CpuId>(event.arg)};
}

struct MigrationPayload {
  CpuId from;
  CpuId to;
};
[[gnu::always_inline]] inline MigrationPayload as_migration(const Event& event) {
  assert(event.kind == EventKind::migrate);
  return {static_cast<CpuId>(event.other), static_cast<CpuId>(event.arg)};
}

struct PriorityPayload {
  Priority priority;
};
inline PriorityPayload as_priority_change(const Event& event) {
  assert(event.kind == EventKind::priority);
  return {Priority::unpack(event.arg)};
}

// For lost events, marks, samples or stacks.
struct LossPayload {
  std::uint32_t count;
  bool uncounted;  // See kUncounted.
  bool unplaced;   // See kUnplaced.
};
inline LossPayload as_loss(const Event& event) {
  assert((is_one_of<EventKind::loss_end, EventKind::marks_lost, EventKind::samples_lost,
                    EventKind::stacks_dropped>(event.kind)));
  return {event.arg, (event.detail & kUncounted) != 0, (event.detail & kUnplaced) != 0};
}

// The page faults that a thread has taken since its last such event, all of them in its present run.
struct FaultsPayload {
  std::uint32_t minor;
  std::uint32_t major;
};
inline FaultsPayload as_faults(const Event& event) {
  assert(event.kind == EventKind::faults);
  return {event.arg, event.other};
}

struct FoundPayload {
  bool older_than_trace;  // If not, the thread was created during the trace, and that event is missing.
};
inline FoundPayload as_found(const Event& event) {
  assert(event.kind == EventKind::found);
  return {event.detail != 0};
}

struct ForkPayload {
  ThreadId parent;
};
inline ForkPayload as_fork(const Event& event) {
  assert((is_one_of<EventKind::fork, EventKind::wake_new>(event.kind)));
  return {event.other};
}

struct ExitPayload {
  Nanos counters_age;  // How long before the exit the counters in the event's note were read.
};
inline ExitPayload as_exit(const Event& event) {
  assert(event.kind == EventKind::exit);
  return {event.other * kMillisecond};
}

struct SnapshotPayload {
  State state;
  Detail detail;  // A reason to be queued, `iowait`, `off_core`, `hidden` or `none`.
};
inline SnapshotPayload as_snapshot(const Event& event) {
  assert(event.kind == EventKind::snapshot);
  const auto state = static_cast<State>(event.detail);
  if (event.other == 0) return {state, Detail::none};
  if (state == State::blocked) return {state, Detail::iowait};
  if (state == State::unknown)
    return {state,
            event.other == static_cast<std::uint32_t>(Unseeable::hidden) ? Detail::hidden : Detail::off_core};
  const std::uint32_t given = event.other - kQueueDetailGiven;
  const Detail detail =
      given < static_cast<std::uint32_t>(kDetails) ? static_cast<Detail>(given) : Detail::none;
  return {state, state == State::queued && is_queue_reason(detail) ? detail : Detail::none};
}

struct ThrottlePayload {
  ThrottleKind kind;
};
inline ThrottlePayload as_throttle(const Event& event) {
  assert(event.kind == EventKind::throttle);
  return {static_cast<ThrottleKind>(event.detail)};
}

// The hypervisor took `stolen` from the core, in the `covered` time that ends at the event.
struct StealPayload {
  Nanos covered;
  Nanos stolen;
};
inline StealPayload as_steal(const Event& event) {
  assert(event.kind == EventKind::steal);
  return {event.other * kMicrosecond, event.arg * kMicrosecond};
}

struct FrequencyPayload {
  Megahertz frequency;
  FrequencyOrigin origin;
};
inline FrequencyPayload as_frequency(const Event& event) {
  assert(event.kind == EventKind::frequency);
  return {static_cast<Megahertz>(event.arg), static_cast<FrequencyOrigin>(event.detail)};
}

inline IdleExit as_idle_exit(const Event& event) {
  assert(event.kind == EventKind::idle_exit);
  return {static_cast<std::uint16_t>(event.other), event.detail};
}

// A sample that holds for all cores. It is taken at the start, while the firmware slows them, and once after.
struct FirmwarePayload {
  FirmwareFlags flags;
  Megahertz frequency;  // The real clock, which the kernel is not told.
};
inline FirmwarePayload as_firmware(const Event& event) {
  assert(event.kind == EventKind::firmware);
  return {{event.arg}, static_cast<Megahertz>(event.other)};
}

struct SamplePayload {
  std::uint32_t stack;  // A StackId in the batch's table.
  std::uint32_t weight;
  bool leaves_core;  // See kLeavingCore.
  bool cut_short;    // See kStackCutShort.
  bool core_unseen;  // See kCoreUnseen.
};
inline SamplePayload as_sample(const Event& event) {
  assert(event.kind == EventKind::sample);
  return {event.other, event.arg, (event.detail & kLeavingCore) != 0, (event.detail & kStackCutShort) != 0,
          (event.detail & kCoreUnseen) != 0};
}

// Says more about the wait that the thread is in. With kNoSite, the wait keeps its site.
struct WaitSitePayload {
  ThreadId holder;  // Who has the lock, or the other end. kIdle if that is not known.
  bool inferred;    // The site is that of the thread's wait just before, and was not checked.
};
inline WaitSitePayload as_wait_site(const Event& event) {
  assert(event.kind == EventKind::wait_site);
  return {event.other, event.detail != 0};
}

// One of a few samples of a long run.
struct RunSamplePayload {
  Nanos covered;  // The running time since the last sample, or since the last sleep.
  bool spins;     // The thread was yielding, or had made no progress since the last sample.
};
inline RunSamplePayload as_run_sample(const Event& event) {
  assert(event.kind == EventKind::run_sample);
  return {event.other * kMicrosecond, event.detail != 0};
}

struct StackTable;

// Events of all cores, in time order.
struct Batch {
  std::vector<Event> events;
  std::vector<ThreadNote> notes;
  Nanos watermark = 0;           // No later batch holds an event from before this time.
  std::int64_t late_events = 0;  // see EventCounts

  std::vector<std::string> texts;  // untrusted bytes
  std::vector<double> values;
  // All batches of a trace share this table. It is null until a source has samples or sites, and `clear`
  // keeps it.
  std::shared_ptr<const StackTable> stacks;
  std::unordered_map<std::string, std::uint32_t> text_places;  // Lets `attach_text` store each text once.

  // These store the part of an event that does not fit its record, and make the event refer to it.
  void attach_note(Event& event, ThreadNote note);
  void attach_text(Event& event, const std::string& text);
  void attach_values(Event& event, std::span<const double> more);

  const ThreadNote& note_of(const Event& event) const {
    assert(event.has_note());
    return notes[event.arg];
  }
  ThreadNote& note_of(const Event& event) {
    assert(event.has_note());
    return notes[event.arg];
  }
  // A mark's text, or the cgroup of a throttle or a quota. Several events can share one text.
  const std::string& text_of(const Event& event) const {
    assert(event.has_text());
    return texts[event.other];
  }
  std::string& text_of(const Event& event) {
    assert(event.has_text());
    return texts[event.other];
  }
  // Gives the event a new text, and leaves the old one for the other events that share it.
  void replace_text(Event& event, std::string text);
  std::span<const double> values_of(const Event& event) const {
    return event.value_count() == 0 ? std::span<const double>()
                                    : std::span<const double>(values).subspan(event.arg, event.value_count());
  }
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
