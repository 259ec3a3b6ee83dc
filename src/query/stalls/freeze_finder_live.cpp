// The part of FreezeFinder that answers while the events still come.
#include "query/stalls/freeze_finder.hpp"

namespace schedwhy {

void FreezeFinder::regroup_pools(Nanos now) {
  pools_.clear();
  for (ThreadId id = 0; id < threads_.size(); ++id) {
    const std::uint32_t home = idle_.of(id).home;
    if (home == 0 || !threads_[id]) continue;
    const Progress& thread = *threads_[id];
    Habit& pool = pools_[home];
    pool.silences.merge(thread.habit.silences);
    pool.jobs.merge(thread.habit.jobs);
    pool.time += now - thread.followed_since;
  }
}

void FreezeFinder::judge_new(ThreadId id, Progress& thread, const Look& look, SoFar& found) const {
  std::ranges::sort(thread.longest, {}, &Silence::number);
  for (const Silence& silence : std::exchange(thread.longest, {})) {
    const Nanos start = std::max(silence.from.time, thread.told_until);
    if (silence.to.time - start < look.shortest) continue;
    std::optional<StallCandidate> freeze = judge(id, thread, silence);
    if (!freeze) continue;
    freeze->range = {start, silence.to.time};
    const bool is_open = silence.to.time == look.now;
    (is_open ? found.open : found.ended).push_back(*freeze);
    if (!is_open) thread.told_until = silence.to.time;
  }
}

// An interval is reported only when it ends. So the thread is judged as if the trace ended now, and is then
// put back as it was.
void FreezeFinder::look_at(ThreadId id, const ThreadState& state, const Look& look, SoFar& found) {
  Progress& thread = *threads_[id];
  const bool is_idle = state.state == State::sleeping && idle_.role_of(id, state, nullptr) == WaitRole::idle;
  const Nanos silent_until = is_idle ? state.since : look.now;
  const bool is_silent =
      thread.last && silent_until - std::max(thread.last->time, thread.told_until) >= look.shortest;
  if (!is_silent && thread.longest.empty()) return;

  Progress before = thread;
  if (state.state != State::running) on_wait(id, state, look.now, nullptr);
  count_sent_wake_up(thread);
  thread.sums.time = look.now;
  end_silence(thread, thread.sums, kEndOfTime);
  thread.habit.time = look.now - thread.followed_since;
  judge_new(id, thread, look, found);
  before.told_until = std::max(thread.told_until, is_idle && state.since < look.now ? state.since : 0);
  before.longest.clear();
  thread = std::move(before);
}

FreezeFinder::SoFar FreezeFinder::take_freezes(const std::vector<ThreadState>& states, const Look& look) {
  SoFar found;
  std::vector<ThreadId> gone;
  for (ThreadId id = 0; id < threads_.size(); ++id) {
    if (!threads_[id]) continue;
    if (states[id].alive() && follows(id)) {
      look_at(id, states[id], look, found);
    } else {
      gone.push_back(id);
    }
  }
  for (const ThreadId id : gone) on_lifetime(id, states[id].born, states[id].since);
  for (auto& [id, thread] : std::exchange(ended_, {})) judge_new(id, thread, look, found);
  const auto order = [](const StallCandidate& one) { return std::pair(one.range.end, one.thread); };
  std::ranges::sort(found.ended, {}, order);
  std::ranges::sort(found.open, {}, order);
  return found;
}

}  // namespace schedwhy
