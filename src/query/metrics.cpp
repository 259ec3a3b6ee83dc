#include "query/metrics.hpp"

#include <algorithm>

#include "analysis/waits/held_up.hpp"

namespace schedwhy {

std::string_view group_name(const ThreadInfo& thread, GroupMetrics::By by) {
  // Kernel threads share one group. Each is a process of its own, and workers change their names all the
  // time.
  const std::string_view name = by == GroupMetrics::By::cgroup ? std::string_view(thread.cgroup)
                                : thread.kernel                ? "(kernel)"
                                                               : std::string_view(thread.name);
  return name.empty() ? "(unknown)" : name;
}

void GroupMetrics::Group::merge(const Group& other) {
  for (std::size_t i = 0; i < waits.size(); ++i) waits[i] += other.waits[i];
  queued += other.queued;
  throttled += other.throttled;
  marked = {marked.count + other.marked.count, marked.missed + other.marked.missed};
  inferred = {inferred.count + other.inferred.count, inferred.missed + other.inferred.missed};
  longest_open_wait = std::max(longest_open_wait, other.longest_open_wait);
  last_used = std::max(last_used, other.last_used);
}

GroupMetrics::GroupMetrics(const TraceOutline& trace, const Selection& selection, const Options& options)
    : trace_(trace),
      selection_(selection),
      options_(options),
      jobs_(trace, selection, options.jobs,
            [this](const Loop& loop, std::span<const Job> jobs) { count_jobs(loop, jobs); }) {}

void GroupMetrics::follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores) {
  threads_ = &threads;
  jobs_.follow(threads, cores);
}

void GroupMetrics::count_jobs(const Loop& loop, std::span<const Job> jobs) {
  Group& group = group_of(loop.thread);
  Jobs& totals = loop.boundaries == Boundaries::inferred ? group.inferred : group.marked;
  totals.count += std::ssize(jobs);
  totals.missed += std::ranges::count_if(jobs, [](const Job& job) { return job.missed() == true; });
}

void GroupMetrics::on_event(const Event& event, const Batch& batch) {
  jobs_.on_event(event, batch);
  if (event.is_frequent()) [[likely]]
    return;
  // The outline already has the notes of the whole batch. So even the first wait of a new process counts
  // under the name that it gets by its exec.
  if (event.has_note()) describe(event.thread, trace_.threads[event.thread]);
  if (event.kind == EventKind::forget && event.thread < members_.size())
    leaders_.erase(std::exchange(members_[event.thread].leads, 0));
}

void GroupMetrics::describe(ThreadId id, const ThreadInfo& thread) {
  if (id >= members_.size()) members_.resize(id + 1);
  Member& member = members_[id];
  if (options_.by == By::process && thread.tid == thread.pid && member.leads != thread.process) {
    leaders_.erase(std::exchange(member.leads, thread.process));
    leaders_[thread.process] = id;
  }
  member.name = group_name(thread, options_.by);
}

GroupMetrics::Group& GroupMetrics::group_of(ThreadId id) {
  const auto leader = leaders_.find(trace_.threads[id].process);
  const std::string& name = members_[leader != leaders_.end() ? leader->second : id].name;
  auto group = groups_.find(name);
  if (group == groups_.end()) {
    const bool fits = groups_.size() - groups_.count(kOverflow) + 1 < options_.most_groups;
    overflowed_ = overflowed_ || !fits;
    group = groups_.try_emplace(fits ? name : std::string(kOverflow)).first;
  }
  group->second.last_used = trace_.range.end;
  return group->second;
}

void GroupMetrics::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  jobs_.on_interval(id, was, end, cause);
  if (was.state != State::queued || !selection_.has_thread(id) || !selection_.has_cpu(was.cpu)) return;
  Group& group = group_of(id);
  if (was.detail == Detail::throttled)
    group.throttled += in_seconds(selection_.window.clip(was.since, end).length());
  // A counter can never be corrected, so only a wait whose start and end were both seen is counted.
  const bool seen_whole =
      was.detail != Detail::none && cause != nullptr && cause->kind == EventKind::context_switch;
  if (!seen_whole || !selection_.window.contains(end)) return;
  const Nanos length = whole_wait(was, end).length();
  ++group.waits[std::ranges::lower_bound(kBounds, length) - kBounds.begin()];
  group.queued += in_seconds(length);
}

GroupMetrics::Reading GroupMetrics::read() {
  const Nanos now = trace_.range.end;
  if (std::exchange(overflowed_, false))
    std::erase_if(groups_, [now](const auto& entry) { return entry.second.last_used < now - kUnusedAfter; });
  for (auto& [name, group] : groups_) group.longest_open_wait = 0;
  for (ThreadId id = kFirstThread; id < threads_->size(); ++id) {
    const ThreadState& thread = (*threads_)[id];
    if (thread.state != State::queued || !selection_.has_thread(id) || !selection_.has_cpu(thread.cpu))
      continue;
    Nanos& longest = group_of(id).longest_open_wait;
    longest = std::max(longest, whole_wait(thread, now).length());
  }
  return {options_.by, &groups_, gaps_};
}

}  // namespace schedwhy
