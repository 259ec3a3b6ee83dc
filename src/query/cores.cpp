#include "query/cores.hpp"

#include "base/unseen_share.hpp"

namespace schedwhy {

CoreUsage core_usage_of(const Summary& summary, const SummaryRow& row) {
  const Selection& selection = summary.selection;
  CoreUsage usage;
  usage.unsampled = unsampled_time(summary, row);

  Nanos running = 0;
  for (const SmallSums::Item& core : row.totals->running_by_core.items()) {
    const auto cpu = static_cast<CpuId>(core.key);
    if (!selection.has_cpu(cpu)) continue;
    usage.cores.push_back({cpu, core.sum});
    running += core.sum;
  }
  std::int64_t moves = 0;
  for (const SmallSums::Item& move : row.totals->moves.items()) {
    const auto [from, to] = Totals::cores_of_move(move.key);
    if (!selection.has_cpu(from) && !selection.has_cpu(to)) continue;
    usage.moves.push_back({from, to, move.sum});
    moves += move.sum;
  }

  const bool is_timed = has_running_time(summary, row);
  if (is_timed && selection.cpus.empty()) {
    usage.running = running + usage.unsampled;
  } else if (is_timed && !too_much_unseen(usage.unsampled, row.totals->in(State::running))) {
    // The unsampled time may have been on any core, so the sum for some cores holds only if that is small.
    usage.running = running;
  }
  usage.migrations =
      is_timed && summary.trace->info.sees.switches ? std::optional(moves) : migration_count(summary, row);
  return usage;
}

std::map<CpuId, UsageOfCore> usage_by_core(const CoreUsage& usage, const Selection& selection) {
  std::map<CpuId, UsageOfCore> by_core;
  for (const TimeOnCore& core : usage.cores) by_core[core.cpu].running = core.running;
  for (const CoreMoves& moves : usage.moves) {
    if (selection.has_cpu(moves.to)) by_core[moves.to].arrivals += moves.count;
  }
  return by_core;
}

}  // namespace schedwhy
