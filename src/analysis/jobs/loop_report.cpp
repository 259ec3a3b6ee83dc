#include "analysis/jobs/loop_report.hpp"

#include <algorithm>

namespace schedwhy {
namespace {

constexpr std::size_t kSample = 256;

}  // namespace

void LoopReports::add_to_worst(LoopReport& report, const NumberedJob& job) const {
  std::vector<NumberedJob>& worst = report.worst;
  const auto response = [](const NumberedJob& one) { return one.job.response(); };
  worst.insert(std::ranges::upper_bound(worst, response(job), std::greater(), response), job);
  if (worst.size() > keep_.worst) worst.pop_back();
}

void LoopReports::add(const Loop& loop, std::span<const Job> jobs) {
  Open& open = open_[loop.thread];
  std::int64_t number = loop.jobs - std::ssize(jobs);
  if (number == 0) open = {};
  LoopReport& report = open.report;
  report.loop = loop;
  for (const Job& job : jobs) {
    ++number;
    if (job.end < keep_.window.start || job.release > keep_.window.end) continue;
    const std::optional<bool> missed = job.missed();
    ++report.count;
    report.misses += missed == true ? 1 : 0;
    const bool at_an_end = job.estimated && !job.whole() && (number == 1 || job.last);
    report.undecided += missed || at_an_end ? 0 : 1;
    report.deadline = job.deadline;
    if (open.last_end != 0) {
      report.ran_between += job.ran_before - open.ran_until_then;
      if (const TimeRange wait{open.last_end, job.release}; wait.length() > 2 * loop.period + kMillisecond)
          [[unlikely]] {
        ++report.pauses;
        if (wait.length() > report.longest_pause.length()) report.longest_pause = wait;
      }
    }
    open.last_end = job.end;
    open.ran_until_then = job.ran_before + job.times.in(State::running);
    if (job.whole() || !at_an_end) {
      report.span = {report.span.start == 0 ? job.release : report.span.start, job.end};
      report.ran_in_jobs += job.times.in(State::running);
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
    if (open.sample.size() < kSample) continue;
    for (std::size_t i = 0; i < kSample / 2; ++i) open.sample[i] = open.sample[2 * i];
    open.sample.resize(kSample / 2);
    open.stride *= 2;
  }
}

void LoopReports::end(ThreadId thread, const Ending& ending) {
  const auto open = open_.find(thread);
  if (open == open_.end() || open->second.report.span.end == 0) return;
  LoopReport& report = open->second.report;
  if (ending.moment.time > keep_.window.end) return;
  if (keep_.whole_trace)
    report.ran_outside = ending.moment.running() - report.ran_in_jobs - report.ran_between;
  const TimeRange tail{report.span.end, ending.moment.time};
  // A loop that often pauses may just be pausing again.
  const Nanos usual = std::max(
      {3 * report.loop.period, report.deadline, report.pauses > 2 ? 2 * report.longest_pause.length() : 0});
  if (!ending.exited && report.loop.period > 0 && tail.length() > usual + 10 * kMillisecond)
    report.silence = tail;
}

std::vector<LoopReport> LoopReports::finish() {
  std::vector<Open*> order;
  for (auto& [id, open] : open_) {
    if (open.report.count > 0) order.push_back(&open);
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
