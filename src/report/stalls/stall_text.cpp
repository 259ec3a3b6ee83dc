#include "report/stalls/stall_text.hpp"

#include <fmt/format.h>

#include "event/names.hpp"
#include "render/figures.hpp"
#include "report/job_notes.hpp"
#include "report/mention.hpp"
#include "report/stalls/advice_text.hpp"
#include "report/stalls/cause_text.hpp"
#include "report/stalls/chief_text.hpp"
#include "report/stalls/condition_text.hpp"
#include "report/stalls/namesakes.hpp"
#include "report/stalls/place_text.hpp"

namespace schedwhy {
namespace {

using Role = StallLine::Role;

// The smaller causes are given a kind if they are a tenth of the stall.
constexpr Nanos kShareOfDescribedRest = 10;
// A comparison leaves out a state that took under a fiftieth of the job.
constexpr Nanos kShareOfComparedState = 50;
// A function is named if it took this share of the stall, or of the samples.
constexpr double kLeastCodeShare = 0.1;
constexpr std::size_t kMostCallers = 3;
// Wide enough for any duration.
constexpr std::size_t kDurationWidth = 9;

bool waits_at_lock(const Stall& stall) {
  const Place* own = stall.chief.place_of(stall.thread);
  return own != nullptr && is_lock(own->object.kind);
}

std::string compare(const Job& slow, const Job& typical) {
  std::vector<std::string> parts;
  for (const auto& [state, word] : {std::pair(State::running, "ran"),
                                    {State::queued, "was queued"},
                                    {State::sleeping, "slept"},
                                    {State::blocked, "was blocked"},
                                    {State::stopped, "was stopped"},
                                    {State::unknown, "was unseen"}}) {
    const Nanos own = slow.times.in(state);
    const Nanos usual = typical.times.in(state);
    if (state != State::running && kShareOfComparedState * std::max(own, usual) < slow.response()) continue;
    parts.push_back(fmt::format("{} {} (typical: {})", word,
                                own == 0 ? "not at all" : "for " + format_duration(own),
                                usual == 0 ? "none" : format_duration(usual)));
  }
  return fmt::format("A typical job takes {}. This one {}.", format_duration(typical.response()),
                     fmt::join(parts, ", "));
}

std::string with_callers(const CodePlace& place) {
  const std::span callers = std::span(place.callers).first(std::min(place.callers.size(), kMostCallers));
  return place.function + (callers.empty() ? "" : fmt::format(" (from {})", fmt::join(callers, ", from ")));
}

std::string smaller_causes_text(const Stall& stall) {
  const SmallerCauses& smaller = stall.smaller;
  const std::string text = format_quantity(static_cast<std::int64_t>(smaller.groups), "smaller cause");
  if (kShareOfDescribedRest * smaller.duration < stall.range.length()) return text + ".";
  return fmt::format("{}, with {} of the kind {}.", text, format_duration(smaller.chief_time),
                     name_of(smaller.chief_kind));
}

void add_cause_lines(const TraceOutline& trace, const Stall& stall, std::vector<StallLine>& lines) {
  for (const auto& [group, cause] : stall.summed) {
    lines.push_back({Role::cause, summed_cause_text(trace, stall, group, cause), group.duration, cause.kind});
    for (const Condition& condition : cause.conditions) {
      std::string text = condition_text(trace, stall, condition);
      if (std::ranges::count(lines, text, &StallLine::text) == 0)
        lines.push_back({Role::condition, std::move(text)});
    }
  }
  if (stall.smaller.duration > 0)
    lines.push_back({Role::cause, smaller_causes_text(stall), stall.smaller.duration});
}

// A sentence names two functions of each thread. This gives more of them, and where a long wait was ended.
void add_stack_lines(const TraceOutline& trace, const Stall& stall, std::vector<StallLine>& lines) {
  constexpr std::size_t kNamedInSentence = 2, kMostFrames = 8;
  const auto add = [&lines](std::string text) {
    if (std::ranges::count(lines, text, &StallLine::text) == 0)
      lines.push_back({Role::code, std::move(text)});
  };
  const std::vector<Place>& places = stall.chief.places;
  for (auto next = places.begin(); next != places.end();) {
    const Place& place = *next++;
    // As in the sentence, other waiters for the same lock are skipped.
    if (place.peer && is_lock(place.object.kind)) {
      const auto holder = std::ranges::find(next, places.end(), *place.peer, &Place::thread);
      if (holder != places.end()) next = holder;
    }
    const std::string name = distinct_name(trace, stall, place.thread);
    std::vector<const StackFrame*> frames;
    for (const StackFrame& frame : place.stack) {
      if (frame.own) frames.push_back(&frame);
    }
    std::vector<std::string> texts;
    for (const StackFrame* frame : std::span(frames).first(std::min(frames.size(), kMostFrames)))
      texts.push_back(frame_text(*frame));
    if (frames.size() > kNamedInSentence)
      add(fmt::format("{} was in {}{}", name, fmt::join(texts, " < "),
                      frames.size() > kMostFrames ? " < ..." : "."));
    const auto woke = std::ranges::find(place.woke_in, true, &StackFrame::own);
    if (woke != place.woke_in.end()) add(fmt::format("{} ended the wait from {}.", name, frame_text(*woke)));
  }
}

void add_code_lines(const Stall& stall, std::vector<StallLine>& lines) {
  const std::vector<CodePlace> none;
  for (const CodePlace& place : stall.code.waited_in.value_or(none)) {
    if (static_cast<double>(place.weight) < kLeastCodeShare * static_cast<double>(stall.range.length()))
      break;
    lines.push_back(
        {Role::code, fmt::format("It {} for {} in {}{}.", place.preempted ? "stood preempted" : "waited",
                                 format_duration(place.weight), with_callers(place),
                                 place.call.empty() ? "" : ", which called " + place.call)});
  }
  std::vector<std::string> parts;
  for (const CodePlace& place : stall.code.ran.value_or(none)) {
    if (place.share < kLeastCodeShare && !parts.empty()) break;
    parts.push_back(fmt::format("{:.0f}% in {}", 100 * place.share,
                                parts.empty() ? with_callers(place) : place.function));
  }
  if (parts.empty()) return;
  lines.push_back({Role::code, fmt::format("It ran {}, by {}.", fmt::join(parts, ", "),
                                           format_quantity(stall.code.samples, "sample"))});
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return std::array{"own_code", "scheduler", "waiting", "unknown",
                    "hardware"}[static_cast<std::size_t>(verdict)];
}

std::string headline(const TraceOutline& trace, const Stall& stall) {
  const std::string who = mention(trace.threads[stall.thread]);
  const std::string length = (stall.ended ? "" : "at least ") + format_duration(stall.range.length());
  const std::string at = moment_text(trace, stall.range.start);
  if (stall.idle) return fmt::format("{} at {}, for {}. By its habits, it was idle.", who, at, length);
  if (!stall.job) return fmt::format("{} at {}, for {}.", who, at, length);
  const Job& job = stall.job->slow.job;
  const std::string missed =
      job.missed() == true
          ? fmt::format(", and {} of {}", job.deadline_given ? "missed its deadline" : "overran its period",
                        format_duration(job.deadline))
          : "";
  const std::string& loop = stall.job->loop_name;
  const std::string number =
      fmt::format("{}{}", stall.job->slow.number, loop.empty() ? "" : " of \"" + loop + '"');
  if (stall.is_whole_job()) {
    const std::string late =
        job.release_delay > 0 ? " It was " + describe_late_release(trace, job) + "." : "";
    return fmt::format("{} at {}: job {} took {}{}.{}", who, at, number, length, missed, late);
  }
  return fmt::format("{} at {}, for {}. Its job {} took {}{}.", who, at, length, number,
                     format_duration(job.response()), missed);
}

std::string verdict_text(const TraceOutline& trace, const Stall& stall) {
  if (stall.causes.empty()) return "It took no time.";
  const Cause& chief = stall.chief;
  const Nanos amount = stall.verdict_time;
  const std::string name = distinct_name(trace, stall, stall.thread);
  const std::string time = format_duration(amount);
  // A group that is told by one holder or one waker is more than that one.
  const bool names_group =
      stall.chief_group.causes == 1 || (chief.via.empty() && chief.by && !waits_at_lock(stall));
  const bool is_all =
      names_group ? stall.chief_is_nearly_all(amount) : Stall::is_nearly_all(chief.duration, amount);
  const std::string how = (is_all ? "" : "most of all ") + chief_cause_text(trace, stall);
  const Place* own = chief.place_of(stall.thread);
  const std::string where = own != nullptr && own->runs ? on_object_in_code(*own) : "";
  const bool spins = chief.kind == CauseKind::spin || (own != nullptr && own->call == "sched_yield");
  switch (stall.verdict) {
    case Verdict::own_code:
      return fmt::format("It was its own code: {} ran for {}{}{}.", name, time, where.empty() ? "" : ",",
                         where);
    case Verdict::scheduler:
      return fmt::format("It was the scheduler: {} was kept from running for {}, {}.", name, time, how);
    case Verdict::hardware:
      return fmt::format("It was the hardware: {} was held back for about {}, {}.", name, time, how);
    case Verdict::waiting:
      return fmt::format("It was waiting: {} spent {} {}, {}.", name, time,
                         spins ? "spinning or yielding" : "asleep or blocked", how);
    default: return fmt::format("The trace cannot tell: {} of it is unknown.", time);
  }
}

std::string_view name_of(StallLine::Role role) {
  constexpr std::array kNames{"headline", "verdict", "cause", "condition", "code", "comparison", "advice"};
  return kNames[static_cast<std::size_t>(role)];
}

std::string StallLine::labelled() const {
  switch (role) {
    case Role::cause: return fmt::format("{:>{}}  {}", format_duration(duration), kDurationWidth, text);
    case Role::condition: return fmt::format("{:{}}  {}", "", kDurationWidth, text);
    case Role::advice: return "Try: " + text;
    default: return text;
  }
}

std::string StallLine::indented() const { return (role == Role::headline ? "" : "  ") + labelled(); }

std::size_t StallLine::hanging() const {
  return role == Role::cause || role == Role::condition ? kDurationWidth + 4 : 4;
}

std::vector<StallLine> stall_lines(const TraceOutline& trace, const Stall& stall) {
  std::vector<StallLine> lines{{Role::headline, headline(trace, stall)},
                               {Role::verdict, verdict_text(trace, stall)}};
  add_cause_lines(trace, stall, lines);
  add_stack_lines(trace, stall, lines);
  add_code_lines(stall, lines);
  if (stall.usual_job > 0 && !(stall.job && stall.job->typical))
    lines.push_back(
        {Role::comparison, fmt::format("A job usually takes {}.", format_duration(stall.usual_job))});
  if (stall.job && stall.job->typical)
    lines.push_back({Role::comparison, compare(stall.job->slow.job, *stall.job->typical)});
  for (std::string& advice : advice_texts(trace, stall)) lines.push_back({Role::advice, std::move(advice)});
  return lines;
}

void write_stall_text(Output& out, const Terminal& terminal, std::span<const StallLine> lines) {
  for (const StallLine& line : lines) {
    const Ink ink = line.role == Role::headline  ? Ink::bold
                    : line.role == Role::verdict ? Ink::yellow
                                                 : Ink::plain;
    write_paragraph(out, terminal, line.indented(), ink, line.hanging());
  }
}

}  // namespace schedwhy
