#include "query/finding_changes.hpp"

#include "event/process_names.hpp"
#include "query/warnings.hpp"
#include "query/without_numbers.hpp"

namespace schedwhy {
namespace {

struct FindingIdentity {
  std::string_view kind;  // empty for a stall, which may be a freeze in one run and a long wait in the other
  CauseKind cause = CauseKind::unknown;
  std::string pool;
  ObjectKind object = ObjectKind::unknown;
  std::string object_name;
  std::string culprit;  // empty for none, and for the victim's own process

  bool operator==(const FindingIdentity&) const = default;
};

FindingIdentity identify_finding(const TraceOutline& trace, const Finding& finding) {
  FindingIdentity identity;
  if (const Stall* stall = finding.stall()) {
    identity.cause = stall->chief.kind;
  } else {
    identity.kind = finding.kind;
  }
  identity.object = finding.object.kind;
  identity.object_name = object_name_in_any_run(finding.object.name);
  if (finding.thread) identity.pool = without_numbers(trace.threads[*finding.thread].name);
  const bool is_own = finding.thread && finding.by &&
                      trace.threads[*finding.by].process == trace.threads[*finding.thread].process;
  if (finding.by && !is_own) identity.culprit = without_numbers(process_name(trace.threads[*finding.by]));
  return identity;
}

// Whether `trace` would have shown a finding that `other` has.
bool would_show(const TraceOutline& trace, const TraceOutline& other) {
  const auto sees_too = [&](bool Sight::* what) { return trace.info.sees.*what || !(other.info.sees.*what); };
  return !could_hide_stall(trace) && sees_too(&Sight::sites) && sees_too(&Sight::throttling) &&
         sees_too(&Sight::iowait);
}

}  // namespace

std::vector<FindingChange> match_findings(const TraceOutline& trace_a, std::span<const Finding> a,
                                          const TraceOutline& trace_b, std::span<const Finding> b) {
  std::vector<FindingChange> changes;
  for (const Finding& finding : b) {
    if (!finding.is_about_trace) changes.push_back({{}, finding, would_show(trace_a, trace_b)});
  }
  for (const Finding& finding : a) {
    if (finding.is_about_trace) continue;
    const FindingIdentity identity = identify_finding(trace_a, finding);
    const auto same = std::ranges::find_if(changes, [&](const FindingChange& change) {
      return !change.a && change.b && identify_finding(trace_b, *change.b) == identity;
    });
    if (same == changes.end()) {
      changes.push_back({finding, {}, would_show(trace_b, trace_a)});
    } else {
      same->a = finding;
      same->is_certain = true;
    }
  }
  // A repeat serves only as the match of a finding that leads in the other run.
  std::erase_if(changes, [](const FindingChange& change) {
    return (!change.a || change.a->is_repeat) && (!change.b || change.b->is_repeat);
  });
  std::ranges::stable_sort(changes, {},
                           [](const FindingChange& one) { return std::pair(one.severity(), one.kind()); });
  return changes;
}

}  // namespace schedwhy
