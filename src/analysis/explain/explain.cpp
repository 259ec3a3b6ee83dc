#include "analysis/explain/explain.hpp"

#include <fmt/format.h>

#include "analysis/culprits.hpp"
#include "analysis/explain/cause_text.hpp"
#include "analysis/explain/small_causes.hpp"
#include "analysis/explain/stall_analysis.hpp"
#include "analysis/thread_fields.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

using Sum = CauseTable::Sum;

void add_limit(const TraceInfo& info, const Sum& sum, StallAnalysis::Limit of_cgroup, Cause& cause) {
  const Priority priority = sum.evidence.spell.priority;
  if (!priority.is_real_time()) {
    cause.cgroup = sum.evidence.cgroup;
    cause.limit = of_cgroup.runtime;
    cause.limit_period = of_cgroup.period;
  } else if (priority.kernel_priority() >= 0) {
    cause.limit = info.real_time_runtime;
    cause.limit_period = info.real_time_period;
  }
}

Cause cause_of(const TraceOutline& trace, const StallAnalysis& analysis, std::size_t place) {
  const Sum& sum = analysis.causes().sums()[place];
  const CauseTable::Evidence& evidence = sum.evidence;
  Cause cause;
  cause.kind = sum.kind;
  cause.duration = sum.time;
  cause.via = analysis.causes().via(sum.link);
  cause.via_cut = analysis.causes().links()[sum.link].cut;
  cause.inferred = evidence.sampled;
  if (evidence.spell.state <= State::queued) cause.cpu = evidence.cpu;
  if (sum.kind != CauseKind::other_work) cause.priority = evidence.spell.priority;
  if (sum.kind == CauseKind::throttled) add_limit(trace.info, sum, analysis.limit(place), cause);
  if (!is_thread(sum.by)) return cause;
  cause.by = sum.by;
  cause.by_priority = evidence.by_priority;
  return cause;
}

// `places` has the place of each cause among the sums.
void add_conditions(const TraceOutline& trace, const StallAnalysis& analysis,
                    std::span<const std::size_t> places, Stall& stall) {
  std::map<std::size_t, std::vector<Condition>> by_link;
  for (const auto& [link, waits] : analysis.conditions()) by_link[link] = waits.conditions(trace);
  const std::vector<Sum>& sums = analysis.causes().sums();
  for (std::size_t i = 0; i < places.size(); ++i) {
    Cause& cause = stall.causes[i];
    const Sum& sum = sums[places[i]];
    if (cause.kind != CauseKind::core_taken) continue;
    if (auto inversion = find_inversion(trace, stall.thread, sum.evidence.stalled_priority, cause))
      cause.conditions.push_back(std::move(*inversion));
    if (const auto found = by_link.find(sum.link); found != by_link.end())
      cause.conditions.insert(cause.conditions.end(), found->second.begin(), found->second.end());
  }
}

Verdict verdict_of(const Sum& sum) {
  if (sum.kind == CauseKind::own_work) return Verdict::own_code;
  if (sum.link != 0 || sum.kind == CauseKind::other_work) return Verdict::waiting;
  if (sum.evidence.spell.state > State::queued && sum.evidence.spell.state != State::unknown)
    return Verdict::waiting;
  return sum.kind == CauseKind::unknown ? Verdict::unknown : Verdict::scheduler;
}

// Returns the place of the cause that decides it.
std::size_t judge(const std::vector<Sum>& sums, Stall& stall, Nanos& amount) {
  std::array<Nanos, 4> times{};
  const auto time = [&times](Verdict verdict) -> Nanos& { return times[static_cast<std::size_t>(verdict)]; };
  for (const Sum& sum : sums) time(verdict_of(sum)) += sum.time;
  const std::array<Nanos, 4> whole = times;
  const Job* typical = stall.job && stall.job->typical ? &*stall.job->typical : nullptr;
  const Job* slow = stall.job ? &stall.job->slow.job : nullptr;
  if (typical != nullptr && stall.range == TimeRange{slow->release, slow->end} &&
      10 * slow->response() > 11 * typical->response()) {
    time(Verdict::own_code) -= typical->times.in(State::running);
    time(Verdict::scheduler) -= typical->times.in(State::queued);
    time(Verdict::waiting) -= typical->times.in(State::sleeping) + typical->times.in(State::blocked);
    time(Verdict::unknown) -= typical->times.in(State::unknown);
  }
  stall.verdict = static_cast<Verdict>(std::ranges::max_element(times) - times.begin());
  if (whole[static_cast<std::size_t>(stall.verdict)] == 0) stall.verdict = verdict_of(sums.front());
  amount = whole[static_cast<std::size_t>(stall.verdict)];
  return std::ranges::find(sums, stall.verdict, verdict_of) - sums.begin();
}

std::string chiefly(const TraceOutline& trace, const Cause& cause) {
  const std::string by = cause.by ? mention(trace.threads[*cause.by]) : "something unseen";
  if (!cause.via.empty()) {
    const std::string first = mention(trace.threads[cause.via.front()]);
    return cause.kind == CauseKind::core_taken ? fmt::format("for {}, which {} held up", first, by)
                                               : "for " + first;
  }
  if (cause.via_cut && cause.kind != CauseKind::other_work) return "for other threads";
  switch (cause.kind) {
    case CauseKind::other_work: return "for " + by;
    case CauseKind::core_taken: return "by " + by;
    case CauseKind::throttled: return "by throttling";
    case CauseKind::interrupt: return cause.cpu ? "by interrupts" : "for an interrupt";
    case CauseKind::io: return "for I/O";
    case CauseKind::timer: return "for a timer";
    case CauseKind::network: return "for the network";
    case CauseKind::wakeup_delay: return "by a slow wake-up";
    case CauseKind::steal: return "by the hypervisor";
    default: return "for something that the trace does not show";
  }
}

std::string verdict_sentence(const TraceOutline& trace, const Stall& stall, const Cause& chief,
                             Nanos amount) {
  const std::string name = display_name(trace.threads[stall.thread]);
  const std::string time = format_duration(amount);
  const std::string how = (10 * chief.duration >= 9 * amount ? "" : "most of all ") + chiefly(trace, chief);
  switch (stall.verdict) {
    case Verdict::own_code: return fmt::format("It was its own code: {} ran for {}.", name, time);
    case Verdict::scheduler:
      return fmt::format("It was the scheduler: {} was kept from running for {}, {}.", name, time, how);
    case Verdict::waiting:
      return fmt::format("It was waiting: {} spent {} asleep or blocked, {}.", name, time, how);
    default: return fmt::format("The trace cannot tell: {} of it is unknown.", time);
  }
}

std::string headline(const TraceOutline& trace, const Stall& stall) {
  const std::string who = mention(trace.threads[stall.thread]);
  const std::string length = (stall.ended ? "" : "at least ") + format_duration(stall.range.length());
  const std::string at = format_seconds(stall.range.start - trace.range.start, 3);
  if (!stall.job) return fmt::format("{} at {} s, for {}.", who, at, length);
  const Job& job = stall.job->slow.job;
  const std::string missed =
      job.missed() == true ? fmt::format(", and missed its deadline of {}", format_duration(job.deadline))
                           : "";
  if (stall.range == TimeRange{job.release, job.end})
    return fmt::format("{} at {} s: job {} took {}{}.", who, at, stall.job->slow.number, length, missed);
  return fmt::format("{} at {} s, for {}. Its job {} took {}{}.", who, at, length, stall.job->slow.number,
                     format_duration(job.response()), missed);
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
    if (state != State::running && 50 * std::max(own, usual) < slow.response()) continue;
    parts.push_back(fmt::format("{} {} (typical: {})", word,
                                own == 0 ? "not at all" : "for " + format_duration(own),
                                usual == 0 ? "none" : format_duration(usual)));
  }
  return fmt::format("A typical job takes {}. This one {}.", format_duration(typical.response()),
                     fmt::join(parts, ", "));
}

}  // namespace

std::string_view name_of(CauseKind kind) {
  constexpr std::array kNames{"own_work", "other_work", "core_taken",   "throttled", "interrupt", "io",
                              "timer",    "network",    "wakeup_delay", "steal",     "unknown"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view name_of(ConditionKind kind) {
  return std::array{"idle_core", "affinity", "oversubscribed", "inversion"}[static_cast<std::size_t>(kind)];
}

std::string_view name_of(Verdict verdict) {
  return std::array{"own_code", "scheduler", "waiting", "unknown"}[static_cast<std::size_t>(verdict)];
}

Stall explain_stretch(const TraceOutline& trace, const History& history, ThreadId thread, TimeRange range,
                      std::optional<JobContext> job) {
  StallAnalysis analysis(thread, range);
  analysis.read(history, kAllKnown);
  return describe_stall(trace, analysis, job);
}

Stall describe_stall(const TraceOutline& trace, const StallAnalysis& analysis,
                     std::optional<JobContext> job) {
  const ThreadId thread = analysis.thread();
  const TimeRange range = analysis.range();
  Stall stall;
  stall.thread = thread;
  stall.range = range;
  stall.job = job;
  stall.ended = analysis.ended();
  stall.headline = headline(trace, stall);
  if (job && job->typical) stall.comparison = compare(job->slow.job, *job->typical);

  const std::vector<Sum>& sums = analysis.causes().sums();
  if (sums.empty()) {
    stall.verdict_text = "It took no time.";
    return stall;
  }
  Nanos amount = 0;
  const std::size_t chief = judge(sums, stall, amount);
  std::vector<std::size_t> places;
  SmallCauses small;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const bool is_wakers = sums[i].link != 0 || sums[i].kind == CauseKind::other_work;
    if (is_wakers && i >= kMostSingleCauses && i != chief) {
      small.add(sums[i].kind, sums[i].time, sums[i].evidence.sampled);
    } else {
      places.push_back(i);
      stall.causes.push_back(cause_of(trace, analysis, i));
    }
  }
  add_conditions(trace, analysis, places, stall);
  for (std::size_t i = 0; i < places.size(); ++i)
    stall.causes[i].text = describe_cause(trace, thread, stall.causes[i], sums[places[i]]);

  const Cause& chief_cause = stall.causes[std::ranges::find(places, chief) - places.begin()];
  stall.verdict_text = verdict_sentence(trace, stall, chief_cause, amount);
  if (std::string advice = advise_on(trace, thread, chief_cause, sums[chief]); !advice.empty())
    stall.advice.push_back(std::move(advice));
  for (std::size_t i = 0; i < places.size() && 4 * sums[i].time >= range.length(); ++i) {
    if (sums[i].kind == sums[chief].kind || sums[i].kind == CauseKind::own_work) continue;
    if (std::string advice = advise_on(trace, thread, stall.causes[i], sums[i]);
        !advice.empty() && std::ranges::count(stall.advice, advice) == 0)
      stall.advice.push_back(std::move(advice));
  }
  small.add_to(stall, trace, true);
  return stall;
}

std::vector<std::string> stall_lines(const Stall& stall) {
  constexpr std::size_t kMostCauses = 5;
  std::vector<std::string> lines{stall.headline, "  " + stall.verdict_text};
  std::vector<std::string_view> said;
  Nanos rest = stall.range.length();
  std::size_t shown = 0;
  for (const Cause& cause : stall.causes) {
    if (shown == kMostCauses || (shown > 0 && 100 * cause.duration < stall.range.length())) break;
    ++shown;
    rest -= cause.duration;
    lines.push_back(fmt::format("  {:>9}  {}", format_duration(cause.duration), cause.text));
    for (const Condition& condition : cause.conditions) {
      if (std::ranges::find(said, condition.text) != said.end()) continue;
      said.push_back(condition.text);
      lines.push_back(fmt::format("  {:9}  {}", "", condition.text));
    }
  }
  if (rest > 0) {
    lines.push_back(fmt::format(
        "  {:>9}  {}.", format_duration(rest),
        format_quantity(static_cast<std::int64_t>(stall.causes.size() - shown), "smaller cause")));
  }
  for (const std::string& sentence : stall.code_text) lines.push_back("  " + sentence);
  if (!stall.comparison.empty()) lines.push_back("  " + stall.comparison);
  for (const std::string& advice : stall.advice) lines.push_back("  Try: " + advice);
  return lines;
}

}  // namespace schedwhy
