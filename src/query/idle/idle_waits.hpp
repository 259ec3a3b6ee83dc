#pragma once

#include "analysis/waits/sleep_tally.hpp"
#include "event/trace_outline.hpp"
#include "query/idle/wait_role.hpp"

namespace schedwhy {

// Tells the sleeps in which a thread waits for work from those in which it has some. This is the one
// definition of "idle" for every front end. docs/idle.md says the same in words.
class IdleWaits {
 public:
  struct Judgement {
    WaitRole role = WaitRole::unknown;
    bool is_rare = false;  // Few of the thread's jobs have such a sleep.
    // It is idle only for want of any other sign: the thread hardly came back to it, and it may await a
    // reply.
    bool is_presumed = false;
  };
  // What the sleeps of one thread add up to.
  struct OfThread {
    // The place where it waits for work, or 0. The threads of a pool have the same number.
    std::uint32_t home = 0;
    ObjectKind home_object = ObjectKind::unknown;
    Nanos idle_in_window = 0;
    Nanos not_idle = 0;  // in the whole trace, as is the next
    Nanos longest_not_idle = 0;
    bool has_one_job = false;  // It was started for one piece of work, as were the others that share `home`.
  };

  IdleWaits() = default;
  IdleWaits(const TraceOutline& trace, const SleepTally& tally);

  [[gnu::always_inline]] Judgement judge(SleepClass sleeps) const {
    const Judgement* found = judgements_.find(sleeps.packed());
    return found == nullptr ? Judgement() : *found;
  }
  // The arguments are those of Observer::on_interval. Any interval but a sleep is `unknown`.
  WaitRole role_of(ThreadId id, const ThreadState& was, const Event* cause) const {
    return SleepTally::counts(was) ? judge(SleepClass::of(id, was, cause)).role : WaitRole::unknown;
  }
  // For a caller that does not know how the sleeps ended. `call` matters only without a site.
  WaitRole role_at(ThreadId id, SiteId site, WaitCall call = WaitCall::unknown) const;
  OfThread of(ThreadId id) const { return id < threads_.size() ? threads_[id] : OfThread(); }

 private:
  FlatMap<Judgement> judgements_;  // by class
  std::vector<OfThread> threads_;  // by id
};

}  // namespace schedwhy
