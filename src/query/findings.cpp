#include "query/findings.hpp"

#include "query/stalls/explain.hpp"
#include "query/stalls/search.hpp"
#include "query/stalls/search_hints.hpp"

namespace schedwhy {
namespace {

template <class... Kinds>
void find_each(const Summary& summary, std::vector<Finding>& findings,
               const std::variant<WorstStall, Kinds...>* /*kinds*/) {
  const auto add = [&findings](const auto& found) {
    if (found) findings.push_back(Finding::of(*found));
  };
  (add(Kinds::find(summary)), ...);
}

Result<std::vector<StallCandidate>> rank_stalls(const store::TraceFile& file, const Summary& summary,
                                                const FindingOptions& options) {
  if (!summary.trace->info.sees.switches) return std::vector<StallCandidate>();
  if (!needs_stall_search(file, summary, options.jobs)) return longest_waits(summary);
  const StallSearch search =
      TRY(StallSearch::run(file, summary.selection, {options.jobs, kCandidatesForFindings, options.workers}));
  return search.ranked(summary, kCandidatesForFindings);
}

}  // namespace

std::vector<Finding> findings_in_totals(const Summary& summary) {
  std::vector<Finding> findings;
  find_each(summary, findings, static_cast<const FindingFacts*>(nullptr));
  return findings;
}

Result<std::vector<Finding>> find_findings(const store::TraceFile& file, const Summary& summary,
                                           const FindingOptions& options) {
  std::vector<Finding> findings;
  if (summary.trace->info.sees.lacks_cores) return findings;
  std::vector<WorstStall> worst = WorstStall::choose(summary, TRY(rank_stalls(file, summary, options)));
  std::vector<StallRequest> requests;
  for (const WorstStall& one : worst) requests.push_back(one.candidate.request());
  const auto take = [&](Stall& stall, std::size_t place) {
    worst[place].explained(std::move(stall));
    findings.push_back(Finding::of(worst[place]));
  };
  TRY(explain_stalls(file, requests, take, {.with_code = options.with_code}));
  std::ranges::move(findings_in_totals(summary), std::back_inserter(findings));
  return findings;
}

}  // namespace schedwhy
