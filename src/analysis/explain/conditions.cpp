#include "analysis/explain/conditions.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <cmath>

#include "analysis/culprits.hpp"
#include "analysis/thread_fields.hpp"
#include "event/names.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

class Waits {
 public:
  explicit Waits(std::span<const TimeRange> waits) : waits_(waits), before_{0} {
    for (const TimeRange& wait : waits_) before_.push_back(before_.back() + wait.length());
  }

  TimeRange hull() const { return {waits_.front().start, waits_.back().end}; }
  Nanos total() const { return before_.back(); }
  Nanos within(TimeRange range) const { return until(range.end) - until(range.start); }

 private:
  Nanos until(Nanos time) const {
    const auto open =
        std::ranges::partition_point(waits_, [time](const TimeRange& wait) { return wait.end <= time; });
    return before_[open - waits_.begin()] + (open == waits_.end() ? 0 : open->clamp(time) - open->start);
  }

  std::span<const TimeRange> waits_;
  std::vector<Nanos> before_;
};

// Lower is more urgent.
int rank(Priority priority) { return priority.policy == SCHED_IDLE ? 141 : priority.level; }

}  // namespace

WaitConditions::WaitConditions(const TraceOutline& trace, ThreadId waiter, Settings settings)
    : waiter_(waiter), settings_(std::move(settings)) {
  // The cpuset is read a moment after the affinity is seen, and sampling finds a new affinity late too.
  const ThreadInfo& last = trace.threads[waiter];
  if (settings_.affinity.empty()) settings_.affinity = last.affinity;
  if (settings_.cpuset.empty() && settings_.affinity == last.affinity) settings_.cpuset = last.cpuset;
  for (const CpuId cpu : trace.cpus.list()) {
    if (allows(cpu)) cores_.add(cpu);
  }
}

void WaitConditions::add(const History& history, std::span<const TimeRange> waits) {
  if (waits.empty()) return;
  const TraceOutline& trace = history.trace();
  const Waits during(waits);
  waited_ += during.total();
  for (const CpuId cpu : trace.cpus.list()) {
    Nanos& idle = idle_[cpu];
    for (const Turn& turn : history.turns(cpu, during.hull()))
      idle += turn.holder == kIdle ? during.within(turn.range) : 0;
  }
  for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id) {
    Nanos time = 0;
    for (const Spell& spell : history.spells(id, during.hull())) {
      if (spell.state <= State::queued && spell.detail != Detail::throttled && cores_.contains(spell.cpu))
        time += during.within(spell.range);
    }
    if (time > 0) runnable_[id] += time;
  }
}

std::vector<Condition> WaitConditions::conditions(const TraceOutline& trace) const {
  std::vector<Condition> conditions;
  add_idle_core(trace, conditions);
  add_crowding(trace, conditions);
  return conditions;
}

std::size_t WaitConditions::memory() const {
  constexpr std::size_t kMapEntry = 64;
  return (idle_.size() + runnable_.size()) * kMapEntry;
}

void WaitConditions::add_idle_core(const TraceOutline& trace, std::vector<Condition>& conditions) const {
  // A core that the thread could have used says more than one that it could not.
  std::optional<std::tuple<bool, Nanos, CpuId>> best;
  for (const auto& [cpu, idle] : idle_) {
    if (5 * idle < waited_) continue;
    if (!best || std::pair(allows(cpu), idle) > std::pair(std::get<0>(*best), std::get<1>(*best)))
      best = {allows(cpu), idle, cpu};
  }
  if (!best) return;
  const auto [usable, idle, cpu] = *best;
  const std::string name = display_name(trace.threads[waiter_]);
  const char* how = trace.info.sees.settings ? "" : ", as sampled";
  std::string text = fmt::format("Core {} was idle for {}", cpu, format_duration(idle));
  if (usable && !settings_.affinity.empty())
    text += fmt::format(", and {}'s affinity ({}{}) allowed it", name, settings_.affinity.to_string(), how);
  conditions.push_back({ConditionKind::idle_core, text + ".", cpu});
  if (usable) return;
  const bool by_cpuset = !settings_.cpuset.empty() && !settings_.cpuset.contains(cpu);
  conditions.push_back(
      {ConditionKind::affinity,
       fmt::format("{}'s {} ({}{}) ruled out core {}.", name, by_cpuset ? "cpuset" : "affinity",
                   (by_cpuset ? settings_.cpuset : settings_.affinity).to_string(), how, cpu),
       cpu});
}

void WaitConditions::add_crowding(const TraceOutline& trace, std::vector<Condition>& conditions) const {
  std::map<std::string, double> by_name;
  double runnable = 0;
  for (const auto& [id, time] : runnable_) {
    const double share = static_cast<double>(time) / static_cast<double>(waited_);
    by_name[display_name(trace.threads[id])] += share;
    runnable += share;
  }
  // A thread that is tied to a core has one rival there whenever it waits at all.
  const bool confined = cores_.size() < trace.cpus.size();
  if (cores_.empty() || runnable < static_cast<double>(cores_.size()) + (confined ? 1.5 : 0.5)) return;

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
                   format_quantity(static_cast<std::int64_t>(cores_.size()), "core"),
                   confined ? " that it may use" : "", fmt::join(whose, ", "),
                   whose.size() < names.size() ? " and others" : "")});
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
