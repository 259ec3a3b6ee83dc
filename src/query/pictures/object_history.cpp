#include "query/pictures/object_history.hpp"

#include "analysis/waits/lock_holds.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

std::size_t process_slots(const TraceOutline& trace) {
  return std::ranges::max_element(trace.threads, {}, &ThreadInfo::process)->process + std::size_t{1};
}

class ObjectWatch : public Observer {
 public:
  ObjectWatch(const TraceOutline& trace, const Selection& selection, ObjectHistory& history)
      : trace_(trace),
        selection_(selection),
        history_(history),
        holds_(trace, selection.window, locks_, process_slots(trace)) {
    holds_.on_hold = [this](ThreadId holder, TimeRange range) {
      history_.holds.add(holder, range);
      party(holder).held += range.length();
    };
  }

  void on_event(const Event& event, const Batch& batch) { holds_.on_event(event, batch); }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (was.waits_at_site() && selection_.has_thread(id) && trace_.site(was.site).object == history_.object)
      add_wait(id, was.site, selection_.window.clip(was.since, end));
    holds_.on_interval(id, was, end, cause);
  }

  std::map<ThreadId, ObjectHistory::Party> parties;

 private:
  ObjectHistory::Party& party(ThreadId id) {
    return parties.try_emplace(id, ObjectHistory::Party{id}).first->second;
  }

  void add_wait(ThreadId id, SiteId site, TimeRange range) {
    const ObjectKind kind = history_.object.kind;
    if (is_lock(kind)) locks_.try_emplace({id, site}, is_private_lock(kind) ? trace_.threads[id].process : 0);
    if (range.length() <= 0) return;
    history_.waits.add(id, range);
    party(id).waited += range.length();
  }

  const TraceOutline& trace_;
  const Selection& selection_;
  ObjectHistory& history_;
  LockHolds::Locks locks_;
  LockHolds holds_;
};

}  // namespace

Result<ObjectHistory> find_object_history(const store::TraceFile& file, const Selection& selection,
                                          const WaitObject& object, std::size_t most_legs) {
  ObjectHistory history{object, LongestLegs(most_legs), LongestLegs(most_legs)};
  ObjectWatch watch(file.outline(), selection, history);
  TRY(replay(file, chunks_from(file, selection.window.start), watch));
  std::vector<ObjectHistory::Party>& parties = history.parties;
  for (const auto& [id, party] : watch.parties) parties.push_back(party);
  std::ranges::stable_sort(parties, std::greater(), &ObjectHistory::Party::waited);
  const auto holder = std::ranges::max_element(parties, {}, &ObjectHistory::Party::held);
  if (holder != parties.end()) std::rotate(parties.begin(), holder, holder + 1);
  return history;
}

SiteId site_of_object(const TraceOutline& trace, const WaitObject& object) {
  // Objects without a name cannot be told apart, but a process has only one GIL.
  if ((object.name.empty() && object.kind != ObjectKind::gil) || !trace.stacks) return kNoSite;
  const auto& sites = trace.stacks->sites;
  const auto found = std::ranges::find(sites, object, &Site::object);
  return found == sites.end() ? kNoSite : static_cast<SiteId>(found - sites.begin());
}

}  // namespace schedwhy
