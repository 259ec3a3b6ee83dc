#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <deque>
#include <functional>
#include <unordered_map>

#include "event/stacks.hpp"
#include "event/trace_info.hpp"
#include "import/pid_namespace.hpp"
#include "import/spool.hpp"
#include "import/state_codes.hpp"
#include "import/tid_table.hpp"

namespace schedwhy::imports {

// A thread as an event names it.
struct Task {
  Tid tid = 0;
  std::string_view name = {};
  Priority priority = {};
};

// Converts the priority in a kernel's event. A number outside the kernel's range gives an unknown priority.
constexpr Priority kernel_priority(std::int64_t number) {
  return number >= -1 && number <= Priority::kLowest ? Priority::of(static_cast<int>(number)) : Priority();
}

// Collects what a reader finds in its file, in the file's order. The events of each core must come in time
// order. All numbers are untrusted: an event with an impossible one is counted and left out.
class ForeignTrace {
 public:
  using Kind = ForeignEvent::Kind;
  static constexpr Tid kUnseenTid = EventBuilder::kUnseenTid;

  struct Thread {
    NameId name = 0;         // The name in the last event that had one.
    NameId listed_name = 0;  // The name from the file's list of threads, which has no time.
    Tid pid = 0;             // The first pid that the file gives for this tid.
    Tid last_pid = 0;
    std::optional<CpuId> made_up_cpu = {};  // A stand-in for its core, in a file that has no cores.
    std::optional<CpuId> last_core = {};
    bool was_current = false;
    Nanos first_left = kEndOfTime;
    Nanos last_left = 0;  // The time of the last switch, in the file's order, that took it off a core.
    Nanos last_woken = 0;
  };
  struct Core {
    Nanos first = kEndOfTime;
    Nanos first_switch = kEndOfTime;   // The time of the first switch or wake-up.
    Nanos last = 0;                    // The time of the latest event in the buffer that is being read.
    Nanos first_sent_to = kEndOfTime;  // When a wake-up or a migration first sent a thread here.
    std::int64_t into_idle = 0;
    std::int64_t out_of_idle = 0;
    bool losing = false;
    std::optional<std::uint64_t> lost = {};
  };

  // `prev` may be CommonFields::kUnknownTid, for whatever the core's last switch put there.
  void context_switch(const CommonFields& common, const Task& prev, std::uint32_t state_code,
                      const Task& next);
  // These take perf's switch records. `own_switch` is for a per-thread record, whose core may be unknown.
  // `switch_record` is for a core-wide one.
  void own_switch(CommonFields common, bool leaves, bool preempted);
  void switch_record(const CommonFields& common, Tid prev, bool preempted, Tid next);
  // `kind` is waking, wakeup or wake_new.
  void wake(Kind kind, const CommonFields& common, const Task& task, std::uint32_t cpu);
  void migrate(const CommonFields& common, const Task& task, std::uint32_t from, std::uint32_t to);
  void birth(const CommonFields& common, const Task& child, Tid parent, Tid pid = 0);
  void birth_by_clone(const CommonFields& common, const Task& child, std::uint64_t clone_flags);
  void exec(const CommonFields& common, Tid tid, Tid former_tid, std::string_view path);
  void rename(const CommonFields& common, const Task& task);
  void exit(const CommonFields& common, const Task& task, bool by_perf_record = false);
  void iowait(const CommonFields& common, Tid tid, bool for_io);
  void interrupt(const CommonFields& common, Waker which, bool begins, std::string_view name = {});
  // `cpu` is the core whose clock was set, which need not be that of the event.
  void frequency(const CommonFields& common, std::uint64_t cpu, std::uint64_t kilohertz);
  // Text from trace_marker, which may follow atrace's convention.
  void marker(const CommonFields& common, std::string_view text) { add_text(Kind::marker, common, text); }
  // What one of our own exports adds to the kernel's events.
  void note(const CommonFields& common, std::string_view text);
  void sample(const CommonFields& common, StackId stack, std::uint64_t weight, std::uint8_t flags);
  // Takes any other event. It shows only that its core was being recorded at that time.
  bool other_event(const CommonFields& common) { return accept(common); }

  // Events were lost between the core's last one and its next.
  void lose(std::uint32_t cpu, std::optional<std::uint64_t> count);
  void lose_until(std::uint32_t cpu, Nanos time, std::optional<std::uint64_t> count);
  void lose_samples(Nanos time, std::uint64_t count);
  // Call this when the core's events start again from an earlier time, in another buffer of the file.
  void rewind(std::uint32_t cpu);
  // Call this if the file ends early. The events of every core are complete up to `whole_until`.
  void cut_short(Nanos whole_until);

  void set_process(Nanos time, Tid tid, Tid pid) {
    if (tid < EventBuilder::kTidLimit && threads[tid].last_pid != pid) [[unlikely]]
      change_process(time, tid, pid);
  }
  // Takes an entry of the file's list of threads. The pid or the name may be missing.
  void list_thread(Tid tid, Tid pid, std::string_view name);
  // For an event that has only the name of the thread that is on the core.
  void name_thread(const CommonFields& common, std::string_view name);
  void set_cpu_count(std::uint64_t count);
  // Any quote from the file belongs in `example`. See StoredWarning.
  void warn(std::string sentence, std::string example = {});
  // Two buffers may have recorded the same events. This returns true only for the first buffer that asks
  // about each kind.
  bool takes_from(std::size_t kind, std::uint32_t buffer);

  std::int64_t count(Kind kind) const { return counts_[static_cast<std::size_t>(kind)]; }
  std::string_view name(NameId id) const { return names_[id]; }
  // Returns the text of a marker or a note. It is valid until the next call.
  std::string_view text_of(const ForeignEvent& event);
  Result<> check_spools(const std::string& file_name) const;
  // Call this after the last event. It ends any loss that is still open.
  void close();

  TraceInfo info;
  StateCodes states;
  std::shared_ptr<const StackTable> stacks;
  bool complete = true;
  bool per_task = false;  // The file has only the events that the recorded threads caused themselves.
  bool may_be_per_task = false;
  bool wrapped = false;  // Events were overwritten, and the file does not say on which cores.
  std::uint64_t overwritten = 0;
  bool has_preempted_record = false;
  bool threads_change_cores = false;
  bool lacks_preemptions = false;  // The switch records never say whether a switch was a preemption.
  // Thread 0 did something that the idle task cannot: it slept, switched to itself, or ran in user space. So
  // 0 also stands for threads outside perf's pid namespace.
  bool idle_task_acts = false;
  // perf script holds an event back until its deferred stack has come. Each thread's events stay in order.
  bool may_defer_events = false;
  PidNamespace pid_namespace;
  // Warnings about parts that are not read. In our own exports, those parts only repeat the rest.
  std::vector<std::string> unread_parts;
  std::optional<Nanos> wall_clock_offset;

  EventSorter events;
  TidTable<Thread> threads;
  std::vector<Core> cores;
  TimeRange range = {kEndOfTime, 0};
  std::int64_t impossible = 0;
  std::int64_t wakes_without_context = 0;
  // Switches whose time is before that of an earlier event of their core.
  std::int64_t backward_switches = 0;
  std::string first_note;
  Nanos first_note_time = 0;

 private:
  bool accept(const CommonFields& common) {
    if (common.cpu >= cores.size() || common.time <= 0 || common.time >= kEndOfTime - 1 ||
        cores[common.cpu].losing) [[unlikely]] {
      if (!prepare(common)) return false;
    }
    Core& core = cores[common.cpu];
    core.first = std::min(core.first, common.time);
    core.last = std::max(core.last, common.time);
    range = {std::min(range.start, common.time), std::max(range.end, common.time + 1)};
    return true;
  }
  // A recorder turns its events on one by one. So only a scheduler event shows that those were being recorded
  // on this core.
  void note_scheduling(const CommonFields& common) {
    cores[common.cpu].first_switch = std::min(cores[common.cpu].first_switch, common.time);
  }
  bool prepare(const CommonFields& common);
  bool possible(bool it_is);
  ForeignEvent& add(Kind kind, const CommonFields& common, const Task& task);
  ForeignEvent* add_text(Kind kind, const CommonFields& common, std::string_view text);
  void end_loss(std::uint32_t cpu, Nanos time);
  void change_process(Nanos time, Tid tid, Tid pid);
  NameId name_of(const Task& task);
  NameId intern(std::string_view name);

  std::array<std::int64_t, ForeignEvent::kKinds> counts_{};
  std::deque<std::string> kept_names_;
  std::vector<std::string_view> names_ = {""};
  std::unordered_map<std::string_view, NameId> name_ids_;
  std::vector<std::optional<std::uint32_t>> buffer_of_kind_;
  std::size_t made_up_cpus_ = 0;
  Spool texts_;
  std::string text_;
};

// Switches and wake-ups are defined here, so that a reader can inline them and keep their fields in
// registers.

template <class Word>
[[gnu::always_inline]] inline bool have_same_ends(std::string_view one, std::string_view other) {
  const std::size_t last = one.size() - sizeof(Word);
  return std::memcmp(one.data(), other.data(), sizeof(Word)) == 0 &&
         std::memcmp(one.data() + last, other.data() + last, sizeof(Word)) == 0;
}

// Nearly every event has a name or two. They are short, so two loads cover one, and spare the call of memcmp.
[[gnu::always_inline]] inline bool is_same_name(std::string_view one, std::string_view other) {
  if (one.size() != other.size()) return false;
  if (one.size() < 4 || one.size() > 16) return one == other;
  return one.size() < 8 ? have_same_ends<std::uint32_t>(one, other)
                        : have_same_ends<std::uint64_t>(one, other);
}

inline bool ForeignTrace::possible(bool it_is) {
  impossible += it_is ? 0 : 1;
  return it_is;
}

[[gnu::always_inline]] inline NameId ForeignTrace::name_of(const Task& task) {
  if (task.name.empty() || task.tid == 0) return 0;
  NameId& last = threads[task.tid].name;
  if (!is_same_name(names_[last], task.name)) [[unlikely]]
    last = intern(task.name);
  return last;
}

[[gnu::always_inline]] inline ForeignEvent& ForeignTrace::add(Kind kind, const CommonFields& common,
                                                              const Task& task) {
  ++counts_[static_cast<std::size_t>(kind)];
  const NameId name = name_of(task);
  const Tid current = common.current < EventBuilder::kTidLimit ? common.current : CommonFields::kUnknownTid;
  ForeignEvent& event = events.add();
  event.time = common.time;
  event.kind = kind;
  event.context = common.context;
  event.ids = common.ids;
  event.cpu = static_cast<CpuId>(common.cpu);
  event.tid = task.tid;
  event.other = current;
  event.arg = event.more = 0;
  // Setting the two bit-fields one by one would read the word back, and stall on the store before.
  static_assert(std::endian::native == std::endian::little && offsetof(ForeignEvent, more) == 24);
  const std::uint32_t name_and_priority = name | std::uint32_t{task.priority.level} << 24;
  std::memcpy(reinterpret_cast<char*>(&event) + 28, &name_and_priority, sizeof name_and_priority);
  return event;
}

inline void ForeignTrace::context_switch(const CommonFields& common, const Task& prev,
                                         std::uint32_t state_code, const Task& next) {
  const bool knows_prev = prev.tid != CommonFields::kUnknownTid;
  if (!possible((prev.tid < EventBuilder::kTidLimit || !knows_prev) && next.tid < EventBuilder::kTidLimit) ||
      !accept(common))
    return;
  note_scheduling(common);
  const bool may_be_late = may_defer_events && prev.tid != 0 && common.time >= threads[prev.tid].last_left;
  backward_switches += common.time < cores[common.cpu].last && !may_be_late ? 1 : 0;
  ForeignEvent& event = add(Kind::context_switch, common, prev);
  event.other = next.tid;
  event.arg = state_code;
  event.more = name_of(next) << 8 | next.priority.level;
  states.count(state_code, prev.tid == 0);
  if (common.ids == Ids::local_current) pid_namespace.pair(common.time, common.current, prev.tid);
  Core& core = cores[common.cpu];
  core.into_idle += next.tid == 0 && knows_prev ? 1 : 0;
  core.out_of_idle += prev.tid == 0 || !knows_prev ? 1 : 0;
  if (next.tid != 0) {
    const std::optional<CpuId> last = std::exchange(threads[next.tid].last_core, event.cpu);
    threads_change_cores |= last && *last != event.cpu;
  }
  if (prev.tid == 0 || !knows_prev) return;
  Thread& thread = threads[prev.tid];
  thread.last_core = event.cpu;
  thread.was_current = true;
  thread.first_left = std::min(thread.first_left, common.time);
  thread.last_left = common.time;
}

inline void ForeignTrace::wake(Kind kind, const CommonFields& common, const Task& task, std::uint32_t cpu) {
  if (!possible(task.tid < EventBuilder::kTidLimit && cpu < kMaxCpus) || !accept(common) || task.tid == 0)
    return;
  if (cpu >= cores.size()) set_cpu_count(cpu + 1);
  note_scheduling(common);
  add(kind, common, task).arg = cpu;
  cores[cpu].first_sent_to = std::min(cores[cpu].first_sent_to, common.time);
  wakes_without_context += common.context == Context::unknown ? 1 : 0;
  Nanos& last = threads[task.tid].last_woken;
  if (kind != Kind::wake_new) last = std::max(last, common.time);
}

}  // namespace schedwhy::imports
