#pragma once

#include <map>

#include "analysis/explain/stall.hpp"
#include "analysis/history.hpp"

namespace schedwhy {

// Follows a stall back through its wakers, and sums its time by cause.
class Attribution {
 public:
  static constexpr std::size_t kLongestVia = 32;

  // A thread on a chain of wakers. Link 0 is the stalled thread.
  struct Link {
    ThreadId thread = 0;
    std::size_t parent = 0;
    std::size_t depth = 0;
    bool cut = false;                        // stands for all the threads deeper than kLongestVia
    std::vector<History::Queue> waits = {};  // in which another thread had the core
  };

  // What the longest piece of a cause was like.
  struct Evidence {
    ThreadId subject = 0;  // the thread that was held up, or that worked
    Spell spell;
    Nanos time = 0;
    CpuId cpu = 0;
    Priority stalled_priority = {};
    bool sampled = false;
    std::string cgroup = {};
  };

  struct InterruptShare {
    Waker which;
    bool awaited = false;  // it ended a sleep, as against taking the core
    Nanos time = 0;
  };

  struct Sum {
    CauseKind kind = CauseKind::unknown;
    ThreadId by = 0;
    std::size_t link = 0;  // of the last thread in `via`
    Nanos time = 0;
    Nanos longest = 0;
    Evidence evidence = {};
    std::vector<InterruptShare> interrupts = {};
  };

  Attribution(const History& history, ThreadId thread, TimeRange range);

  const std::vector<Link>& links() const { return links_; }
  // Longest first.
  std::vector<Sum> sums() const;
  std::vector<ThreadId> via(std::size_t link) const;

 private:
  struct Task {
    ThreadId thread = 0;
    TimeRange range;
    std::size_t link = 0;
    Nanos woke_at = kEndOfTime;  // when it woke the thread before it on the chain
    Priority stalled_priority = {};
  };

  void follow(const Task& task);
  void pass_to(ThreadId waker, TimeRange range, Nanos woke_at, const Task& task, const Evidence& evidence);
  void on_running(const Task& task, TimeRange range, const Evidence& evidence);
  void on_queued(const Task& task, TimeRange range, Evidence evidence);
  void on_turn(const Task& task, const Turn& turn, Evidence evidence, Nanos& sampled_throttle);
  void on_asleep(const Task& task, TimeRange range, const Evidence& evidence);
  Nanos take_interrupts(const Task& task, TimeRange range, const Evidence& evidence);
  void add_interrupt(InterruptShare more, std::size_t link, const Evidence& evidence);
  void add(CauseKind kind, ThreadId by, std::size_t link, Nanos time, const Evidence& evidence);

  const History& history_;
  std::vector<Task> tasks_;
  std::vector<Link> links_;
  std::map<std::pair<std::size_t, ThreadId>, std::size_t> link_of_;
  std::map<std::tuple<CauseKind, ThreadId, std::size_t>, Sum> sums_;
  std::size_t steps_ = 0;
};

// The device that an IRQ belongs to, like "eth0". Empty if the trace does not say.
std::string_view interrupt_name(const TraceInfo& info, std::uint32_t irq);

}  // namespace schedwhy
