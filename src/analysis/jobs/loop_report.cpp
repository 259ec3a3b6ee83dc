#include "analysis/jobs/loop_report.hpp"

#include <algorithm>

#include "analysis/jobs/loop_stalls.hpp"

namespace schedwhy {
namespace {

// The typical job is the median of a sample. When the sample reaches this size, every other job is dropped.
constexpr std::size_t kMostSampledJobs = 256;
// A wait for a release is a pause if it is longer than two periods and a little more.
constexpr Tolerance kLongestOrdinaryWait{{2, 1}, kMillisecond};

}  // namespace

void LoopReports::add_to_worst(LoopReport& report, const NumberedJob& job) const {
  std::vector<NumberedJob>& worst = report.worst;
  const auto response = [](const NumberedJob& one) { return one.job.response(); };
  worst.insert(std::ranges::upper_bound(worst, response(job), std::greater(), response), job);
  if (worst.size() > keep_.worst) worst.pop_back();
}

// Counts the time between a job and the one before it. This is done for jobs outside the window too, because
// a window can lie inside a pause and hold neither of the jobs around it.
void LoopReports::add_time_before(Open& open, const Job& job) const {
  LoopReport& report = open.report;
  const TimeRange between{open.last_end, job.release};
  const bool counts = overlaps_window(between);
  if (counts) report.ran_between += job.ran_before - open.ran_until_then;
  if (between.length() - job.outside <= kLongestOrdinaryWait.of(report.loop.period)) [[likely]]
    return;
  ++open.pauses;
  open.longest_pause = std::max(open.longest_pause, between.length());
  if (!counts) return;
  ++report.pauses;
  if (between.length() > report.longest_pause.length()) report.longest_pause = between;
}

void LoopReports::add(const Loop& loop, std::span<const Job> jobs) {
  Open& open = open_[loop.thread];
  std::int64_t number = loop.jobs - std::ssize(jobs);
  if (number == 0) open = {};
  LoopReport& report = open.report;
  report.loop = loop;
  for (const Job& job : jobs) {
    ++number;
    const bool at_an_end = job.estimated && !job.whole() && ((number == 1 && !job.waited) || job.last);
    report.deadline = job.release <= keep_.window.end || number == 1 ? job.deadline : report.deadline;
    if (open.last_end != 0) add_time_before(open, job);
    const Nanos running = job.times.in(State::running);
    if (!at_an_end) {
      open.ran_in_span += open.span.start == 0 ? running : job.ran_before + running - open.ran_until_then;
      open.span = {open.span.start == 0 ? job.release : open.span.start, job.end};
    }
    open.last_end = job.end;
    open.ran_until_then = job.ran_before + running;

    if (job.end < keep_.window.start || job.release > keep_.window.end) continue;
    const std::optional<bool> missed = job.missed();
    ++report.count;
    report.misses += missed == true ? 1 : 0;
    report.undecided += missed || at_an_end ? 0 : 1;
    if (!at_an_end) {
      report.span = {report.span.start == 0 ? job.release : report.span.start, job.end};
      report.ran_in_jobs += running;
    }
    if (keep_.all || keep_.number == number || (keep_.at >= job.release && keep_.at <= job.end))
      report.jobs.push_back({number, job});
    if (keep_.on_job) keep_.on_job(loop.thread, {number, job});
    if (!job.whole() && missed != true) continue;
    if (report.worst.size() < keep_.worst || job.response() > report.worst.back().job.response())
      add_to_worst(report, {number, job});
    if (!job.whole()) continue;
    report.execution.add(job.times.in(State::running));
    report.response.add(job.response());
    if (job.waited && job.release_seen) report.latency.add(job.start - job.release);
    if (((report.response.count() - 1) & (open.stride - 1)) != 0) continue;
    open.sample.push_back(job);
    if (open.sample.size() < kMostSampledJobs) continue;
    for (std::size_t i = 0; i < kMostSampledJobs / 2; ++i) open.sample[i] = open.sample[2 * i];
    open.sample.resize(kMostSampledJobs / 2);
    open.stride *= 2;
  }
}

void LoopReports::add(const LoopStall& stall) {
  if (!overlaps_window(stall.range)) return;
  LoopReport& report = open_[stall.thread].report;
  if (stall.place == LoopStall::Place::after_last_job) {
    report.tail = stall;
    return;
  }
  ++report.stall_count;
  report.stalls.insert(
      std::ranges::upper_bound(report.stalls, stall.length, std::greater(), &LoopStall::length), stall);
  if (report.stalls.size() > keep_.worst) report.stalls.pop_back();
}

void LoopReports::end(ThreadId thread, const ThreadEnd& ending) {
  const auto found = open_.find(thread);
  if (found == open_.end() || found->second.span.end == 0) return;
  const Open& open = found->second;
  LoopReport& report = found->second.report;
  const Nanos period = report.loop.period;
  if (keep_.window.start < open.span.start - period || keep_.window.end > open.span.end + period)
    report.ran_outside = ending.moment.running() - open.ran_in_span;

  const TimeRange tail{open.span.end, ending.moment.time};
  const bool late_job_covers_it = !report.worst.empty() && report.worst.front().job.end == tail.end;
  if (!report.tail && !ending.exited && !late_job_covers_it && period > 0 &&
      is_endless_wait(tail.length(), period, report.deadline, open.pauses, open.longest_pause))
    add({thread, LoopStall::Place::after_last_job, tail, tail.length(), report.deadline});
}

std::vector<LoopReport> LoopReports::finish() {
  std::vector<Open*> order;
  for (auto& [id, open] : open_) {
    // A window inside a hang holds no job, but the loop must not vanish from it.
    const LoopReport& report = open.report;
    const bool hangs = report.stall_count > 0 || report.pauses > 0 || report.tail;
    if (report.count > 0 || hangs) order.push_back(&open);
    if (open.sample.empty()) continue;
    const auto middle = open.sample.begin() + (std::ssize(open.sample) - 1) / 2;
    std::ranges::nth_element(open.sample, middle, {}, &Job::response);
    open.report.typical = *middle;
  }
  std::ranges::stable_sort(order, std::greater(), [](const Open* open) {
    return std::tuple(open->report.loop.boundaries != Boundaries::inferred, open->report.misses > 0,
                      open->report.ran_in_jobs);
  });
  std::vector<LoopReport> reports;
  for (Open* open : order) reports.push_back(std::move(open->report));
  open_.clear();
  return reports;
}

}  // namespace schedwhy
