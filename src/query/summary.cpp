#include "query/summary.hpp"

#include <map>

#include "analysis/index/part.hpp"
#include "analysis/totals/unsampled.hpp"
#include "base/unseen_share.hpp"
#include "event/process_names.hpp"
#include "query/stalls/rules.hpp"

namespace schedwhy {
namespace {

// This sorts indexes, because rows are costly to move and to compare.
void sort_by_demand(std::vector<SummaryRow>& rows) {
  std::vector<std::pair<Nanos, std::size_t>> order;
  order.reserve(rows.size());
  for (const SummaryRow& row : rows)
    order.emplace_back(-row.totals->in(State::running)-row.totals->in(State::queued), order.size());
  std::ranges::sort(order);
  // Each cycle of the permutation is followed in place, since a second list would double the memory.
  for (std::size_t start = 0; start < rows.size(); ++start) {
    std::size_t at = start;
    for (; order[at].second != start; at = std::exchange(order[at].second, at))
      std::swap(rows[at], rows[order[at].second]);
    order[at].second = at;
  }
}

// Snapshots lie just outside the trace, and a thread runs a little after its exit is reported.
KernelCounters kernel_growth_of_thread(const Summary& summary, const SummaryRow& row) {
  const Totals& totals = *row.totals;
  const std::optional<CounterLog::Span> span = summary.tally->kernel_counters().span_of(row.id);
  if (!span || summary.selection.window != summary.trace->range) return {};
  const Nanos covered = summary.trace->range.clip(span->first.time, span->last.time).length();
  // So the readings may leave out a twentieth of its life, and 10 ms more.
  constexpr Nanos kUncoveredShare = 20;
  constexpr Nanos kUncoveredTime = 10 * kMillisecond;
  if (totals.lifetime - covered > totals.lifetime / kUncoveredShare + kUncoveredTime) return {};
  return CounterLog::growth(span->first.counters, span->last.counters);
}

// Only checkpoints that contradict the events can break this, and checksums cannot show a forged one.
bool adds_up(const SummaryRow& row) {
  Nanos left = row.totals->lifetime;
  for (const Nanos time : row.totals->by_state) {
    if (time < 0 || time > left) return false;
    left -= time;
  }
  return left == 0;
}

}  // namespace

Summary::Summary(const TraceOutline& trace, Selection selection, std::unique_ptr<Tally> tally, Rows rows)
    : trace(&trace),
      selection(std::move(selection)),
      tally(std::move(tally)),
      idle(trace, this->tally->sleeps()) {
  add_threads();
  if (rows == Rows::all) add_processes();
  if (!trace.info.sees.lacks_cores) add_cores();
}

void Summary::add_threads() {
  threads.reserve(std::ranges::count(selection.threads, 1));
  for (ThreadId id = kFirstThread; id < trace->threads.size(); ++id) {
    const Totals* totals = tally->totals_of(id);
    if (totals == nullptr || totals->lifetime == 0) continue;
    const auto chosen = [this](const SmallSums::Item& core) {
      return selection.has_cpu(static_cast<CpuId>(core.key));
    };
    const bool may_be_anywhere = !trace->info.sees.switches && is_unsampled(trace->threads[id]);
    if (!selection.cpus.empty() && !may_be_anywhere &&
        std::ranges::none_of(totals->running_by_core.items(), chosen))
      continue;
    threads.push_back({&trace->threads[id], totals, id, {}, 1, idle.of(id).idle_in_window});
    overall.merge(*totals);
  }
  sort_by_demand(threads);
}

SummaryRow Summary::sum(std::vector<std::size_t> members, const ThreadInfo& info) {
  SummaryRow row = threads[members.front()];
  row.info = &info;
  row.threads = std::move(members);
  if (row.threads.size() == 1) return row;
  Totals& totals = *sums_.emplace_back(std::make_unique<Totals>());
  row.totals = &totals;
  row.idle = 0;
  for (const std::size_t member : row.threads) {
    totals.merge(*threads[member].totals);
    row.idle += threads[member].idle;
  }
  return row;
}

// It sorts, since maps would take far more memory for a million processes.
void Summary::add_processes() {
  // The last thread to hold the process's own tid names it, whether or not that thread is selected. If
  // the main thread had exited before the trace, the first of the others does.
  std::vector<std::pair<std::uint32_t, std::int32_t>> leaders;  // an id is negative for a main thread
  for (ThreadId id = kFirstThread; id < trace->threads.size(); ++id) {
    const ThreadInfo& thread = trace->threads[id];
    const auto number = static_cast<std::int32_t>(id);
    if (thread.tid != 0) leaders.emplace_back(thread.process, thread.tid == thread.pid ? -number : number);
  }
  std::ranges::sort(leaders);
  std::vector<std::pair<std::uint32_t, std::uint32_t>> members;  // the process, and the place in `threads`
  members.reserve(threads.size());
  for (const SummaryRow& row : threads) members.emplace_back(row.info->process, members.size());
  std::ranges::sort(members);
  for (auto member = members.begin(); member != members.end();) {
    const std::uint32_t process = member->first;
    std::vector<std::size_t> places;
    for (; member != members.end() && member->first == process; ++member) places.push_back(member->second);
    const auto leader =
        std::ranges::lower_bound(leaders, process, {}, [](const auto& one) { return one.first; });
    const ThreadInfo& info = leader != leaders.end() && leader->first == process
                                 ? trace->threads[static_cast<ThreadId>(std::abs(leader->second))]
                                 : *threads[places.front()].info;
    processes.push_back(sum(std::move(places), info));
  }
  sort_by_demand(processes);
}

std::vector<SummaryRow> Summary::programs() {
  std::map<std::pair<std::string, std::string>, std::vector<const SummaryRow*>> by_name;
  for (const SummaryRow& process : processes)
    by_name[{process_name(*process.info), container_or_unit(*process.info)}].push_back(&process);
  std::vector<SummaryRow> rows;
  for (const auto& [name, same] : by_name) {
    std::vector<std::size_t> members;
    for (const SummaryRow* process : same)
      members.insert(members.end(), process->threads.begin(), process->threads.end());
    rows.push_back(same.size() == 1 ? *same.front() : sum(std::move(members), *same.front()->info));
    rows.back().processes = same.size();
  }
  sort_by_demand(rows);
  return rows;
}

void Summary::add_cores() {
  for (const CpuId cpu : trace->cpus.list()) {
    Occupancy::Core time = tally->core(cpu);
    if (!selection.has_cpu(cpu)) continue;
    if (!trace->info.sees.switches) {
      for (const SmallSums::Item& sampled : overall.running_by_core.items()) {
        if (sampled.key == cpu) time.selected = sampled.sum;
      }
    }
    cores.push_back({cpu, time});
  }
}

std::optional<Nanos> Summary::recorder_running() const {
  std::optional<Nanos> running;
  if (!trace->info.sees.other_threads || !selection.cpus.empty()) return running;
  for (ThreadId id = kFirstThread; id < trace->threads.size(); ++id) {
    if (trace->threads[id].recorder) running = running.value_or(0) + tally->held_by(id);
  }
  return running;
}

std::unique_ptr<Tally> start_tally(const TraceOutline& trace, const Selection& selection) {
  return std::make_unique<Tally>(trace, selection, kShortestStall);
}

Result<Summary> summarize(const store::TraceFile& file, const Selection& selection, std::size_t workers,
                          Summary::Rows rows) {
  const TraceOutline& trace = file.outline();
  // Which waits are idle must not depend on the window, so the whole trace counts.
  Summary summary(trace, selection, TRY(take_tally(file, selection, kShortestStall, workers)), rows);
  if (trace.info.sees.switches && !std::ranges::all_of(summary.threads, adds_up))
    return Error{
        "The trace contradicts itself, so schedwhy did not write it as it is. Use the original file."};
  return summary;
}

KernelCounters kernel_growth(const Summary& summary, const SummaryRow& row) {
  if (row.threads.size() <= 1) return kernel_growth_of_thread(summary, row);
  KernelCounters sum;
  for (const std::size_t place : row.threads) {
    const std::optional<Nanos> queued = kernel_growth_of_thread(summary, summary.threads[place]).queued_ns;
    if (!queued) return {};
    sum.queued_ns = sum.queued_ns.value_or(0) + *queued;
  }
  return sum;
}

bool has_counter(const Summary& summary, const SummaryRow& row,
                 std::optional<std::int64_t> KernelCounters::* counter) {
  if (row.totals->mostly_hidden()) return false;
  if (summary.trace->info.sees.switches) return true;
  // Of the threads that no sample saw, only the running time is known.
  if (counter != &KernelCounters::running_ns &&
      too_much_unseen(unsampled_time(summary, row), row.totals->in(State::running)))
    return false;
  const auto has_it = [&](ThreadId id) {
    const std::optional<CounterLog::Span> span = summary.tally->kernel_counters().span_of(id);
    return span && (span->last.counters.*counter).has_value();
  };
  return has_it(row.id) || std::ranges::any_of(row.threads, [&](std::size_t place) {
           return has_it(summary.threads[place].id);
         });
}

Nanos unsampled_time(const Summary& summary, const SummaryRow& row) {
  if (summary.trace->info.sees.switches) return 0;
  if (row.threads.empty()) return is_unsampled(*row.info) ? row.totals->in(State::running) : 0;
  Nanos time = 0;
  for (const std::size_t place : row.threads) time += unsampled_time(summary, summary.threads[place]);
  return time;
}

bool has_running_time(const Summary& summary, const SummaryRow& row) {
  return has_counter(summary, row, &KernelCounters::running_ns);
}

std::optional<std::int64_t> migration_count(const Summary& summary, const SummaryRow& row) {
  if (!has_counter(summary, row, &KernelCounters::migrations) || summary.trace->info.sees.lacks_cores)
    return std::nullopt;
  return row.totals->migrations;
}

Nanos unknown_time(const Summary& summary, const SummaryRow& row) {
  const Sight& sees = summary.trace->info.sees;
  const Totals& totals = *row.totals;
  if (totals.mostly_hidden()) return totals.lifetime;
  if (!sees.switches && !has_counter(summary, row, &KernelCounters::queued_ns))
    return totals.lifetime - totals.in(State::running);
  // A trace may hold states that its source claims not to see. Their own figures are null, so they count
  // here.
  Nanos time = totals.in(State::unknown);
  if (sees.switches && !sees_queued_time(sees)) time += totals.in(State::queued);
  if (sees.switches && !sees_wait_states(sees))
    time += totals.in(State::sleeping) + totals.in(State::blocked) + totals.in(State::stopped);
  return time;
}

Nanos off_core_time(const Summary& summary, const SummaryRow& row) {
  // Without the kernel's running time, a sample cannot tell time off the cores from time on them.
  return has_running_time(summary, row) ? row.totals->in(Detail::off_core) : 0;
}

std::int64_t thread_count_of(const Summary& summary, const SummaryRow& process) {
  return std::ranges::count_if(process.threads, [&summary](std::size_t place) {
    return unsampled_time(summary, summary.threads[place]) == 0;
  });
}

bool has_time_by_core(const Summary& summary) {
  Nanos unsampled = 0;
  for (const SummaryRow& thread : summary.threads) unsampled += unsampled_time(summary, thread);
  return !too_much_unseen(unsampled, summary.overall.in(State::running));
}

}  // namespace schedwhy
