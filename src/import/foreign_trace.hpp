#pragma once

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

// The priority of a kernel's event. Unknown for a number that is none.
constexpr Priority kernel_priority(std::int64_t number) {
  return number >= -1 && number <= Priority::kLowest ? Priority::of(static_cast<int>(number)) : Priority();
}

// What every reader tells of its file, in the file's order. Each core's events must come by time.
// Numbers are untrusted: an event with an impossible one is counted and left out.
class ForeignTrace {
 public:
  using Kind = ForeignEvent::Kind;
  static constexpr Tid kUnseenTid = EventBuilder::kUnseenTid;

  struct Thread {
    NameId name = 0;         // as last met in the file
    NameId listed_name = 0;  // from a list that has no time
    Tid pid = 0;             // the first that the file gives
    Tid last_pid = 0;
    std::optional<CpuId> lane = {};  // stands for its core where the file has none
    std::optional<CpuId> last_core = {};
    bool was_current = false;
    Nanos first_left = kEndOfTime;
    Nanos last_left = 0;  // in the file's order
    Nanos last_woken = 0;
  };
  struct Core {
    Nanos first = kEndOfTime;
    Nanos first_switch = kEndOfTime;   // or wake-up
    Nanos last = 0;                    // in the buffer being read
    Nanos first_sent_to = kEndOfTime;  // by a wake-up or a migration
    std::int64_t into_idle = 0;
    std::int64_t out_of_idle = 0;
    bool losing = false;
    std::optional<std::uint64_t> lost = {};
  };

  // `prev` may be Spot::kUnknownTid, for whatever the core's last switch put there.
  void context_switch(const Spot& spot, const Task& prev, std::uint32_t state_code, const Task& next);
  // From perf's switch records: of one thread, whose core may be unknown, and of a whole core.
  void own_switch(Spot spot, bool leaves, bool preempted);
  void switch_record(const Spot& spot, Tid prev, bool preempted, Tid next);
  // `kind` is waking, wakeup or wake_new.
  void wake(Kind kind, const Spot& spot, const Task& task, std::uint32_t cpu);
  void migrate(const Spot& spot, const Task& task, std::uint32_t from, std::uint32_t to);
  void birth(const Spot& spot, const Task& child, Tid parent, Tid pid = 0);
  void birth_by_clone(const Spot& spot, const Task& child, std::uint64_t clone_flags);
  void exec(const Spot& spot, Tid tid, Tid former_tid, std::string_view path);
  void rename(const Spot& spot, const Task& task);
  void exit(const Spot& spot, const Task& task, bool by_perf_record = false);
  void iowait(const Spot& spot, Tid tid, bool for_io);
  void interrupt(const Spot& spot, Waker which, bool begins, std::string_view name = {});
  // Text from trace_marker, which may follow atrace's convention.
  void marker(const Spot& spot, std::string_view text) { add_text(Kind::marker, spot, text); }
  // What one of our own exports adds to the kernel's events.
  void note(const Spot& spot, std::string_view text);
  void sample(const Spot& spot, StackId stack, std::uint64_t weight, std::uint8_t flags);
  // Any other event: its core was being recorded then.
  bool other_event(const Spot& spot) { return accept(spot); }

  // Events were lost between the core's last one and its next.
  void lose(std::uint32_t cpu, std::optional<std::uint64_t> count);
  void lose_until(std::uint32_t cpu, Nanos time, std::optional<std::uint64_t> count);
  void lose_samples(Nanos time, std::uint64_t count);
  // The core's events start again, in another buffer of the file.
  void rewind(std::uint32_t cpu);
  // The file ends early. Every core's events are whole up to that time.
  void cut_short(Nanos whole_until);

  void set_process(Nanos time, Tid tid, Tid pid) {
    if (tid < EventBuilder::kTidLimit && threads[tid].last_pid != pid) [[unlikely]]
      change_process(time, tid, pid);
  }
  // For a thread that no event names. Either part may be missing.
  void list_thread(Tid tid, Tid pid, std::string_view name);
  // For an event that has only the name of the thread that is on the core.
  void name_thread(const Spot& spot, std::string_view name);
  void set_cpu_count(std::uint64_t count);
  // Any quote from the file belongs in `example`. See StoredWarning.
  void warn(std::string sentence, std::string example = {});
  // Whether events of this kind are to be taken from this buffer: two may both have recorded them.
  bool takes_from(std::size_t kind, std::uint32_t buffer);

  std::int64_t count(Kind kind) const { return counts_[static_cast<std::size_t>(kind)]; }
  std::string_view name(NameId id) const { return names_[id]; }
  // Of a marker, a mark or a note. It lasts until the next call.
  std::string_view text_of(const ForeignEvent& event);
  Result<> check_spools(const std::string& file_name) const;
  // Ends the losses that no event has ended.
  void close();

  TraceInfo info;
  StateCodes states;
  std::shared_ptr<const StackTable> stacks;
  bool complete = true;
  bool per_task = false;  // only what the recorded threads did themselves
  bool may_be_per_task = false;
  bool wrapped = false;  // events were overwritten, on cores that the file does not name
  std::uint64_t overwritten = 0;
  bool has_preempted_record = false;
  bool threads_change_cores = false;
  bool lacks_preemptions = false;  // its switch records never say whether one was
  // Thread 0 did what the idle task cannot: it slept, followed itself, or ran in user space.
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
  std::int64_t backward_switches = 0;  // earlier than an event before them on their core
  std::string first_note;
  Nanos first_note_time = 0;

 private:
  bool accept(const Spot& spot) {
    if (spot.cpu >= cores.size() || spot.time <= 0 || spot.time >= kEndOfTime - 1 || cores[spot.cpu].losing)
        [[unlikely]] {
      if (!prepare(spot)) return false;
    }
    Core& core = cores[spot.cpu];
    core.first = std::min(core.first, spot.time);
    core.last = std::max(core.last, spot.time);
    range = {std::min(range.start, spot.time), std::max(range.end, spot.time + 1)};
    return true;
  }
  // Events are switched on one by one, so others do not show that the scheduler's were.
  void note_scheduling(const Spot& spot) {
    cores[spot.cpu].first_switch = std::min(cores[spot.cpu].first_switch, spot.time);
  }
  bool prepare(const Spot& spot);
  bool possible(bool it_is);
  ForeignEvent& add(Kind kind, const Spot& spot, const Task& task);
  ForeignEvent* add_text(Kind kind, const Spot& spot, std::string_view text);
  void end_loss(std::uint32_t cpu, Nanos time);
  void change_process(Nanos time, Tid tid, Tid pid);
  NameId name_of(const Task& task);
  NameId intern(std::string_view name);

  std::array<std::int64_t, ForeignEvent::kKinds> counts_{};
  std::deque<std::string> kept_names_;
  std::vector<std::string_view> names_ = {""};
  std::unordered_map<std::string_view, NameId> name_ids_;
  std::vector<std::optional<std::uint32_t>> buffer_of_kind_;
  std::size_t lanes_ = 0;
  Spool texts_;
  std::string text_;
};

}  // namespace schedwhy::imports
