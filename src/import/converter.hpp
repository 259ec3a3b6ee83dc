#pragma once

#include "decode/atrace.hpp"
#include "decode/event_builder.hpp"
#include "import/id_translator.hpp"
#include "import/survey.hpp"
#include "import/wake_placer.hpp"

namespace schedwhy::imports {

// Turns a foreign trace's events, now in order, into ours.
class Converter {
 public:
  Converter(ForeignTrace& trace, const Survey& survey);

  void take(std::span<const ForeignEvent> events);
  void finish();
  Batch& batch() { return builder_.batch(); }
  // Whether an event that is still to come may have to go before the batch's last.
  bool is_unsettled() const { return trace_.info.sees.iowait && time_ - last_wake_ < 20 * kMicrosecond; }

 private:
  enum class Place : std::uint8_t { unknown, on_core, preempted, asleep, woken };
  struct Thread {
    Nanos since = 0;  // in its queue
    NameId name = 0;
    Tid pid = 0;
    CpuId cpu = 0;
    std::optional<CpuId> last_seen_on = {};  // running or queued
    Place place = Place::unknown;
    bool met = false;  // in this life
    bool lived_before = false;
    bool exiting = false;
    bool will_wait_for_io = false;

    bool is_off_core() const { return place != Place::on_core && place != Place::unknown; }
  };
  struct Core {
    Tid current = Spot::kUnknownTid;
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
  void check_whereabouts(const Thread& thread, Tid tid, std::uint32_t cpu);
  void lose_sight_of(Tid tid);
  Waker interrupt_as_waker(Waker which) const;
  Waker waker_of(const ForeignEvent& event);
  Thread& meet(Tid tid, NameId name, CpuId cpu, bool is_current);
  void introduce(Tid tid, NameId name, CpuId cpu, bool is_current);
  TaskReport report_of(Tid tid, CpuId cpu);
  bool is_shown(Tid tid);

  ForeignTrace& trace_;
  Survey survey_;
  EventBuilder builder_;
  WakePlacer placer_;
  AtraceReader atrace_;
  std::optional<IdTranslator> translator_;
  TidTable<Thread> threads_;
  std::vector<Core> cores_;
  std::unordered_map<Tid, ForeignEvent> unborn_;  // a life starts when the thread is first woken
  std::vector<CpuId> unbegun_;                    // the earliest last
  Nanos next_begin_ = 0;
  Nanos time_ = 0;
  Nanos last_wake_ = 0;
};

}  // namespace schedwhy::imports
