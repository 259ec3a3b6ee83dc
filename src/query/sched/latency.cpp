#include "query/sched/latency.hpp"

#include <map>

#include "query/listings/timeline.hpp"

namespace schedwhy {
namespace {

// An unseen figure ranks below every other.
std::int64_t latency_rank(const LatencyRow& row, LatencyKey key) {
  switch (key) {
    case LatencyKey::average: return row.average().value_or(-1);
    case LatencyKey::longest: return row.longest ? row.longest->length() : -1;
    case LatencyKey::switches: return row.switches;
    case LatencyKey::running: return row.running;
    case LatencyKey::tid: break;
  }
  return row.task.tid;
}

void add_to_latency(LatencyRow& row, const TimelineRow& run, bool sees_wakeups) {
  row.running += run.range.length();
  if (run.state->since < run.range.start) return;  // It was already running when the window began.
  ++row.switches;
  if (!run.release || !sees_wakeups) return;
  const TimeRange wait{*run.release, run.range.start};
  ++row.delays;
  row.delay += wait.length();
  if (!row.longest || wait.length() > row.longest->length()) row.longest = wait;
}

}  // namespace

Result<Latencies> find_latencies(const store::TraceFile& file, const Selection& selection,
                                 const LatencyQuestion& question) {
  const TraceOutline& trace = file.outline();
  std::map<std::pair<std::string, ThreadId>, LatencyRow> rows;
  std::vector<LatencyRow*> row_of(trace.threads.size());
  TRY(for_each_timeline_row(file, selection, {}, [&](const TimelineRow& run) {
    LatencyRow*& row = row_of[run.thread];
    if (row == nullptr) {
      SchedTask task = SchedTask::of(run.thread, trace.threads[run.thread]);
      row = &rows[{task.name, question.per_thread || task.name.empty() ? run.thread : kIdle}];
      if (row->threads++ == 0) row->task = std::move(task);
    }
    add_to_latency(*row, run, trace.info.sees.wakeups);
    return true;
  }));

  Latencies answer;
  for (auto& [key, row] : rows) {
    if (row.switches == 0) continue;
    answer.running += row.running;
    answer.switches += row.switches;
    answer.rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(answer.rows, [&question](const LatencyRow& one, const LatencyRow& other) {
    for (const LatencyKey key : question.order) {
      if (latency_rank(one, key) != latency_rank(other, key))
        return latency_rank(one, key) > latency_rank(other, key);
    }
    return false;
  });
  return answer;
}

}  // namespace schedwhy
