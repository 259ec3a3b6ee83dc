#include "query/lanes.hpp"

#include <cmath>

namespace schedwhy {

SleepHasWork work_rule(const TraceOutline& trace, const IdleWaits& idle) {
  return [&trace, &idle](ThreadId id, const ThreadState& was, const Event* cause) {
    const WaitRole role = idle.role_of(id, was, cause);
    return has_work(role) || (role != WaitRole::idle && sleeps_with_work(trace, was));
  };
}

IdleWaits::Judgement judge_cell(const IdleWaits* idle, ThreadId thread, const LaneCell& cell) {
  if (cell.state != State::sleeping) return {};
  const SleepClass sleeps =
      cell.site != kNoSite ? SleepClass{thread, cell.site}
                           : SleepClass{thread, kNoSite, cell.call(), cell.waker().kind == WakerKind::task};
  IdleWaits::Judgement judgement = idle != nullptr ? idle->judge(sleeps) : IdleWaits::Judgement();
  if (judgement.role == WaitRole::unknown && cell.held_up > 0) judgement.role = WaitRole::held;
  return judgement;
}

Result<LaneAnswer> find_lanes(const store::TraceFile& file, const Selection& selection,
                              const LaneQuery& query) {
  std::atomic<double> progress = 0;
  const LaneIndex index = TRY(LaneIndex::build(file, selection, progress));
  return index.answer(query);
}

QueueOverview find_queue_overview(const LaneIndex& index, const Selection& selection) {
  constexpr int kColumns = 1000;  // about one for each pixel of a screen
  const TimeRange window = selection.window;
  const double width = static_cast<double>(window.length()) / kColumns;
  QueueOverview overview{std::vector<double>(kColumns), std::vector<double>(kColumns)};
  for (ThreadId id = kFirstThread; id < selection.threads.size(); ++id) {
    if (!selection.has_thread(id)) continue;
    for (const LaneCell& cell : index.cells_of(id, static_cast<Nanos>(width))) {
      const double share = cell.time_of(State::queued) / static_cast<double>(cell.length());
      const double from = static_cast<double>(cell.start - window.start) / width;
      const double to = static_cast<double>(cell.end - window.start) / width;
      for (int column = static_cast<int>(from); share > 0 && column < kColumns && column < to; ++column) {
        const double covered = std::min<double>(to, column + 1) - std::max<double>(from, column);
        overview.queued[column] += share * covered * width;
        overview.worst[column] = std::max<double>(overview.worst[column], cell.worst);
      }
    }
  }
  return overview;
}

Nanos estimate_demand(const LaneIndex& index, ThreadId thread) {
  double demand = 0;
  for (const LaneCell& cell : index.cells_of(thread, kEndOfTime))
    demand += cell.time_of(State::running) + cell.time_of(State::queued);
  return std::llround(demand);
}

std::vector<JobColumn> jobs_by_column(std::span<const NumberedJob> jobs, TimeRange range, Nanos grain) {
  std::vector<JobColumn> columns;
  auto first =
      std::ranges::partition_point(jobs, [&](const NumberedJob& one) { return one.job.end < range.start; });
  while (first != jobs.end() && first->job.release < range.end) {
    const auto end = std::find_if(
        first + 1, jobs.end(), [&](const NumberedJob& one) { return one.job.end >= first->job.end + grain; });
    const auto longest =
        std::ranges::max_element(first, end, {}, [](const NumberedJob& one) { return one.job.response(); });
    columns.push_back({&*longest, end - first});
    first = end;
  }
  return columns;
}

std::vector<MarkerColumn> markers_by_column(const MarkerRows& markers, const MarkerRow& row, TimeRange range,
                                            Nanos grain) {
  using Item = MarkerRow::Item;
  std::vector<MarkerColumn> columns;
  auto first =
      std::ranges::partition_point(row.items, [&](const Item& item) { return item.end < range.start; });
  // A counter enters the range with the value that it had before.
  if (row.kind == MarkerRow::Kind::counter && first != row.items.begin()) --first;
  while (first != row.items.end() && first->start < range.end) {
    const auto end = std::find_if(first + 1, row.items.end(),
                                  [&](const Item& item) { return item.end >= first->start + grain; });
    const auto [low, high] = std::ranges::minmax(std::span(first, end), {}, &Item::value);
    columns.push_back({{first->start, end[-1].end},
                       end - first,
                       markers.texts[first->text],
                       low.value,
                       high.value,
                       end[-1].value});
    first = end;
  }
  return columns;
}

}  // namespace schedwhy
