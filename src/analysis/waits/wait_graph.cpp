#include "analysis/waits/wait_graph.hpp"

#include "analysis/index/coder.hpp"
#include "base/overlap.hpp"

namespace schedwhy {

void WaitSeries::add(const WaitSeries& more) {
  count += more.count;
  time += more.time;
  for (std::size_t part = 0; part < by_part.size(); ++part) by_part[part] += more.by_part[part];
  // The ids break a tie, so that the order of adding does not matter.
  if (std::pair(more.longest[0], more.waker) > std::pair(longest[0], waker)) waker = more.waker;
  for (Nanos length : more.longest) {
    if (length <= longest.back()) break;
    for (Nanos& kept : longest) {
      if (length > kept) std::swap(length, kept);
    }
  }
}

void WaitGraph::add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  const Nanos length = overlap(selection_.window, {was.since, end});
  if (length <= 0 || was.state == State::stopped) return;
  Edge edge{.waiter = id, .state = was.state, .detail = was.detail};
  const ThreadId waker = waking_thread(cause);
  if (was.asleep()) {
    edge.site = was.site;
    edge.call = was.call;
    edge.group = groups_[waker];
    if (cause != nullptr && cause->kind == EventKind::waking) edge.waker = cause->waker().kind;
    if (edge.waker == WakerKind::task && waker == kIdle) edge.waker = WakerKind::unknown;
  }
  WaitSeries one{1, length, {length}, waker};
  const TimeRange& window = selection_.window;
  const Nanos part = (window.clamp(end) - window.start) / (window.length() / std::ssize(one.by_part) + 1);
  one.by_part[static_cast<std::size_t>(part)] = length;
  waits_[edge].add(one);
}

void WaitGraph::on_rare_event(const Event& event, const Batch& batch) {
  if (event.kind == EventKind::run_sample && selection_.has_thread(event.thread) &&
      selection_.window.contains(event.time))
    runs_[{groups_[event.thread], event.site()}] += as_run_sample(event).covered;
  if (event.kind != EventKind::quota) return;
  const QuotaReport report = batch.quota_of(event);
  if (report.throttled <= 0 || report.covered <= 0) return;
  // A group's throttled time is summed over its cores, and no one thread lost more than the sample covers.
  const auto throttled = static_cast<double>(std::min(report.throttled, report.covered));
  const auto inside =
      static_cast<double>(overlap(selection_.window, {event.time - report.covered, event.time}));
  sampled_throttling_[batch.text_of(event)] +=
      static_cast<Nanos>(throttled * (inside / static_cast<double>(report.covered)));
}

void WaitGraph::absorb(const WaitGraph& later, Nanos /*boundary*/) {
  for (const auto& [edge, series] : later.waits_) waits_[edge].add(series);
  for (const auto& [key, time] : later.runs_) runs_[key] += time;
  for (const auto& [cgroup, time] : later.sampled_throttling_) sampled_throttling_[cgroup] += time;
}

std::vector<WaitGraph::Waits> WaitGraph::sorted() const {
  std::vector<Waits> all(waits_.begin(), waits_.end());
  std::ranges::sort(all, {}, &Waits::first);
  return all;
}

SiteTimes WaitGraph::runs_of(std::uint8_t group) const {
  SiteTimes sites;
  for (auto run = runs_.lower_bound({group, kNoSite}); run != runs_.end() && run->first.first == group; ++run)
    sites.add({run->first.second, run->second});
  return sites;
}

void WaitSeries::code(Coder& coder) {
  coder.all(*this, count, time, longest, waker, by_part);
  coder.expect(count > 0 && time > 0);
  coder.expect_thread(waker);
}

void WaitGraph::Edge::code(Coder& coder) {
  coder.all(*this, waiter, site, group, waker, call, state, detail);
}

void WaitGraph::code(Coder& coder) {
  coder(waits_, runs_, sampled_throttling_);
  const std::uint8_t last_group = std::ranges::max(groups_);
  for (const auto& [edge, series] : waits_)
    coder.expect(edge.waiter < groups_.size() && selection_.has_thread(edge.waiter) &&
                 edge.group <= last_group);
}

}  // namespace schedwhy
