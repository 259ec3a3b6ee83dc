#pragma once

#include "decode/atrace.hpp"
#include "decode/event_builder.hpp"
#include "import/id_translator.hpp"
#include "import/import_plan.hpp"
#include "import/wake_cpu_resolver.hpp"

namespace schedwhy::imports {

// Turns the events of another tool's file into ours. They must come in time order.
class Converter {
 public:
  Converter(ForeignTrace& trace, const ImportPlan& plan);

  void take(std::span<const ForeignEvent> events);
  void finish();
  Batch& batch() { return builder_.batch(); }
  // Whether the batch must be kept open. An iowait event can follow a wake-up by microseconds, and has to be
  // inserted before it.
  bool is_unsettled() const { return trace_.info.sees.iowait && time_ - last_wake_ < kLongestIowaitDelay; }

 private:
  // The kernel reports an I/O wait within this time after the wake-up that ends it.
  static constexpr Nanos kLongestIowaitDelay = 20 * kMicrosecond;

  enum class RunState : std::uint8_t { unknown, on_core, preempted, asleep, woken };
  struct Thread {
    Nanos since = 0;  // When it joined its current queue.
    NameId name = 0;
    Tid pid = 0;
    CpuId cpu = 0;
    std::optional<CpuId> last_seen_on = {};  // The last core on which it was seen running or queued.
    RunState state = RunState::unknown;
    bool met = false;  // The builder knows the thread that now has this tid.
    bool lived_before = false;
    bool exiting = false;
    bool will_wait_for_io = false;

    bool is_off_core() const { return state != RunState::on_core && state != RunState::unknown; }
  };
  struct Core {
    Tid current = CommonFields::kUnknownTid;
    int losses = 0;
    std::vector<Waker> interrupts = {};  // innermost last
  };

  void take_settled(std::span<const ForeignEvent> events);
  void take(const ForeignEvent& event);
  void begin_cores(Nanos time);
  void on_switch(const ForeignEvent& event);
  void on_switch_record(const ForeignEvent& event);
  void switch_threads(const ForeignEvent& event, Tid prev, SwitchReason reason, Tid next);
  void on_wake(const ForeignEvent& event);
  void on_birth(const ForeignEvent& event);
  void on_exec(const ForeignEvent& event);
  void on_exit(const ForeignEvent& event);
  void on_iowait(const ForeignEvent& event);
  void on_interrupt(const ForeignEvent& event);
  void on_text(const ForeignEvent& event);
  void on_loss(const ForeignEvent& event);
  void see_on_core(Thread& thread, Tid tid, CpuId event_cpu, CpuId cpu);
  void join_queue(Thread& thread, Tid tid, CpuId cpu);
  void check_expected_cpu(const Thread& thread, Tid tid, std::uint32_t cpu);
  void lose_sight_of(Tid tid);
  Waker interrupt_as_waker(Waker which) const;
  Waker waker_of(const ForeignEvent& event);
  Thread& meet(Tid tid, NameId name, CpuId cpu, bool is_current);
  void introduce(Tid tid, NameId name, CpuId cpu, bool is_current);
  TaskReport report_of(Tid tid, CpuId cpu);
  bool is_shown(Tid tid);

  ForeignTrace& trace_;
  ImportPlan plan_;
  EventBuilder builder_;
  WakeCpuResolver wake_cpus_;
  AtraceReader atrace_;
  std::optional<IdTranslator> translator_;
  TidTable<Thread> threads_;
  std::vector<Core> cores_;
  std::unordered_map<Tid, ForeignEvent>
      pending_forks_;  // Forks that are held back until the child is first woken.
  std::vector<CpuId>
      cores_to_begin_;  // The cores whose events have not begun yet. The next to begin is last.
  Nanos next_begin_ = 0;
  Nanos time_ = 0;
  Nanos last_wake_ = 0;
};

}  // namespace schedwhy::imports
