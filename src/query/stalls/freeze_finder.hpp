#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "analysis/selection.hpp"
#include "analysis/totals/histogram.hpp"
#include "query/idle/idle_waits.hpp"
#include "query/stalls/candidate.hpp"

namespace schedwhy {

// Finds the times in which a thread had work and showed no progress for far longer than is its habit. A
// thread shows progress when it becomes idle, and when it wakes another thread, so this also serves a loop
// that is too busy ever to sleep. The time between two such signs is a silence.
class FreezeFinder : public Observer {
 public:
  // It keeps the `most` longest silences of each thread that overlap `around`. The references must outlive
  // it.
  FreezeFinder(const TraceOutline& trace, const Selection& selection, const IdleWaits& idle, std::size_t most,
               TimeRange around)
      : trace_(trace), selection_(selection), idle_(idle), most_(most), around_(around) {}

  void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind == EventKind::fork || event.kind == EventKind::exec) [[unlikely]]
      on_start(event.thread, event.time);
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (was.state != State::running) on_wait(id, was, end, cause);
  }
  void on_lifetime(ThreadId id, Nanos born, Nanos end);

  // Call it after the last event. It looks at the `most` longest silences of each thread.
  std::vector<StallCandidate> candidates(std::size_t most) const;

  // The rest is for LiveFreezes, and takes the place of `on_lifetime` and `candidates`.
  struct Look {
    Nanos now = 0;
    Nanos shortest = 0;
  };
  struct SoFar {
    std::vector<StallCandidate> ended;  // since the last call, in order
    std::vector<StallCandidate> open;
  };
  // `states` are those of the tracker. It forgets the threads that have ended.
  SoFar take_freezes(const std::vector<ThreadState>& states, const Look& look);
  // Sums the habits of the pools anew. Call it when `idle` has changed, since that numbers the homes.
  void regroup_pools(Nanos now);

 private:
  // A moment, with the totals of the thread's waits up to it.
  struct Moment {
    Nanos time = 0;
    Nanos queued = 0;
    Nanos waited = 0;         // asleep or blocked
    Nanos doubtfully = 0;     // in sleeps that may have been idle
    Nanos rarely = 0;         // in sleeps that few jobs have
    Nanos behind_filter = 0;  // at a full pipe, whose reader is a filter among the targets
  };
  struct Silence {
    Moment from;
    Moment to;
    std::int64_t number = 0;  // how many came before it
    bool was_awaited = false;
  };
  // A wake-up is no progress if the thread goes on to wait for a reply. So it counts only at the next sign.
  struct SentWakeUp {
    Moment at;
    ThreadId woken = 0;
    Nanos awaited_since = kEndOfTime;  // unless the woken thread was idle
  };
  struct Habit {
    Histogram silences;
    Histogram jobs;
    Nanos time = 0;  // in which it was observed
  };
  struct Progress {
    Moment sums;
    std::optional<Moment> last;  // nothing while the thread starts up, and after unknown time
    std::optional<SentWakeUp> sent;
    Nanos job_start = 0;
    std::int64_t silences_when_idle = 0;  // how many there had been when it last became idle
    Nanos followed_since = 0;
    Nanos told_until = 0;  // `take_freezes` has dealt with the time before this
    Habit habit;
    std::vector<Silence> longest;  // longest first
    bool starts_up = false;        // it was born, or ran exec, in the trace
    bool drains_pipe = false;      // it has woken a writer whose pipe was full
  };

  [[gnu::always_inline]] bool follows(ThreadId id) const {
    const ThreadInfo& thread = trace_.threads[id];
    return selection_.has_thread(id) && (selection_.named || (!thread.kernel && !thread.recorder));
  }
  [[gnu::always_inline]] Progress& progress_of(ThreadId id) {
    return id < threads_.size() && threads_[id] ? *threads_[id] : begin_progress(id);
  }
  Progress& begin_progress(ThreadId id);
  void on_start(ThreadId id, Nanos time);
  bool is_silent_since(ThreadId id, Nanos time) const;
  void on_wait(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void on_wake_up(ThreadId waker, Nanos time, ThreadId woken, Nanos awaited_since);
  void on_idle(Progress& thread, TimeRange sleep, bool ended);
  void count_sent_wake_up(Progress& thread);
  void end_silence(Progress& thread, const Moment& to, Nanos awaited_since);
  std::optional<StallCandidate> judge(ThreadId id, const Progress& thread, const Silence& silence) const;
  void look_at(ThreadId id, const ThreadState& state, const Look& look, SoFar& found);
  void judge_new(ThreadId id, Progress& thread, const Look& look, SoFar& found) const;

  const TraceOutline& trace_;
  const Selection& selection_;
  const IdleWaits& idle_;
  std::size_t most_;
  TimeRange around_;
  std::vector<std::unique_ptr<Progress>> threads_;  // by id; null if it is not followed yet, or has ended
  std::map<ThreadId, Progress> ended_;              // those that had a long silence
  std::unordered_map<std::uint32_t, Habit> pools_;  // by home
};

}  // namespace schedwhy
