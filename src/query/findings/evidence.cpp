#include "query/findings/evidence.hpp"

#include "analysis/index/stored_result.hpp"
#include "replay/replay.hpp"

namespace schedwhy {

std::span<const WaitGraph::Waits> FindingEvidence::Graph::of(ThreadId waiter) const {
  const auto waiter_of = [](const WaitGraph::Waits& one) { return one.first.waiter; };
  return {std::ranges::lower_bound(waits, waiter, {}, waiter_of),
          std::ranges::upper_bound(waits, waiter, {}, waiter_of)};
}

const ThreadGroups& FindingEvidence::groups() { return groups_ ? *groups_ : groups_.emplace(summary); }

Result<const FindingEvidence::Graph*> FindingEvidence::graph() {
  if (graph_) return &std::as_const(*graph_);
  const ChunkSpan span = chunks_from(file, summary.selection.window.start);
  const std::size_t workers = workers_ == 0 ? worthwhile_workers(file, span) : workers_;
  WaitGraph sums = TRY(stored_observer(
      file, "wait graph", [this] { return WaitGraph(summary.selection, groups().of); },
      [&](WaitGraph& graph) { return replay_in_parallel(file, span, workers, graph); }, summary.selection));
  std::vector<WaitGraph::Waits> waits = sums.sorted();
  return &std::as_const(graph_.emplace(Graph{std::move(sums), std::move(waits)}));
}

bool FindingEvidence::shows_waits() const {
  const Sight& sees = summary.trace->info.sees;
  return sees.switches && sees_wait_states(sees) && summary.selection.cpus.empty();
}

Nanos FindingEvidence::idle_core_time() const {
  Nanos idle = 0;
  for (const CpuId cpu : summary.trace->cpus.list()) idle += summary.tally->core(cpu).idle;
  return idle;
}

Nanos FindingEvidence::working_time(ThreadId id) const {
  return summary.tally->totals_of(id)->lifetime - summary.idle.of(id).idle_in_window;
}

}  // namespace schedwhy
