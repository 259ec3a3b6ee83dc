#include "analysis/stalls/history.hpp"

#include <algorithm>
#include <map>

#include "base/fraction.hpp"

namespace schedwhy {
namespace {

// Memory is given back when a list uses less than this share of its capacity.
constexpr Fraction kLeastUsedCapacity{1, 4};
// Old items are dropped only when they are this share of their list, so that each item is moved just a few
// times.
constexpr Fraction kLeastShareToDrop{1, 4};

template <class Item>
std::span<const Item> overlapping(const std::vector<Item>& items, TimeRange range) {
  const auto first =
      std::ranges::partition_point(items, [&](const Item& item) { return item.range.end <= range.start; });
  return {first, std::partition_point(first, items.end(),
                                      [&](const Item& item) { return item.range.start < range.end; })};
}

template <class Item>
const Item* first_overlapping(const std::vector<Item>& items, TimeRange range) {
  const auto first =
      std::ranges::partition_point(items, [&](const Item& item) { return item.range.end <= range.start; });
  return first != items.end() && first->range.start < range.end ? &*first : nullptr;
}

template <class Item>
auto first_after(const std::vector<Item>& items, Nanos time) {
  return std::ranges::upper_bound(items, time, {}, &Item::time);
}

template <class Item>
Nanos end_of(const Item& item) {
  if constexpr (requires { item.range; }) {
    return item.range.end;
  } else {
    return item.time;
  }
}

// Drops the items that ended before `time`, except for the last `spared` of them. Returns how many it
// dropped.
template <class Item>
std::size_t drop_before(std::vector<Item>& items, Nanos time, std::size_t spared = 0) {
  const auto old = static_cast<std::size_t>(
      std::ranges::partition_point(items, [time](const Item& item) { return end_of(item) < time; }) -
      items.begin());
  if (old <= spared || Fraction(old, items.size()) < kLeastShareToDrop) return 0;
  items.erase(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(old - spared));
  if (Fraction(items.size(), items.capacity()) < kLeastUsedCapacity) items.shrink_to_fit();
  return old - spared;
}

ThreadInterval interval_of(const ThreadState& was, Nanos end, const Event* cause) {
  ThreadInterval interval{{was.since, end}, was.waker,  was.cpu, was.priority,
                          was.state,        was.detail, {},      cause == nullptr};
  if (!is_runnable(was.state)) {
    interval.waker = cause != nullptr && cause->kind == EventKind::waking ? cause->waker() : Waker();
  }
  if (was.waits_at_site()) {
    interval.call = was.call;
    interval.site = was.site;
    interval.site_inferred = was.site_inferred;
    interval.holder = was.holder;
  }
  return interval;
}

}  // namespace

History::History(const TraceOutline& trace, TimeRange wanted)
    : trace_(&trace),
      wanted_(wanted),
      cores_(trace.info.cpu_slots),
      samples_{std::vector<std::vector<Steal>>(trace.info.cpu_slots), {trace.info.cpu_slots, wanted}} {}

Nanos History::Entry::end() const {
  return std::visit([](const auto& one) { return end_of(one); }, item);
}

History::ThreadHistory& History::thread_at(ThreadId id) {
  if (id >= threads_.size()) threads_.resize(id + 1);
  return threads_[id];
}

const History::ThreadHistory& History::thread_or_empty(ThreadId id) const {
  static const ThreadHistory kEmpty;
  return id < threads_.size() ? threads_[id] : kEmpty;
}

void History::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  if (!wants(was.since, end)) return;
  ThreadHistory& thread = thread_at(id);
  keep(thread.intervals, interval_of(was, end, cause));
  thread.intervals.back().waker_site = std::exchange(thread.waker_site, kNoSite);
}

void History::on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
  // A core that leaves idle for a thread only has an interrupt to serve first, with cold caches.
  constexpr Nanos kLongestWayOutOfIdle = 200 * kMicrosecond;
  CoreHistory& core = cores_[cpu];
  core.serving.clear();  // PREEMPT_RT can switch in the middle of a softirq
  const bool was_deep = holder == kIdle && core.idle_exit_time >= std::max(start, end - kLongestWayOutOfIdle);
  if (wants(start, end)) keep(core.intervals, {{start, end}, holder, was_deep ? core.idle_exit : IdleExit()});
}

void History::on_interrupt(const Event& event) {
  // This bounds the nesting of interrupts in a trace that lacks their ends.
  constexpr std::size_t kDeepest = 8;
  CoreHistory& core = cores_[event.cpu];
  if (!core.serving.empty() && wants(core.serving_since, event.time))
    keep(core.interrupts, {{core.serving_since, event.time}, core.serving.back()});
  core.serving_since = event.time;
  if (event.kind == EventKind::interrupt_end) {
    if (!core.serving.empty()) core.serving.pop_back();
  } else if (core.serving.size() < kDeepest) {
    core.serving.push_back(event.waker());
  }
}

void History::on_rare_event(const Event& event, const Batch& batch) {
  switch (event.kind) {
    case EventKind::migrate: {
      if (event.time <= wanted_.start) return;
      // The first move after the wanted time is kept too, since it shows which core the thread waited for
      // until then.
      ThreadHistory& moved = thread_at(event.thread);
      if (std::exchange(moved.last_move, event.time) < wanted_.end)
        keep(moved.moves, {event.time, as_migration(event).from});
      return;
    }
    case EventKind::throttle:
      if (event.time > wanted_.end) return;
      return keep(thread_at(event.thread).throttles,
                  {event.time, as_throttle(event).kind, batch.text_of(event)});
    case EventKind::run_sample:
      if (!wanted_.contains(event.time)) return;
      return keep(thread_at(event.thread).run_samples,
                  {event.time, as_run_sample(event).covered, event.site(), as_run_sample(event).spins});
    case EventKind::wake_sample:
      if (event.time > wanted_.start) thread_at(event.other_thread()).waker_site = event.site();
      return;
    case EventKind::idle_exit:
      cores_[event.cpu].idle_exit = as_idle_exit(event);
      cores_[event.cpu].idle_exit_time = event.time;
      return;
    case EventKind::frequency:
    case EventKind::firmware:
    case EventKind::quota:
    case EventKind::steal: return on_sample(event, batch);
    case EventKind::interrupt_begin:
    case EventKind::interrupt_end: return on_interrupt(event);
    case EventKind::forget: {
      const ThreadHistory old = std::exchange(thread_at(event.thread), {});
      size_ -= old.intervals.size() + old.moves.size() + old.throttles.size() + old.changes.size() +
               old.run_samples.size();
      if (const auto cgroups = samples_.cgroups.extract(event.thread)) size_ -= cgroups.mapped().size();
      return;
    }
    default:
      if (event.has_note()) on_note(event, batch.note_of(event).thread);
  }
}

void History::on_sample(const Event& event, const Batch& batch) {
  if (whole_ != nullptr) return;
  if (event.kind == EventKind::frequency || event.kind == EventKind::firmware)
    return samples_.speeds.on_event(event);
  if (event.kind == EventKind::quota) {
    const QuotaReport report = batch.quota_of(event);
    samples_.longest_quota_cover = std::max(samples_.longest_quota_cover, report.covered);
    return keep(samples_.quotas, {event.time, batch.text_of(event), report});
  }
  std::vector<Steal>& steals = samples_.steals[event.cpu];
  const Nanos start =
      std::max(event.time - as_steal(event).covered, steals.empty() ? 0 : steals.back().range.end);
  if (wants(start, event.time)) keep(steals, {{start, event.time}, as_steal(event).stolen});
}

void History::on_note(const Event& event, const ThreadInfo& thread) {
  if (whole_ == nullptr) {
    std::vector<Membership>& cgroups = samples_.cgroups[event.thread];
    if (cgroups.empty() || cgroups.back().cgroup != thread.cgroup) keep(cgroups, {event.time, thread.cgroup});
  }
  if (event.time > wanted_.end) return;
  std::vector<Change>& changes = thread_at(event.thread).changes;
  Settings seen = Settings::of(thread);
  if (changes.empty() || changes.back().settings != seen) keep(changes, {event.time, std::move(seen)});
}

void History::follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores) {
  open_threads_ = &threads;
  open_cores_ = &cores;
}

History History::copy_for(const TraceOutline& trace) const {
  History copy = *this;
  copy.trace_ = &trace;
  return copy;
}

void History::forget_before(Nanos time) {
  for (ThreadHistory& thread : threads_) {
    // One old interval is kept, because the interval before a wait shows whether that wait began with
    // throttling.
    size_ -= drop_before(thread.intervals, time, 1) + drop_before(thread.moves, time) +
             drop_before(thread.throttles, time, 1) + drop_before(thread.changes, time, 1) +
             drop_before(thread.run_samples, time);
  }
  for (CoreHistory& core : cores_)
    size_ -= drop_before(core.intervals, time) + drop_before(core.interrupts, time);
  for (std::vector<Steal>& steals : samples_.steals) size_ -= drop_before(steals, time);
  for (auto& [id, cgroups] : samples_.cgroups) size_ -= drop_before(cgroups, time, 1);
  size_ -= drop_before(samples_.quotas, time);
  samples_.speeds.forget_before(time);
}

void History::drain(const std::function<void(const Entry&)>& take) {
  const auto clear = [this](auto& items) {
    size_ -= items.size();
    // A list that is still busy keeps its memory for the next slice.
    const bool busy = Fraction(items.size(), items.capacity()) >= kLeastUsedCapacity;
    items.clear();
    if (!busy) items.shrink_to_fit();
  };
  const auto hand_over = [&](std::uint32_t owner, auto& items) {
    for (const auto& item : items) take({owner, item});
    clear(items);
  };
  for (ThreadId id = 0; id < threads_.size(); ++id) {
    hand_over(id, threads_[id].intervals);
    hand_over(id, threads_[id].moves);
    clear(threads_[id].throttles);
    clear(threads_[id].changes);
    clear(threads_[id].run_samples);
  }
  for (std::uint32_t cpu = 0; cpu < cores_.size(); ++cpu) {
    hand_over(cpu, cores_[cpu].intervals);
    hand_over(cpu, cores_[cpu].interrupts);
  }
  // A source that sees throttling repeats the group's limit each time. The repeats are dropped to bound the
  // memory.
  std::map<std::string, std::pair<Nanos, Nanos>> limits;
  size_ -= std::erase_if(samples_.quotas, [&](const Quota& quota) {
    const std::pair limit(quota.report.runtime, quota.report.period);
    return std::exchange(limits[quota.cgroup], limit) == limit && quota.report.throttled == 0;
  });
}

void History::release_lists() {
  threads_ = std::vector<ThreadHistory>();
  cores_ = std::vector<CoreHistory>(cores_.size());
}

template <class Item>
std::vector<Item>& History::list_of(std::uint32_t owner) {
  if constexpr (std::is_same_v<Item, ThreadInterval>) {
    return thread_at(owner).intervals;
  } else if constexpr (std::is_same_v<Item, Move>) {
    return thread_at(owner).moves;
  } else if constexpr (std::is_same_v<Item, CoreInterval>) {
    return cores_[owner].intervals;
  } else {
    return cores_[owner].interrupts;
  }
}

void History::append(const Entry& entry) {
  std::visit([&]<class Item>(const Item& item) { keep(list_of<Item>(entry.owner), item); }, entry.item);
}

void History::remove_last(const Entry& entry) {
  std::visit([&]<class Item>(const Item& /*item*/) { list_of<Item>(entry.owner).pop_back(); }, entry.item);
  --size_;
}

std::optional<ThreadInterval> History::open_interval(ThreadId id, TimeRange range) const {
  if (open_threads_ == nullptr || id >= open_threads_->size()) return std::nullopt;
  const ThreadState& open = (*open_threads_)[id];
  const Nanos now = trace_->range.end;
  if (!open.alive() || open.since >= std::min(range.end, now) || now <= range.start) return std::nullopt;
  return interval_of(open, now, nullptr);
}

std::optional<CoreInterval> History::open_core_interval(CpuId cpu, TimeRange range) const {
  if (open_cores_ == nullptr) return std::nullopt;
  const CoreState& open = (*open_cores_)[cpu];
  const Nanos now = trace_->range.end;
  if (open.since >= std::min(range.end, now) || now <= range.start) return std::nullopt;
  return CoreInterval{{open.since, now}, open.holder == kUnswitched ? kUnseen : open.holder};
}

std::vector<ThreadInterval> History::intervals(ThreadId id, TimeRange range) const {
  const std::span closed = overlapping(thread_or_empty(id).intervals, range);
  std::vector<ThreadInterval> intervals(closed.begin(), closed.end());
  if (const std::optional<ThreadInterval> open = open_interval(id, range)) intervals.push_back(*open);
  return intervals;
}

std::vector<CoreInterval> History::core_intervals(CpuId cpu, TimeRange range) const {
  const std::span closed = overlapping(cores_[cpu].intervals, range);
  std::vector<CoreInterval> intervals(closed.begin(), closed.end());
  if (const std::optional<CoreInterval> open = open_core_interval(cpu, range)) intervals.push_back(*open);
  return intervals;
}

std::optional<ThreadInterval> History::first_interval(ThreadId id, TimeRange range) const {
  const ThreadInterval* closed = first_overlapping(thread_or_empty(id).intervals, range);
  return closed != nullptr ? *closed : open_interval(id, range);
}

std::optional<CoreInterval> History::first_core_interval(CpuId cpu, TimeRange range) const {
  const CoreInterval* closed = first_overlapping(cores_[cpu].intervals, range);
  return closed != nullptr ? *closed : open_core_interval(cpu, range);
}

std::span<const History::Move> History::moves(ThreadId id, TimeRange range) const {
  const std::vector<Move>& moves = thread_or_empty(id).moves;
  return {first_after(moves, range.start - 1), first_after(moves, std::max(range.start, range.end) - 1)};
}

std::span<const History::RunSample> History::run_samples(ThreadId id, TimeRange range) const {
  const std::vector<RunSample>& samples = thread_or_empty(id).run_samples;
  return {first_after(samples, range.start - 1), first_after(samples, std::max(range.start, range.end) - 1)};
}

std::span<const History::Interrupt> History::interrupts(CpuId cpu, TimeRange range) const {
  return overlapping(cores_[cpu].interrupts, range);
}

std::span<const History::Steal> History::steals(CpuId cpu, TimeRange range) const {
  return overlapping(samples().steals[cpu], range);
}

std::vector<const History::Quota*> History::quotas(TimeRange range) const {
  std::vector<const Quota*> found;
  for (auto quota = first_after(quotas(), range.start);
       quota != quotas().end() && quota->time - samples().longest_quota_cover < range.end; ++quota) {
    if (quota->time - quota->report.covered < range.end) found.push_back(&*quota);
  }
  return found;
}

std::vector<History::Queue> History::queues(ThreadId id, const ThreadInterval& interval) const {
  std::vector<Queue> queues;
  for (Nanos since = interval.range.start; since < interval.range.end; since = queues.back().range.end)
    queues.push_back(queue_from(id, interval, since));
  return queues;
}

History::Queue History::queue_from(ThreadId id, const ThreadInterval& interval, Nanos time) const {
  const std::vector<Move>& moves = thread_or_empty(id).moves;
  const auto move = first_after(moves, time);
  if (move == moves.end() || move->time > interval.range.end)
    return {{time, interval.range.end}, interval.cpu};
  return {{time, move->time}, move->from};
}

const History::Throttle* History::throttle(ThreadId id, Nanos time) const {
  const std::vector<Throttle>& throttles = thread_or_empty(id).throttles;
  const auto later = first_after(throttles, time);
  return later == throttles.begin() ? nullptr : &later[-1];
}

Settings History::settings(ThreadId id, Nanos time) const {
  const std::vector<Change>& changes = thread_or_empty(id).changes;
  const auto later = first_after(changes, time);
  return later != changes.begin() ? later[-1].settings : trace_->settings_before_chunk_of(id, time);
}

std::string History::cgroup(ThreadId id, Nanos time) const {
  if (const auto found = samples().cgroups.find(id); found != samples().cgroups.end()) {
    const auto later = first_after(found->second, time);
    if (later != found->second.begin()) return later[-1].cgroup;
  }
  return trace_->settings_before_chunk_of(id, time).cgroup;
}

}  // namespace schedwhy
