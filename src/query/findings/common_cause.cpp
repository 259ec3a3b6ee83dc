#include "query/findings/common_cause.hpp"

#include <map>
#include <numeric>

#include "base/overlap.hpp"
#include "event/process_names.hpp"
#include "query/findings/severity.hpp"
#include "query/stalls/rules.hpp"

namespace schedwhy {
namespace {

// What a user would change: a lock, a program, a cgroup, or a function of a pool.
using CauseIdentity = std::tuple<CauseKind, ObjectKind, std::string, ThreadPool>;

CauseIdentity identity_of(const TraceOutline& trace, const WorstStall& found) {
  const Cause& chief = found.stall->chief;
  if (is_lock(found.object.kind) && !found.object.name.empty())
    return {CauseKind::other_work, found.object.kind, found.object.name, {}};
  if (chief.kind == CauseKind::throttled || chief.kind == CauseKind::slow_core)
    return {chief.kind, {}, chief.cgroup, {}};
  if (chief.kind == CauseKind::core_taken && chief.by)
    return {chief.kind, {}, process_name(trace.threads[*chief.by]), {}};
  const ThreadId culprit = found.by.value_or(chief.subject);
  const Place* place = chief.place_of(culprit);
  const std::string function =
      place == nullptr || place->own_frames().empty() ? "" : place->own_frames().front()->function;
  return {chief.kind == CauseKind::own_work ? CauseKind::other_work : chief.kind,
          {},
          function,
          pool_of(trace.threads[culprit])};
}

// Whether the stall of `other` is a part of what `waiter` waited for.
bool waited_for(const WorstStall& waiter, const WorstStall& other) {
  const Cause& chief = waiter.stall->chief;
  const ThreadId thread = *other.thread;
  const Nanos shorter = std::min(waiter.range->length(), other.range->length());
  return thread != waiter.thread && (chief.subject == thread || std::ranges::count(chief.via, thread) > 0) &&
         overlap(*waiter.range, *other.range) >= shorter / 100 * kInheritedPercent;
}

// A thread that waits for the reply to a request suffers from its server's stall, which tells the story. One
// that waits for what another thread happens to hold is the story itself.
bool waits_for_holder(const TraceOutline& trace, const WorstStall& waiter, const WorstStall& other) {
  const StallCandidate& wait = waiter.candidate;
  return wait.at_lock || is_lock(waiter.object.kind) || (wait.freeze && wait.freeze->waited_unusually) ||
         (wait.job && !wait.freeze) ||
         is_more_urgent(trace.threads[wait.thread], trace.threads[*other.thread]);
}

class CauseGroups {
 public:
  explicit CauseGroups(std::span<const WorstStall> stalls) : stalls_(stalls), leads_(stalls.size()) {
    std::iota(leads_.begin(), leads_.end(), 0);
  }

  std::size_t lead_of(std::size_t stall) const { return leads_[stall]; }

  // The group of `first` leads, unless the other has a better claim. Two late loops keep their own findings,
  // since each has its own count.
  void join(std::size_t first, std::size_t second) {
    std::size_t lead = leads_[first];
    std::size_t other = leads_[second];
    if (is_late(lead) && is_late(other)) return;
    if (claim_of(other) > claim_of(lead)) std::swap(lead, other);
    std::ranges::replace(leads_, other, lead);
  }

 private:
  bool is_late(std::size_t stall) const { return is_late_by_own_word(stalls_[stall].candidate); }
  std::pair<bool, bool> claim_of(std::size_t stall) const {
    return {is_late(stall), stalls_[stall].severity == Severity::problem};
  }

  std::span<const WorstStall> stalls_;
  std::vector<std::size_t> leads_;
};

}  // namespace

std::vector<CommonCause> group_by_cause(const TraceOutline& trace, std::span<const WorstStall> stalls) {
  CauseGroups groups(stalls);
  std::vector<bool> held_others(stalls.size());
  for (std::size_t waiter = 0; waiter < stalls.size(); ++waiter) {
    for (std::size_t other = 0; other < stalls.size(); ++other) {
      if (!waited_for(stalls[waiter], stalls[other])) continue;
      const bool is_holder = waits_for_holder(trace, stalls[waiter], stalls[other]);
      const bool waited_too =
          stalls[other].object == stalls[waiter].object && stalls[other].object.kind != ObjectKind::unknown;
      if (is_holder && !waited_too) held_others[other] = true;
      // A stall that has a lead already keeps it.
      const auto [leads, follows] = is_holder && !waited_too ? std::pair(waiter, other)
                                    : waited_too ? std::pair(std::min(waiter, other), std::max(waiter, other))
                                                 : std::pair(other, waiter);
      groups.lead_of(follows) == follows ? groups.join(leads, follows) : groups.join(follows, leads);
    }
  }
  std::map<CauseIdentity, std::size_t> first_with;
  for (std::size_t stall = 0; stall < stalls.size(); ++stall) {
    if (groups.lead_of(stall) == stall)
      groups.join(first_with.try_emplace(identity_of(trace, stalls[stall]), stall).first->second, stall);
  }

  std::map<std::size_t, CommonCause> by_lead;
  for (std::size_t stall = 0; stall < stalls.size(); ++stall) {
    CommonCause& cause = by_lead[groups.lead_of(stall)];
    cause.lead = groups.lead_of(stall);
    if (stall == cause.lead || !held_others[stall]) cause.victims.push_back(stall);
  }
  std::vector<CommonCause> causes;
  causes.reserve(by_lead.size());
  for (auto& [lead, cause] : by_lead) causes.push_back(std::move(cause));
  return causes;
}

}  // namespace schedwhy
