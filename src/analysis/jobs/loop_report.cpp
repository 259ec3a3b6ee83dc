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
    if (keep_.all || keep_.number == number || (keep_.at >= job.release && keep_.at <= job.end))
      report.jobs.push_back({number, job});
    if (!job.whole() && missed != true) continue;
    if (report.worst.size() < keep_.worst || job.response() > report.worst.back().job.response())
      add_to_worst(report, {number, job});
    if (!job.whole()) continue;
    report.execution.add(job.times.in(State::running));
    report.response.add(job.response());
    if (job.waited && job.release_seen) report.latency.add(job.start - job.release);
    open.work += job.times.in(State::running);
    if (((report.response.count() - 1) & (open.stride - 1)) != 0) continue;
    open.sample.push_back(job);
    if (open.sample.size() < kSample) continue;
    for (std::size_t i = 0; i < kSample / 2; ++i) open.sample[i] = open.sample[2 * i];
    open.sample.resize(kSample / 2);
    open.stride *= 2;
  }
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
                      open->work);
  });
  std::vector<LoopReport> reports;
  for (Open* open : order) reports.push_back(std::move(open->report));
  open_.clear();
  return reports;
}

}  // namespace schedwhy
