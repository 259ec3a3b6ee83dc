#include "query/findings.hpp"

#include "event/process_names.hpp"
#include "query/findings/evidence.hpp"
#include "query/findings/same_cost.hpp"
#include "query/stalls/search.hpp"
#include "query/stalls/search_hints.hpp"

namespace schedwhy {
namespace {

// A kind has one finding at most from the summary, or any number from the evidence.
template <class Kind>
Result<> find_kind(FindingEvidence& evidence, std::vector<Finding>& findings) {
  if constexpr (requires { Kind::find(evidence); }) {
    const std::vector<Kind> all = TRY(Kind::find(evidence));
    for (const Kind& found : all) findings.push_back(Finding::of(found));
  } else if (const std::optional<Kind> found = Kind::find(evidence.summary)) {
    findings.push_back(Finding::of(*found));
  }
  return Ok{};
}

template <class... Kinds>
Result<> find_each(FindingEvidence& evidence, std::vector<Finding>& findings,
                   const std::variant<WorstStall, Kinds...>* /*kinds*/) {
  for (const auto find : {&find_kind<Kinds>...}) TRY(find(evidence, findings));
  return Ok{};
}

// More findings about stalls than this are not read.
constexpr std::size_t kMostStallProblems = 5;
constexpr std::size_t kMostStallFindingsWithNotes = 3;

// Whether a finding about totals sums up stalls like this one.
bool sums_up(const TraceOutline& trace, const Finding& totals, const Finding& one) {
  const Cause& chief = one.stall()->chief;
  if (std::holds_alternative<Throttling>(totals.facts)) return chief.kind == CauseKind::throttled;
  if (std::holds_alternative<SlowClock>(totals.facts))
    return chief.kind == CauseKind::slow_core && chief.condition<SlowCore>()->by_firmware;
  if (std::holds_alternative<Bottleneck>(totals.facts)) return false;
  if (std::holds_alternative<SteadyWait>(totals.facts) && totals.object == one.object) return true;
  if (std::holds_alternative<IoWait>(totals.facts) ||
      (std::holds_alternative<SteadyWait>(totals.facts) && !totals.by))
    return chief.kind == CauseKind::io &&
           pool_of(trace.threads[chief.subject]) == pool_of(trace.threads[*totals.thread]);
  if (std::holds_alternative<Contention>(totals.facts)) {
    // Where throttling is only sampled, its time counts as queued.
    if (chief.kind == CauseKind::throttled) return !trace.info.sees.throttling && !totals.by;
    return chief.kind == CauseKind::core_taken && chief.by && totals.by &&
           pool_of(trace.threads[*chief.by]) == pool_of(trace.threads[*totals.by]);
  }
  return totals.object.kind != ObjectKind::unknown && totals.object == one.object;
}

// One cause is one problem. The stalls tell it if they are most of it, or if a loop was late. Otherwise the
// totals do.
void mark_repeats(const TraceOutline& trace, std::vector<Finding>& findings) {
  for (Finding& totals : findings) {
    for (Finding& one : findings) {
      if (totals.stall() != nullptr || one.stall() == nullptr || totals.is_repeat ||
          !sums_up(trace, totals, one))
        continue;
      const bool stall_leads =
          one.severity == Severity::problem &&
          (2 * one.cost >= totals.cost || one.kind == "missed_deadline" ||
           (totals.kind == "contention" && one.stall()->chief.kind == CauseKind::throttled));
      if (!stall_leads && totals.severity == Severity::note) continue;
      Finding& repeat = stall_leads ? totals : one;
      repeat.is_repeat = true;
      repeat.severity = Severity::note;
    }
  }
}

void rank_findings(std::vector<Finding>& findings) {
  // A loop that was late by its own word comes first, however little time that cost.
  std::ranges::stable_sort(findings, {}, [](const Finding& one) {
    return std::tuple(one.severity, one.is_about_trace, one.is_repeat, one.kind != "missed_deadline",
                      -one.cost);
  });
  std::size_t stalls = 0;
  std::erase_if(findings, [&stalls](const Finding& one) {
    const std::size_t most =
        one.severity == Severity::problem ? kMostStallProblems : kMostStallFindingsWithNotes;
    return one.stall() != nullptr && ++stalls > most;
  });
}

Result<std::vector<Finding>> findings_from(const store::TraceFile& file, const Summary& summary,
                                           const WorstStall::Search& search, std::size_t workers) {
  std::vector<Finding> findings;
  for (const WorstStall& worst : TRY(WorstStall::find(file, summary, search)))
    findings.push_back(Finding::of(worst));
  FindingEvidence evidence(file, summary, workers);
  TRY(find_each(evidence, findings, static_cast<const FindingFacts*>(nullptr)));
  mark_same_costs(*summary.trace, findings);
  // A stall that is cut from the list must not have taken the place of a finding about totals.
  rank_findings(findings);
  mark_repeats(*summary.trace, findings);
  rank_findings(findings);
  return findings;
}

}  // namespace

Result<std::vector<Finding>> find_findings(const store::TraceFile& file, const Summary& summary,
                                           const FindingOptions& options,
                                           std::span<const StallCandidate> ranked) {
  // The findings must be those of `summary`, so they use the search only where that would.
  if (needs_stall_search(file, summary, options.jobs))
    return findings_from(file, summary, {ranked, true, options.with_code}, options.workers);
  return findings_from(file, summary, {longest_waits(summary), false, options.with_code}, options.workers);
}

Result<std::vector<Finding>> find_findings(const store::TraceFile& file, const Summary& summary,
                                           const FindingOptions& options) {
  const Sight& sees = summary.trace->info.sees;
  if (sees.lacks_cores) return std::vector<Finding>();
  if (!sees.switches) return findings_from(file, summary, {}, options.workers);
  if (!needs_stall_search(file, summary, options.jobs))
    return findings_from(file, summary, {longest_waits(summary), false, options.with_code}, options.workers);
  const std::vector<StallCandidate> ranked =
      TRY(search_for_stalls(file, summary, {options.jobs, kCandidatesForFindings, options.workers}));
  return findings_from(file, summary, {ranked, true, options.with_code}, options.workers);
}

}  // namespace schedwhy
