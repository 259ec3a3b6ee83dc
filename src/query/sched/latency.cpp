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

// A wait is counted as it ends, since the run after it may be lost in a gap.
bool is_whole_wait(const TimelineRow& interval, const TraceOutline& trace) {
  return interval.state->state == State::queued && interval.ending &&
         interval.state->wait_start() >= trace.range.start;
}

void add_switch_after(LatencyRow& row, TimeRange wait, const Sight& sees) {
  ++row.switches;
  if (!sees.wakeups) return;
  ++row.delays;
  row.delay += wait.length();
  if (!row.longest || wait.length() > row.longest->length()) row.longest = wait;
}

void add_to_latency(LatencyRow& row, const TimelineRow& interval, const Sight& sees) {
  const ThreadState& was = *interval.state;
  if (was.state == State::queued) return add_switch_after(row, {was.wait_start(), interval.range.end}, sees);
  row.running += interval.range.length();
  if (was.since < interval.range.start) return;  // It was already running when the window began.
  if (!interval.release) ++row.switches;
  // A wait of no length has no interval.
  if (interval.release == was.since) add_switch_after(row, {was.since, was.since}, sees);
}

}  // namespace

Result<Latencies> find_latencies(const store::TraceFile& file, const Selection& selection,
                                 const LatencyQuestion& question) {
  const TraceOutline& trace = file.outline();
  std::map<std::pair<std::string, ThreadId>, LatencyRow> rows;
  std::vector<LatencyRow*> row_of(trace.threads.size());
  TRY(for_each_timeline_row(file, selection, {.all_states = true}, [&](const TimelineRow& interval) {
    if (interval.state->state != State::running && !is_whole_wait(interval, trace)) return true;
    LatencyRow*& row = row_of[interval.thread];
    if (row == nullptr) {
      SchedTask task = SchedTask::of(interval.thread, trace.threads[interval.thread]);
      row = &rows[{task.name, question.per_thread || task.name.empty() ? interval.thread : kIdle}];
      if (row->threads++ == 0) row->task = std::move(task);
    }
    add_to_latency(*row, interval, trace.info.sees);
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
