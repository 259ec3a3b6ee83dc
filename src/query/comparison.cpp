#include "query/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "report/summary_columns.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

std::map<std::string, RunFigures> figures_by_name(const Summary& summary, const Sight& other) {
  struct Group {
    Totals totals;
    std::int64_t threads = 0;
    bool timed = true;
    bool moves_counted = true;
  };
  std::map<std::string, Group> groups;
  for (const SummaryRow& row : summary.threads) {
    Group& group = groups[display_name(*row.info)];
    group.totals.merge(*row.totals);
    ++group.threads;
    group.timed &= has_running_time(summary, row);
    group.moves_counted &= std::holds_alternative<Count>(migrations_of(summary, row));
  }
  const Sight& sees = summary.trace->info.sees;
  const bool same_waits = sees.switches == other.switches && sees.wakeups == other.wakeups;
  const auto length = static_cast<double>(std::max<Nanos>(summary.selection.window.length(), 1));
  const auto rate = [length](bool seen, std::int64_t amount, double unit) {
    return seen ? std::optional(static_cast<double>(amount) * unit / length) : std::nullopt;
  };
  std::map<std::string, RunFigures> figures;
  for (const auto& [name, group] : groups) {
    const Totals& totals = group.totals;
    const bool single_waits = same_waits && sees.switches && group.timed;
    figures[name] = {group.threads,
                     rate(group.timed, totals.in(State::running), 1),
                     rate(group.timed && same_waits, totals.in(State::queued), 1),
                     rate(sees.wakeups, totals.in(State::sleeping), 1),
                     rate(sees.wakeups, totals.in(State::blocked), 1),
                     rate(group.timed, totals.voluntary, kSecond),
                     rate(group.timed, totals.involuntary, kSecond),
                     rate(group.moves_counted, totals.migrations, kSecond),
                     single_waits ? totals.waits.percentile(99) : std::nullopt,
                     single_waits ? std::optional(totals.waits.max()) : std::nullopt};
  }
  return figures;
}

double size_of(const Change& change) {
  double size = 0;
  for (const auto figure : {&RunFigures::running, &RunFigures::queued, &RunFigures::blocked}) {
    const std::optional<double> a = change.a ? *change.a.*figure : 0.0;
    const std::optional<double> b = change.b ? *change.b.*figure : 0.0;
    if (a && b) size += std::abs(*b - *a);
  }
  return size;
}

}  // namespace

std::vector<Change> compare_runs(const Summary& a, const Summary& b) {
  std::map<std::string, Change> by_name;
  for (const auto& [name, figures] : figures_by_name(a, b.trace->info.sees)) by_name[name].a = figures;
  for (const auto& [name, figures] : figures_by_name(b, a.trace->info.sees)) by_name[name].b = figures;
  std::vector<Change> changes;
  for (auto& [name, change] : by_name) {
    change.name = name;
    change.size = size_of(change);
    changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(), &Change::size);
  return changes;
}

Columns<RunFigures> figure_columns() {
  const auto rate = [](std::string_view key, std::optional<double> RunFigures::*figure) {
    return Column<RunFigures>{{key},
                              [figure](const RunFigures& run) { return or_unseen<Ratio>(run.*figure); }};
  };
  return {
      {{"thread_count"}, [](const RunFigures& run) { return Count{run.threads}; }},
      rate("running", &RunFigures::running),
      rate("queued", &RunFigures::queued),
      rate("sleeping", &RunFigures::sleeping),
      rate("blocked", &RunFigures::blocked),
      rate("voluntary_per_second", &RunFigures::voluntary),
      rate("involuntary_per_second", &RunFigures::involuntary),
      rate("migrations_per_second", &RunFigures::migrations),
      {{"queued_p99_ns"}, [](const RunFigures& run) { return or_unseen<Duration>(run.queued_p99); }},
      {{"queued_max_ns"}, [](const RunFigures& run) { return or_unseen<Duration>(run.queued_max); }},
  };
}

}  // namespace schedwhy
