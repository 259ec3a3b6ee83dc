#include "report/findings/bottleneck.hpp"

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "event/names.hpp"
#include "report/findings/named_code.hpp"
#include "report/mention.hpp"
#include "report/title_columns.hpp"

namespace schedwhy {
namespace {

using PathStep = Bottleneck::Step;

// After the slow step, the text names this many, if each has a fiftieth of the wall time.
constexpr std::size_t kMostOtherSteps = 3;
constexpr Nanos kShareOfNamedStep = 50;

std::string mention_step(const TraceOutline& trace, const PathStep& step) {
  if (!step.thread) return "other programs";
  const ThreadInfo& thread = trace.threads[*step.thread];
  if (step.threads == 1) return mention(thread);
  return fmt::format("{} ({} {})", display_name(thread),
                     format_count(static_cast<std::int64_t>(step.threads)),
                     step.are_processes ? "processes" : "threads");
}

const char* verb_of_step(StepKind kind) {
  constexpr std::array<const char*, kStepKinds> kVerbs{"ran",    "waited for a core", "was blocked", "slept",
                                                       "waited", "went unseen"};
  return kVerbs[static_cast<std::size_t>(kind)];
}

std::string where_step_was(const PathStep& step) {
  const std::string where = step.kind == StepKind::timer ? " until a timer" + in_named_code(step.place)
                                                         : on_object_in_named_code(step.place);
  return where.empty() ? "" : "," + where;
}

std::string describe_other_steps(const TraceOutline& trace, const Bottleneck::OfCommand& command) {
  std::string text;
  for (const PathStep& step :
       std::span(command.steps).subspan(1, std::min(kMostOtherSteps, command.steps.size() - 1))) {
    if (step.duration < command.wall / kShareOfNamedStep) break;
    text += fmt::format("{} {} {} for {}", text.empty() ? " Next on the path," : ";",
                        mention_step(trace, step), verb_of_step(step.kind), format_duration(step.duration));
  }
  return text.empty() ? "" : text + ".";
}

std::string describe_command(const TraceOutline& trace, const Bottleneck& found,
                             const Bottleneck::OfCommand& command) {
  const PathStep& slow = found.slow;
  return fmt::format(
      "The command took {}. On its critical path, {} {} for {} ({}){}.{} Shortening that would save {} at "
      "most.{}",
      format_duration(command.wall), mention_step(trace, slow), verb_of_step(slow.kind),
      format_duration(slow.duration), percent_of(slow.duration, command.wall), where_step_was(slow),
      found.severity == Severity::problem ? " Little else ran meanwhile, and cores were idle." : "",
      format_duration(command.most_gain), describe_other_steps(trace, command));
}

std::string describe_stage(const TraceOutline& trace, const Bottleneck& found) {
  const PathStep& slow = found.slow;
  const Victim& worst = found.victims.front();
  const std::string others =
      found.waiters == 1   ? ""
      : found.waiters == 2 ? fmt::format(", and {} for {}", mention(trace.threads[found.victims[1].thread]),
                                         format_duration(found.victims[1].duration))
                           : fmt::format(", and so did {} more threads",
                                         format_count(static_cast<std::int64_t>(found.waiters - 1)));
  return fmt::format(
      "{} {}: it {} for {} of its time{}. {} waited behind it for {} ({} of its time){}, while cores were "
      "idle.",
      mention_step(trace, slow),
      found.severity == Severity::problem ? "is the slowest stage" : "may set the pace",
      verb_of_step(slow.kind), percent_of(slow.duration, found.lifetime), where_step_was(slow),
      mention(trace.threads[worst.thread]), format_duration(worst.duration),
      percent_of(worst.duration, found.lifetime_of_worst), others);
}

}  // namespace

FindingWording wording_of(const TraceOutline& trace, const Bottleneck& found) {
  if (found.command) return {"Critical path", describe_command(trace, found, *found.command)};
  return {"Bottleneck", describe_stage(trace, found)};
}

std::string_view name_of(StepKind kind) {
  constexpr std::array<const char*, kStepKinds> kNames{"running", "queued",  "io",
                                                       "timer",   "waiting", "unknown"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string describe_step(const TraceOutline& trace, const Bottleneck::Step& step) {
  return fmt::format("{} {}{}", mention_step(trace, step), verb_of_step(step.kind), where_step_was(step));
}

void write_steps_json(JsonWriter& json, const TraceOutline& trace, const Bottleneck& found) {
  if (!found.command) {
    json.field("most_gain_ns", NotApplicable{});
    return json.field("steps", NotApplicable{});
  }
  const Columns<PathStep> columns =
      titled_identity_columns<PathStep>(
          [&trace](const PathStep& step) { return step.thread ? &trace.threads[*step.thread] : nullptr; }) +
      Columns<PathStep>{{{"threads"},
                         [](const PathStep& step) {
                           return step.thread ? Value(Count{static_cast<std::int64_t>(step.threads)})
                                              : Unseen{};
                         }},
                        {{"kind"}, [](const PathStep& step) { return std::string(name_of(step.kind)); }},
                        {{"duration_ns"}, [](const PathStep& step) { return Duration{step.duration}; }}};
  json.field("most_gain_ns", Duration{found.command->most_gain});
  write_table(columns, found.command->steps, JsonArray(json, "steps"));
}

}  // namespace schedwhy
