#include "tui/watch/loop_log.hpp"

namespace schedwhy::tui {

std::optional<Job> LoopLog::Entry::typical() const {
  if (recent.empty()) return std::nullopt;
  std::vector<Job> jobs = recent;
  std::ranges::nth_element(jobs, jobs.begin() + std::ssize(jobs) / 2, {}, &Job::response);
  return jobs[jobs.size() / 2];
}

const LoopLog::Entry& LoopLog::add(const Loop& loop, std::span<const Job> jobs) {
  constexpr std::size_t kMostTimes = 4'000'000;
  constexpr std::size_t kRecent = 15;
  Entry& entry = entries_[loop.thread];
  if (loop.jobs == std::ssize(jobs)) {  // it starts afresh
    size_ -= entry.releases.size() + entry.misses.size() + entry.undecided.size();
    entry = {};
  }
  entry.loop = loop;
  for (const Job& job : jobs) {
    entry.last_end = job.end;
    if (size_ >= kMostTimes) {
      entry.full_since = std::min(entry.full_since, job.release);
      continue;
    }
    entry.releases.push_back(job.release);
    const std::optional<bool> missed = job.missed();
    if (missed != false) (missed ? entry.misses : entry.undecided).push_back(job.end - 1);
    size_ += missed != false ? 2 : 1;
  }
  for (const Job& job : jobs.last(std::min(jobs.size(), kRecent))) {
    if (job.whole() && job.missed() != true) entry.recent.push_back(job);
  }
  if (entry.recent.size() > kRecent) entry.recent.erase(entry.recent.begin(), entry.recent.end() - kRecent);
  return entry;
}

void LoopLog::forget_before(Nanos time) {
  for (auto& [id, entry] : entries_) {
    for (std::vector<Nanos>* times : {&entry.releases, &entry.misses, &entry.undecided}) {
      const auto kept = std::ranges::lower_bound(*times, time);
      size_ -= kept - times->begin();
      times->erase(times->begin(), kept);
    }
  }
  std::erase_if(entries_, [time](const auto& entry) { return entry.second.last_end < time; });
}

const LoopLog::Entry* LoopLog::find(ThreadId id, TimeRange range) const {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return nullptr;
  const Entry& entry = found->second;
  const Nanos reach = 2 * entry.loop.period + kLongestDelay;
  const bool near = !within(entry.releases, {range.start - reach, range.end}).empty();
  return near || (entry.full_since < range.end && entry.last_end > range.start) ? &entry : nullptr;
}

std::span<const Nanos> LoopLog::within(const std::vector<Nanos>& times, TimeRange range) {
  return {std::ranges::lower_bound(times, range.start),
          std::ranges::lower_bound(times, std::max(range.start, range.end))};
}

}  // namespace schedwhy::tui
