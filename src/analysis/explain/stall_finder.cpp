#include "analysis/explain/stall_finder.hpp"

#include <algorithm>

namespace schedwhy {
namespace {

using Rank = Suspect::Rank;

// Shorter waits are not remembered as delays to those who wait for the thread.
constexpr Nanos kLeastDelay = 50 * kMicrosecond;
constexpr std::size_t kDoubtful = 3;

bool longer(const Suspect& a, const Suspect& b) {
  return std::tuple(a.range.length(), b.range.start, b.thread) >
         std::tuple(b.range.length(), a.range.start, a.thread);
}

}  // namespace

// The older the past, the fewer moments are kept of it.
void StallFinder::Delays::add(TimeRange range, Nanos delay) {
  constexpr std::size_t kMost = 64;
  const Nanos before = sums.empty() ? 0 : sums.back().second;
  sums.insert(sums.end(), {{range.start, before}, {range.end, before + delay}});
  if (sums.size() < kMost) return;
  for (std::size_t i = 1; i < kMost / 4; ++i) sums[i] = sums[2 * i];
  sums.erase(sums.begin() + kMost / 4, sums.begin() + kMost / 2);
}

Nanos StallFinder::Delays::until(Nanos time) const {
  const auto to = std::ranges::upper_bound(sums, time, {}, [](const auto& sum) { return sum.first; });
  if (to == sums.begin() || to == sums.end()) return to == sums.begin() ? 0 : sums.back().second;
  const auto& from = to[-1];
  const double share = static_cast<double>(time - from.first) / static_cast<double>(to->first - from.first);
  return from.second + static_cast<Nanos>(share * static_cast<double>(to->second - from.second));
}

StallFinder::StallFinder(const TraceOutline& trace, const Selection& selection, bool named, std::size_t most)
    : trace_(trace),
      selection_(selection),
      named_(named),
      most_(most),
      delays_(trace.threads.size()),
      cores_(trace.info.cpu_slots) {}

void StallFinder::offer(Suspect suspect) {
  suspect.range = selection_.window.clip(suspect.range.start, suspect.range.end);
  if (!selection_.has_thread(suspect.thread) || suspect.range.length() <= 0) return;
  if (suspect.range.length() < kNotableStall && suspect.waker == 0 && suspect.rank == Rank::stall)
    suspect.rank = Rank::short_wait;
  const bool doubtful = suspect.rank == Rank::stall && suspect.waker != 0;
  std::vector<Suspect>& heap = heaps_[doubtful ? kDoubtful : static_cast<std::size_t>(suspect.rank)];
  const std::size_t room = doubtful ? most_ + 256 : most_;
  if (heap.size() == room && !longer(suspect, heap.front())) return;
  heap.push_back(suspect);
  std::ranges::push_heap(heap, longer);
  if (heap.size() <= room) return;
  std::ranges::pop_heap(heap, longer);
  heap.pop_back();
  if (suspect.rank == Rank::short_wait) least_ = std::min(heap.front().range.length(), kLeastDelay);
}

void StallFinder::on_rare_event(const Event& event) {
  Core& core = cores_[event.cpu];
  if (event.kind == EventKind::exit) delays_[event.thread].exit = event.time;
  if (event.kind == EventKind::fork)
    delays_[event.thread] = {{}, delays_[event.other].busy_since, 0, event.other};
  // Stolen time is counted in steps of 10 ms, so one step proves little.
  if (event.kind == EventKind::steal && event.arg * kMicrosecond >= 20 * kMillisecond)
    core.thefts.push_back({{event.time - event.other * kMicrosecond, event.time}, event.arg * kMicrosecond});
  if (event.kind == EventKind::interrupt_begin && core.depth++ == 0) core.entered = event.time;
  if (event.kind != EventKind::interrupt_end || core.depth == 0 || --core.depth > 0) return;
  const Nanos time = event.time - core.entered;
  if (3 * (core.burst.time + time) < 2 * (event.time - core.burst.range.start)) {
    end_burst(core);
    core.burst.range.start = core.entered;
  }
  core.burst.range.end = event.time;
  core.burst.time += time;
}

void StallFinder::end_burst(Core& core) {
  if (core.burst.time >= kNotableStall) {
    core.thefts.push_back(core.burst);
  } else {
    core.scattered += core.burst.time;
  }
  core.burst = {};
}

void StallFinder::on_run(ThreadId id, const ThreadState& was, Nanos end) {
  Core& core = cores_[was.cpu];
  if (core.burst.time == 0 && core.thefts.empty() && core.scattered == 0) return;
  end_burst(core);
  const TimeRange run{was.since, end};
  const bool counts = selection_.has_cpu(was.cpu);
  for (const Burst& theft : core.thefts) {
    const TimeRange part = run.clip(theft.range.start, theft.range.end);
    if (counts && 10 * part.length() >= 9 * theft.range.length()) offer({id, part});
  }
  if (counts && core.scattered >= kNotableStall && 10 * core.scattered >= run.length() &&
      core.scattered <= run.length())
    offer({id, run});
  core = {};
}

void StallFinder::on_wait(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  const TimeRange range{was.since, end};
  const bool counts = selection_.has_cpu(was.cpu);
  if (was.state == State::unknown) delays_[id].busy_since = end;
  // Some kernel threads idle in an uninterruptible wait.
  const bool blocked =
      was.state == State::blocked && (was.detail == Detail::iowait || !trace_.threads[id].kernel);
  if (was.state == State::queued || blocked) {
    if (range.length() >= kLeastDelay) delays_[id].add(range, range.length());
    if (cause != nullptr && cause->splits_wait()) return;
    if (counts) offer({id, {blocked ? was.since : was.wait_start(), end}});
  } else if (range.length() < kLeastDelay) {
    return;
  } else if (was.state != State::unknown && cause != nullptr && cause->kind == EventKind::waking) {
    on_sleep(id, range, cause->waker());
  } else if (range.length() >= kNotableStall && counts && was.detail != Detail::no_evidence) {
    const bool hides_something = was.state == State::unknown && was.detail != Detail::gap;
    if (named_ || hides_something) offer({id, range, Rank::sleep});
  }
}

void StallFinder::on_sleep(ThreadId id, TimeRange range, Waker waker) {
  const bool notable = range.length() >= kNotableStall;
  if (waker.kind != WakerKind::task) {
    delays_[id].busy_since = range.end;
    if (named_ && notable) offer({id, range, Rank::sleep});
    return;
  }
  const Delays& other = delays_[waker.id];
  const Nanos inherited = std::min(other.until(range.end) - other.until(range.start), range.length());
  const bool was_busy = other.busy_since <= range.start + range.length() / 2;
  delays_[id].busy_since = other.busy_since;
  if (inherited >= kLeastDelay) delays_[id].add(range, inherited);
  if (!notable || (trace_.threads[id].kernel && !named_)) return;
  const bool held_up = inherited >= kNotableStall && 5 * inherited >= 2 * range.length();
  if (held_up || (named_ && was_busy && !selection_.has_thread(waker.id)))
    return offer({id, range, Rank::stall, waker.id});
  if (named_ || was_busy) offer({id, range, Rank::sleep, waker.id});
}

// A thread that waits for another to end has nothing else to do. The other's own stalls are the real ones.
bool StallFinder::is_join(const Suspect& suspect) const {
  if (suspect.waker == 0 || (named_ && !selection_.has_thread(suspect.waker))) return false;
  const Delays& waker = delays_[suspect.waker];
  const ThreadInfo& thread = trace_.threads[suspect.thread];
  const bool ends_then = waker.exit != 0 && waker.exit < suspect.range.end + 10 * kMillisecond;
  return ends_then && (waker.parent == suspect.thread || thread.tid == thread.pid);
}

std::vector<Suspect> StallFinder::finish() {
  std::vector<Suspect> suspects;
  for (const std::vector<Suspect>& heap : heaps_) {
    for (Suspect suspect : heap) {
      if (is_join(suspect) && !named_) continue;
      if (is_join(suspect)) suspect.rank = Rank::sleep;
      suspects.push_back(suspect);
    }
  }
  std::ranges::sort(suspects, [](const Suspect& a, const Suspect& b) {
    return a.rank != b.rank ? a.rank > b.rank : longer(a, b);
  });
  return suspects;
}

}  // namespace schedwhy
