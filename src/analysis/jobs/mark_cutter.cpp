#include "analysis/jobs/mark_cutter.hpp"

#include <utility>

namespace schedwhy {
namespace {

using Role = MarkInterval::Role;

// The usual wait is learnt from so many iterations. They are enough that a few stalls do not look usual, and
// few enough to follow a loop that changes how it waits.
constexpr std::size_t kWaitsInBlock = 64;
// This bounds the memory of a loop that sleeps very often in each iteration.
constexpr std::size_t kSleepsInBlock = 8192;
// A live capture holds back the first jobs until there are so many, or for this long.
constexpr std::size_t kLeastWaits = 8;
constexpr Nanos kLongestDelay = 250 * kMillisecond;
// A sleep before the first start mark is the wait if the thread ran no longer than this between the two. It
// is relative to the usual running time there.
constexpr Tolerance kFirstWaitDistance{{2, 1}, kMillisecond};
// Before the first end mark, a sleep shorter than this share of the usual wait may be part of the start-up.
constexpr Fraction kShortestFirstWait{1, 2};

OpenJob open_job_after(const std::optional<ReleaseWait>& wait, const Moment& otherwise) {
  OpenJob open_job = wait ? OpenJob::after(*wait->last) : OpenJob::at(otherwise);
  open_job.estimated = wait && wait->doubtful;
  return open_job;
}

}  // namespace

void MarkCutter::on_mark(bool is_start, const Moment& mark, Sleeps since, std::vector<Job>& jobs) {
  Nanos& last_of_kind = last_of_kind_[is_start ? 1 : 0];
  MarkInterval interval{is_start ? Role::before_start : Role::after_end, last_mark_.value_or(origin_), mark,
                        last_of_kind == 0 ? 0 : mark.time - last_of_kind};
  if (last_mark_ && is_start != last_is_start_) interval.role = is_start ? Role::between_jobs : Role::job;
  if (interval.role != Role::job) interval.sleeps.assign(since.begin(), since.end());
  if (last_mark_) {
    if (interval.role != Role::between_jobs) marks_both_ = interval.role == Role::job;
    newer_.waits += interval.role != Role::job ? 1 : 0;
    newer_.sleeps += interval.sleeps.size();
    newer_.intervals.push_back(std::move(interval));
  } else {
    lead_in_ = std::move(interval);
  }
  last_mark_ = mark;
  last_is_start_ = is_start;
  last_of_kind = mark.time;
  if (newer_.waits >= kWaitsInBlock || newer_.sleeps >= kSleepsInBlock) close_block(jobs);
}

// A loop can change its wait in the middle of a block, so the usual waits of both neighbouring blocks are
// tried too.
void MarkCutter::close_block(std::vector<Job>& jobs) {
  newer_.usual.emplace(newer_.intervals, older_.usual ? &*older_.usual : nullptr);
  cut(older_, {&oldest_, &newer_.usual}, jobs);
  oldest_ = std::move(older_.usual);
  older_ = std::exchange(newer_, {});
}

void MarkCutter::flush(Nanos now, std::vector<Job>& jobs) {
  if (!lead_in_ && newer_.cut == newer_.intervals.size() && older_.cut == older_.intervals.size()) return;
  const bool little_evidence = !older_.usual && newer_.waits < kLeastWaits;
  if (lead_in_ && newer_.intervals.empty() && !older_.usual) return;
  if (lead_in_ && little_evidence && now - lead_in_->to.time < kLongestDelay) return;
  cut_all(jobs);
}

void MarkCutter::cut_all(std::vector<Job>& jobs) {
  // An unfinished block has little evidence, so it is filled up with the last intervals of the block before
  // it.
  const std::size_t borrowed =
      older_.intervals.size() - std::min(older_.intervals.size(), newer_.intervals.size());
  std::vector<MarkInterval> recent(older_.intervals.end() - static_cast<std::ptrdiff_t>(borrowed),
                                   older_.intervals.end());
  recent.insert(recent.end(), newer_.intervals.begin(), newer_.intervals.end());
  newer_.usual.emplace(recent, older_.usual ? &*older_.usual : nullptr);
  cut(older_, {&oldest_, &newer_.usual}, jobs);
  cut(newer_, {&older_.usual}, jobs);
}

void MarkCutter::cut(Block& block, std::initializer_list<const std::optional<UsualWait>*> nearby,
                     std::vector<Job>& jobs) {
  if (!block.usual) return;
  if (lead_in_) cut_lead_in(*block.usual, block.intervals.empty() ? nullptr : block.intervals.data(), jobs);
  for (; block.cut < block.intervals.size(); ++block.cut) {
    const MarkInterval& interval = block.intervals[block.cut];
    std::optional<ReleaseWait> wait = block.usual->find(interval);
    const bool is_known_here = block.usual->occurs_in(interval);
    for (const std::optional<UsualWait>* other : nearby) {
      if (is_known_here || (wait && !wait->doubtful) || !*other) continue;
      if (const auto found = (*other)->find(interval); found && !found->doubtful) wait = found;
    }
    cut(interval, wait, jobs);
  }
}

void MarkCutter::cut(const MarkInterval& interval, const std::optional<ReleaseWait>& wait,
                     std::vector<Job>& jobs) {
  if (interval.role == Role::job)
    return jobs.push_back(std::exchange(open_, std::nullopt)->until(interval.to));

  OpenJob open_job = open_job_after(wait, interval.role == Role::after_end ? interval.from : interval.to);
  Nanos last_end = interval.from.time;
  if (interval.role == Role::before_start) {
    const Sleeps sleeps = interval.sleeps;
    inner_sleeps_ = wait ? InnerSleeps::of(sleeps.first(wait->first - sleeps.data()), wait->idle)
                         : InnerSleeps::of(sleeps);
    last_end = jobs.emplace_back(open_->until(wait ? wait->first->begin : interval.to)).end;
  }
  open_job.outside = open_job.release.time - last_end - (wait ? wait->idle : 0);
  if (interval.role == Role::after_end) return jobs.push_back(open_job.until(interval.to));
  open_ = open_job;
}

// What comes before the first mark is the program's start-up, unless it looks like the rest of the loop.
void MarkCutter::cut_lead_in(const UsualWait& usual, const MarkInterval* second, std::vector<Job>& jobs) {
  const MarkInterval lead_in = *std::exchange(lead_in_, std::nullopt);
  const Sleeps sleeps = lead_in.sleeps;
  // A thread that existed before the trace may already have been in its loop, and hanging.
  Nanos stalled = lead_in.to.so_far.in(State::blocked) + lead_in.to.so_far.in(State::stopped);
  for (const Sleep& sleep : sleeps) {
    if (!usual.matches(sleep)) stalled = std::max(stalled, sleep.length());
  }

  if (lead_in.role == Role::before_start) {
    // A single job has nothing to be compared with, so its last sleep only has to end just before the mark.
    const bool only_job = usual.length() == 0 && newer_.waits == 0 && !older_.usual;
    const bool waited = !sleeps.empty() && (only_job || usual.matches(sleeps.back())) &&
                        lead_in.distance_of(sleeps.back()) <= kFirstWaitDistance.of(usual.distance());
    open_ = waited ? OpenJob::after(sleeps.back()) : OpenJob::at(lead_in.to);
    open_->outside = starts_up_ ? 0 : std::min(stalled, open_->release.time - origin_.time);
    return;
  }

  // No mark shows which sleep came before the first job, so that job is assumed to sleep as often as the
  // second.
  const auto is_alike = [&usual](const Sleep& sleep) { return usual.matches(sleep); };
  std::ptrdiff_t inside = 0;
  if (second != nullptr) {
    const std::optional<ReleaseWait> its_wait = usual.find(*second);
    const Sleeps in_second = second->sleeps;
    inside = std::ranges::count_if(in_second.subspan(its_wait ? its_wait->last - in_second.data() + 1 : 0),
                                   is_alike);
  }
  const auto wait = std::find_if(sleeps.rbegin(), sleeps.rend(),
                                 [&](const Sleep& sleep) { return is_alike(sleep) && inside-- == 0; });
  const bool waited = wait != sleeps.rend();
  OpenJob open_job = OpenJob::at(origin_);
  if (waited) {
    // The wait may consist of this sleep and some that follow it.
    const MarkInterval rest{Role::after_end, wait->begin, lead_in.to, 0, {wait.base() - 1, sleeps.end()}};
    const std::optional<ReleaseWait> whole = usual.find(rest);
    open_job = OpenJob::after(whole ? *whole->last : *wait);
  }
  Job job = open_job.until(lead_in.to);
  job.estimated = true;
  // If the trace began in the sleep, then its length says nothing.
  const bool is_wait = waited && (Fraction(wait->length(), usual.length()) >= kShortestFirstWait ||
                                  (!starts_up_ && wait->begin.time == origin_.time));
  job.fit = is_wait ? Job::Fit::exact : Job::Fit::at_most;
  job.outside = starts_up_ || waited ? 0 : stalled;
  jobs.push_back(job);
}

std::optional<Job> MarkCutter::last_job(Sleeps since, const ThreadEnd& ending) const {
  if (!open_) return std::nullopt;
  // If the loop marks the ends of its jobs too, then a sleep cannot end this one.
  return cut_last_job(*open_, marks_both_ ? Sleeps() : since, inner_sleeps_, ending);
}

LoopTail MarkCutter::tail(Sleeps since, const ThreadEnd& ending) const {
  MarkInterval rest{marks_both_ ? Role::between_jobs : Role::after_end, last_mark_.value_or(origin_),
                    ending.moment};
  if (const std::optional<Job> job = last_job(since, ending)) {
    const auto next = std::ranges::find(since, job->end, [](const Sleep& sleep) { return sleep.begin.time; });
    if (marks_both_ || next == since.end()) {
      return {{job->release, job->end},
              job->response(),
              job->times.in(State::running),
              job->times.in(State::queued),
              true};
    }
    rest.from = next->begin;
    since = since.subspan(next - since.begin());
  }
  rest.sleeps.assign(since.begin(), since.end());

  const std::optional<UsualWait>& usual = newer_.usual ? newer_.usual : older_.usual;
  std::optional<ReleaseWait> wait = usual ? usual->find(rest) : std::nullopt;
  const bool still_waits = wait && wait->last->wake == ending.moment.time && !ending.exited;
  // A wait that has not ended has no waker to judge it by. Only a steady period shows that it is overdue.
  if (still_waits && usual->has_steady_period()) wait->idle = std::min(wait->idle, usual->most_idle());
  return {{rest.from.time, rest.to.time},
          rest.length() - (wait ? wait->idle : 0),
          rest.to.running() - rest.from.running(),
          rest.to.so_far.in(State::queued)-rest.from.so_far.in(State::queued),
          wait.has_value()};
}

LoopTail MarkCutter::finish(Sleeps since, const ThreadEnd& ending, std::vector<Job>& jobs) {
  cut_all(jobs);
  if (std::optional<Job> job = last_job(since, ending)) jobs.push_back(*job);
  return tail(since, ending);
}

}  // namespace schedwhy
