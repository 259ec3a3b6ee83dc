#include "report/stalls/condition_text.hpp"

#include <fmt/format.h>

#include <cmath>

#include "event/names.hpp"
#include "render/figures.hpp"
#include "report/mention.hpp"
#include "report/stalls/namesakes.hpp"
#include "report/stalls/speed_text.hpp"

namespace schedwhy {
namespace {

std::string cores_as_seen(const TraceOutline& trace, const CpuSet& cores) {
  return cores.to_string() + (trace.info.sees.settings ? "" : ", as sampled");
}

std::string sentence_for(const TraceOutline& trace, const Stall& stall, const IdleCore& core) {
  const std::string text = fmt::format("Core {} was idle for {}", core.cpu, format_duration(core.idle));
  if (core.allowed_by.empty()) return text + ".";
  return fmt::format("{}, and {}'s affinity ({}) allowed it.", text, distinct_name(trace, stall, core.waiter),
                     cores_as_seen(trace, core.allowed_by));
}

std::string sentence_for(const TraceOutline& trace, const Stall& stall, const RuledOutCore& core) {
  return fmt::format("{}'s {} ({}) ruled out core {}.", distinct_name(trace, stall, core.waiter),
                     core.by_cpuset ? "cpuset" : "affinity", cores_as_seen(trace, core.allowed), core.cpu);
}

std::string sentence_for(const TraceOutline& /*trace*/, const Stall& /*stall*/,
                         const Oversubscription& crowding) {
  std::vector<std::string> whose;
  for (const auto& [name, count] : crowding.names)
    whose.push_back(std::lround(count) <= 1 ? name : fmt::format("{} of {}", std::lround(count), name));
  return fmt::format("On average {} threads were runnable on {}{}: {}{}.", std::lround(crowding.runnable),
                     format_quantity(static_cast<std::int64_t>(crowding.cores), "core"),
                     crowding.confined ? " that it may use" : "", fmt::join(whose, ", "),
                     crowding.more_names ? " and others" : "");
}

std::string sentence_for(const TraceOutline& trace, const Stall& /*stall*/,
                         const PriorityInversion& inversion) {
  const auto who = [&trace](const PriorityInversion::Party& party) {
    return mention(trace.threads[party.thread], describe_with_policy(party.priority));
  };
  return fmt::format("Priority inversion: {} waited for {}, which {} kept off its core.",
                     who(inversion.stalled), who(inversion.awaited), who(inversion.rival));
}

std::string sentence_for(const TraceOutline& /*trace*/, const Stall& /*stall*/, const SlowCore& core) {
  return hardware_text(core);
}

std::string sentence_for(const TraceOutline& /*trace*/, const Stall& /*stall*/, const DeepIdle& idle) {
  return hardware_text(idle);
}

}  // namespace

std::string_view name_of(const Condition& condition) {
  if (const auto* core = std::get_if<SlowCore>(&condition); core != nullptr && core->is_little)
    return "little_core";
  return std::array{
      "idle_core", "affinity", "oversubscribed", "inversion", "slow_clock", "deep_idle"}[condition.index()];
}

std::optional<CpuId> core_of(const Condition& condition) {
  if (const auto* core = std::get_if<IdleCore>(&condition)) return core->cpu;
  if (const auto* core = std::get_if<RuledOutCore>(&condition)) return core->cpu;
  if (const auto* core = std::get_if<SlowCore>(&condition)) return core->run.cpu;
  if (const auto* idle = std::get_if<DeepIdle>(&condition)) return idle->cpu;
  return std::nullopt;
}

std::string condition_text(const TraceOutline& trace, const Stall& stall, const Condition& condition) {
  return std::visit([&](const auto& facts) { return sentence_for(trace, stall, facts); }, condition);
}

}  // namespace schedwhy
