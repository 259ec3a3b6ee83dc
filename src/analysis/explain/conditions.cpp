#include "analysis/explain/conditions.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <cmath>
#include <map>

#include "analysis/culprits.hpp"
#include "analysis/thread_fields.hpp"
#include "event/names.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

class Waits {
 public:
  explicit Waits(std::span<const History::Queue> waits) : before_{0} {
    // One wait comes in as many pieces as the core had holders.
    for (const History::Queue& wait : waits) {
      if (!waits_.empty() && waits_.back().range.end == wait.range.start) {
        waits_.back().range.end = wait.range.end;
      } else {
        waits_.push_back(wait);
      }
    }
    for (const History::Queue& wait : waits_) before_.push_back(before_.back() + wait.range.length());
  }

  TimeRange hull() const { return {waits_.front().range.start, waits_.back().range.end}; }
  Nanos total() const { return before_.back(); }
  Nanos within(TimeRange range) const { return until(range.end) - until(range.start); }

 private:
  Nanos until(Nanos time) const {
    const auto open =
        std::ranges::partition_point(waits_, [time](const auto& wait) { return wait.range.end <= time; });
    return before_[open - waits_.begin()] +
           (open == waits_.end() ? 0 : open->range.clamp(time) - open->range.start);
  }

  std::vector<History::Queue> waits_;
  std::vector<Nanos> before_;
};

// The cpuset is read a moment after the affinity is seen, and sampling finds a new affinity late too.
Settings settings_during(const History& history, ThreadId id, TimeRange range) {
  Settings settings = history.settings(id, range.end);
  const ThreadInfo& last = history.trace().threads[id];
  if (settings.affinity.empty()) settings.affinity = last.affinity;
  if (settings.cpuset.empty() && settings.affinity == last.affinity) settings.cpuset = last.cpuset;
  return settings;
}

void add_idle_core(const History& history, ThreadId waiter, const Settings& settings, const Waits& waits,
                   std::vector<Condition>& conditions) {
  const TraceOutline& trace = history.trace();
  const auto allowed = [&](CpuId cpu) {
    return settings.affinity.empty() || settings.affinity.contains(cpu);
  };
  // A core that the thread could have used says more than one that it could not.
  std::optional<std::tuple<bool, Nanos, CpuId>> best;
  for (const CpuId cpu : trace.cpus.list()) {
    Nanos idle = 0;
    for (const Turn& turn : history.turns(cpu, waits.hull()))
      idle += turn.holder == kIdle ? waits.within(turn.range) : 0;
    if (5 * idle < waits.total()) continue;
    if (!best || std::pair(allowed(cpu), idle) > std::pair(std::get<0>(*best), std::get<1>(*best)))
      best = {allowed(cpu), idle, cpu};
  }
  if (!best) return;
  const auto [usable, idle, cpu] = *best;
  const std::string name = display_name(trace.threads[waiter]);
  const char* how = trace.info.sees.settings ? "" : ", as sampled";
  std::string text = fmt::format("Core {} was idle for {}", cpu, format_duration(idle));
  if (usable && !settings.affinity.empty())
    text += fmt::format(", and {}'s affinity ({}{}) allowed it", name, settings.affinity.to_string(), how);
  conditions.push_back({ConditionKind::idle_core, text + ".", cpu});
  if (usable) return;
  const bool by_cpuset = !settings.cpuset.empty() && !settings.cpuset.contains(cpu);
  conditions.push_back(
      {ConditionKind::affinity,
       fmt::format("{}'s {} ({}{}) ruled out core {}.", name, by_cpuset ? "cpuset" : "affinity",
                   (by_cpuset ? settings.cpuset : settings.affinity).to_string(), how, cpu),
       cpu});
}

void add_crowding(const History& history, const Settings& settings, const Waits& waits,
                  std::vector<Condition>& conditions) {
  const TraceOutline& trace = history.trace();
  CpuSet cores;
  for (const CpuId cpu : trace.cpus.list()) {
    if (settings.affinity.empty() || settings.affinity.contains(cpu)) cores.add(cpu);
  }
  std::map<std::string, double> by_name;
  double runnable = 0;
  for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id) {
    Nanos time = 0;
    for (const Spell& spell : history.spells(id, waits.hull())) {
      if (spell.state <= State::queued && spell.detail != Detail::throttled && cores.contains(spell.cpu))
        time += waits.within(spell.range);
    }
    if (time == 0) continue;
    const double share = static_cast<double>(time) / static_cast<double>(waits.total());
    by_name[display_name(trace.threads[id])] += share;
    runnable += share;
  }
  // A thread that is tied to a core has one rival there whenever it waits at all.
  const bool confined = cores.size() < trace.cpus.size();
  if (cores.empty() || runnable < static_cast<double>(cores.size()) + (confined ? 1.5 : 0.5)) return;

  std::vector<std::pair<std::string, double>> names(by_name.begin(), by_name.end());
  std::ranges::stable_sort(names, std::greater(), [](const auto& name) { return name.second; });
  std::vector<std::string> whose;
  for (const auto& [name, count] : names) {
    if (whose.size() == 4 || (count < 0.5 && !whose.empty())) break;
    whose.push_back(count < 1.5 ? name : fmt::format("{} of {}", std::lround(count), name));
  }
  conditions.push_back(
      {ConditionKind::oversubscribed,
       fmt::format("On average {} threads were runnable on {}{}: {}{}.", std::lround(runnable),
                   format_quantity(static_cast<std::int64_t>(cores.size()), "core"),
                   confined ? " that it may use" : "", fmt::join(whose, ", "),
                   whose.size() < names.size() ? " and others" : "")});
}

// Lower is more urgent.
int rank(Priority priority) { return priority.policy == SCHED_IDLE ? 141 : priority.level; }

}  // namespace

std::vector<Condition> conditions_of_waits(const History& history, ThreadId waiter,
                                           std::span<const History::Queue> waits) {
  std::vector<Condition> conditions;
  if (waits.empty()) return conditions;
  const Waits during(waits);
  const Settings settings = settings_during(history, waiter, during.hull());
  add_idle_core(history, waiter, settings, during, conditions);
  add_crowding(history, settings, during, conditions);
  return conditions;
}

std::optional<Condition> find_inversion(const TraceOutline& trace, ThreadId stalled,
                                        Priority stalled_priority, const Cause& cause) {
  if (cause.kind != CauseKind::core_taken || !cause.by || cause.via.empty() || cause.via_cut ||
      trace.threads[stalled].kernel)
    return std::nullopt;
  for (const Priority priority : {stalled_priority, cause.priority, cause.by_priority}) {
    if (priority.level == Priority::kUnknown) return std::nullopt;
  }
  if (rank(stalled_priority) >= rank(cause.priority) || rank(stalled_priority) > rank(cause.by_priority))
    return std::nullopt;
  return Condition{ConditionKind::inversion,
                   fmt::format("Priority inversion: {} waited for {}, which {} kept off its core.",
                               mention(trace.threads[stalled], describe_with_policy(stalled_priority)),
                               mention(trace.threads[cause.via.back()], describe_with_policy(cause.priority)),
                               mention(trace.threads[*cause.by], describe_with_policy(cause.by_priority)))};
}

}  // namespace schedwhy
