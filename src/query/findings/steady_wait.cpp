#include "query/findings/steady_wait.hpp"

#include <set>

#include "analysis/index/stored_result.hpp"
#include "analysis/waits/lock_holds.hpp"
#include "query/findings/steady_limits.hpp"
#include "query/findings/wait_sites.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// Beyond this many findings, only problems are added.
constexpr std::size_t kMostSteadyWaits = 3;
// An object with less of the time of its kind is summed with the other small ones, as files often are.
constexpr Fraction kShareOfOwnFinding{1, 5};
// A thread that lost less than this share of what the worst one lost is no victim.
constexpr Fraction kShareOfWorstVictim{1, 10};
// A thread that lives for less of the window has too few waits to be judged alone.
constexpr Fraction kLifeOfBriefThread{1, 10};
constexpr Fraction kShareThatIsInferred{1, 10};

bool can_cost_steadily(ObjectKind kind) {
  return is_never_idle(kind) || leads_to_peer(kind) || kind == ObjectKind::file;
}

bool is_of_program(const ThreadInfo& thread) { return !thread.kernel && !thread.recorder; }

// The summary does not say who ended a sleep. So in a large trace, the threads of a program that only talks
// to itself must not be taken for clients.
bool may_wait_for_outsider(const FindingEvidence& evidence, const SleepTally::SleepSums& sleeps,
                           std::int64_t exchanges) {
  const std::string& name = evidence.summary.trace->site(sleeps.of.site).object.name;
  const bool is_address = name.find(':') != std::string::npos && name.find(":[") == std::string::npos;
  return evidence.is_small() || is_address || 2 * exchanges >= sleeps.count;
}

// The most that each thread can have lost to steady waits, by the summary alone.
std::unordered_map<ThreadId, Nanos> sleeps_with_work_by_thread(const FindingEvidence& evidence) {
  const Summary& summary = evidence.summary;
  const TraceOutline& trace = *summary.trace;
  std::int64_t exchanges = 0;
  for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id)
    exchanges += is_of_program(trace.threads[id]) ? summary.tally->exchanges_with_selected(id) : 0;
  std::unordered_map<ThreadId, Nanos> lost;
  std::set<ThreadId> with_habit;
  for (const SleepTally::SleepSums& sleeps : summary.tally->sleeps().all()) {
    const ObjectKind kind = trace.site(sleeps.of.site).object.kind;
    if (!can_cost_steadily(kind) || !has_work(summary.idle.judge(sleeps.of).role) ||
        (leads_to_peer(kind) && !may_wait_for_outsider(evidence, sleeps, exchanges)))
      continue;
    lost[sleeps.of.thread] += sleeps.in_window;
    if (sleeps.count >= kFewestSteadyWaits && !trace.info.sees.every_site)
      with_habit.insert(sleeps.of.thread);
  }
  for (const SleepTally::SleepSums& sleeps : summary.tally->sleeps().all()) {
    if (sleeps.of.site == kNoSite && with_habit.contains(sleeps.of.thread))
      lost[sleeps.of.thread] += sleeps.in_window;
  }
  return lost;
}

bool may_have_steady_waits(const FindingEvidence& evidence) {
  const Summary& summary = evidence.summary;
  if (!evidence.shows_waits() || !summary.trace->info.sees.sites) return false;
  const SteadyLimit limit = evidence.affords_notes() ? kSteadyNote : kMemoryProblem;
  const std::unordered_map<ThreadId, Nanos> asleep = sleeps_with_work_by_thread(evidence);
  Nanos all = 0;
  std::int64_t waits = 0;
  for (const SummaryRow& row : summary.threads) {
    const auto sleeps = asleep.find(row.id);
    const Nanos lost = row.totals->in(State::blocked) + (sleeps != asleep.end() ? sleeps->second : 0);
    if (!is_of_program(*row.info) || lost < limit.of_work.of(row.totals->lifetime - row.idle)) continue;
    all += lost;
    waits += row.totals->voluntary;
  }
  return waits >= kFewestSteadyWaits && limit.is_reached(all, 0, summary.selection.window.length());
}

// Locks of different processes can have the same name.
using SteadyObject = std::tuple<ObjectKind, std::string_view, std::uint32_t>;

SteadyObject steady_object_of(const TraceOutline& trace, const SitedWaits& waits) {
  const WaitObject& object = trace.site(waits.site).object;
  return {object.kind, object.name,
          is_private_lock(object.kind) ? trace.threads[waits.edge->waiter].process : 0};
}

bool is_ended_by_selected(const Summary& summary, const SitedWaits& waits) {
  return waits.edge->waker == WakerKind::task && summary.selection.has_thread(waits.series->waker) &&
         !summary.trace->threads[waits.series->waker].kernel;
}

bool is_steady_cost(const Summary& summary, const SitedWaits& waits) {
  const ObjectKind kind = summary.trace->site(waits.site).object.kind;
  if (waits.edge->state == State::blocked) return can_cost_steadily(kind) || kind == ObjectKind::device;
  if (!can_cost_steadily(kind) || !has_work(summary.idle.role_at(waits.edge->waiter, waits.site)))
    return false;
  // A pipe between the selected threads joins two stages, and the slower one is a bottleneck.
  return !leads_to_peer(kind) || (waits.edge->waker != WakerKind::timer &&
                                  (kind == ObjectKind::socket || !is_ended_by_selected(summary, waits)));
}

// The waits that one finding would be about.
struct WaitsOnObject {
  std::vector<SitedWaits> waits;
  Nanos time = 0;
  std::size_t objects = 0;
};

std::vector<WaitsOnObject> sum_by_object(const Summary& summary, const FindingEvidence::Graph& graph) {
  const TraceOutline& trace = *summary.trace;
  std::map<SteadyObject, WaitsOnObject> by_object;
  std::map<ObjectKind, Nanos> by_kind;
  for (const SummaryRow& row : summary.threads) {
    if (!is_of_program(*row.info)) continue;
    for (const SitedWaits& waits : with_sites(trace, graph.of(row.id))) {
      if (!is_steady_cost(summary, waits)) continue;
      WaitsOnObject& sum = by_object[steady_object_of(trace, waits)];
      sum.waits.push_back(waits);
      sum.time += waits.series->time;
      by_kind[trace.site(waits.site).object.kind] += waits.series->time;
    }
  }
  std::vector<WaitsOnObject> all;
  std::map<ObjectKind, WaitsOnObject> small;
  for (const auto& [object, sum] : by_object) {
    const ObjectKind kind = std::get<ObjectKind>(object);
    WaitsOnObject& into = sum.time >= kShareOfOwnFinding.of(by_kind[kind]) ? all.emplace_back() : small[kind];
    into.waits.insert(into.waits.end(), sum.waits.begin(), sum.waits.end());
    into.time += sum.time;
    ++into.objects;
  }
  for (auto& [kind, sum] : small) all.push_back(std::move(sum));
  std::ranges::stable_sort(all, std::greater(), &WaitsOnObject::time);
  return all;
}

std::map<ThreadId, WaitSeries> victims_of_object(const WaitsOnObject& object) {
  std::map<ThreadId, WaitSeries> victims;
  Nanos most = 0;
  for (const SitedWaits& waits : object.waits) {
    WaitSeries& series = victims[waits.edge->waiter];
    series.add(*waits.series);
    most = std::max(most, series.time);
  }
  std::erase_if(victims, [most](const auto& one) { return one.second.time < kShareOfWorstVictim.of(most); });
  return victims;
}

// One stall gives each of its victims a long wait, so the longest few of every thread are set aside.
bool is_steady_for_all(const Summary& summary, const std::map<ThreadId, WaitSeries>& victims) {
  WaitSeries all;
  WaitSeries of_brief_threads;
  Nanos longest = 0;
  for (const auto& [id, series] : victims) {
    all.add(series);
    if (summary.tally->totals_of(id)->lifetime < kLifeOfBriefThread.of(summary.selection.window.length())) {
      of_brief_threads.add(series);
    } else {
      longest += series.longest_few();
    }
  }
  return is_steady(all) && !is_one_burst(all, summary.selection.window.length()) &&
         2 * (longest + of_brief_threads.longest_few()) < all.time;
}

// Returns a thread of the program that ended most of the waiting, if there is one.
const SitedWaits* waits_for_chief_peer(const TraceOutline& trace, const WaitsOnObject& object) {
  std::map<std::uint8_t, std::pair<Nanos, const SitedWaits*>> by_group;
  for (const SitedWaits& waits : object.waits) {
    if (waits.edge->group == ThreadGroups::kRest || trace.threads[waits.series->waker].kernel) continue;
    auto& [time, longest] = by_group[waits.edge->group];
    time += waits.series->time;
    if (longest == nullptr || waits.series->time > longest->series->time) longest = &waits;
  }
  for (const auto& [group, ended] : by_group) {
    if (2 * ended.first > object.time) return ended.second;
  }
  return nullptr;
}

Nanos time_at_sites(const SiteTimes& sites) {
  Nanos time = 0;
  for (const SiteTimes::Entry& entry : sites.entries()) time += entry.time;
  return time;
}

void set_place_of_waits(const TraceOutline& trace, const WaitsOnObject& object, SteadyWait& found) {
  SiteTimes sites;
  Nanos inferred = 0;
  for (const SitedWaits& waits : object.waits) {
    sites.add({waits.site, waits.series->time});
    inferred += waits.edge->site == kNoSite ? waits.series->time : 0;
  }
  // The time of the sites that were kept stands for all, since there can be thousands of small files.
  found.place = find_place(trace, sites, time_at_sites(sites), false);
  found.has_several_objects =
      object.objects > 1 || std::ranges::any_of(object.waits, &SitedWaits::has_only_kind);
  if (found.has_several_objects) found.place.object.name.clear();
  found.object = found.place.object;
  found.is_inferred = inferred > kShareThatIsInferred.of(object.time);
}

std::optional<SteadyWait> judge_object(const FindingEvidence& evidence, const WaitsOnObject& object) {
  const Summary& summary = evidence.summary;
  const Nanos window = summary.selection.window.length();
  const std::map<ThreadId, WaitSeries> victims = victims_of_object(object);
  SteadyWait found{{.kind = "steady_wait", .severity = Severity::note}};
  WaitSeries all;
  for (const auto& [id, series] : victims) {
    all.add(series);
    // Waits whose site is inferred may have been taken for idle ones.
    const Totals& totals = *summary.tally->totals_of(id);
    found.working += std::max(evidence.working_time(id),
                              series.time + totals.in(State::running) + totals.in(State::queued));
  }
  if (!kSteadyNote.is_reached(all.time, found.working, window) || !is_steady_for_all(summary, victims))
    return std::nullopt;
  found.victims = victims_by(summary, [&victims](const SummaryRow& row) {
    const auto victim = victims.find(row.id);
    return victim != victims.end() ? victim->second.time : 0;
  });
  found.thread = found.victims.front().thread;
  found.waiters = victims.size();
  found.count = all.count;
  found.duration = all.longest.front();
  found.cost = all.time;
  set_place_of_waits(*summary.trace, object, found);
  const SitedWaits* peer =
      leads_to_peer(found.object.kind) ? waits_for_chief_peer(*summary.trace, object) : nullptr;
  if (peer != nullptr) found.by = peer->series->waker;
  // A client that was recorded with its server waits for it as a matter of course.
  if (problem_limit_for(found.object.kind).is_reached(all.time, found.working, window) &&
      (peer == nullptr || !is_ended_by_selected(summary, *peer)))
    found.severity = Severity::problem;
  return found;
}

// One thread is named if it had half of the time, and otherwise the pool that had most.
void set_holder(FindingEvidence& evidence, const std::map<ThreadId, LockHolds::Holder>& holders,
                SteadyWait& found) {
  const ThreadGroups& groups = evidence.groups();
  SteadyWait::Holder holder{.threads = 0};
  std::map<std::uint8_t, Nanos> by_group;
  for (const auto& [id, sums] : holders) {
    holder.held_by_all += sums.held;
    by_group[groups.of[id]] += sums.held;
  }
  if (holder.held_by_all == 0) return;
  const auto top = std::ranges::max_element(holders, {}, [](const auto& one) { return one.second.held; });
  const std::uint8_t group =
      std::ranges::max_element(by_group, {}, [](const auto& one) { return one.second; })->first;
  const bool is_alone = 2 * top->second.held > holder.held_by_all || group == ThreadGroups::kRest;
  LockHolds::Holder code;
  Nanos most = 0;
  for (const auto& [id, sums] : holders) {
    if (is_alone ? id != top->first : groups.of[id] != group) continue;
    ++holder.threads;
    holder.held += sums.held;
    code.ran.add(sums.ran);
    code.waited.add(sums.waited);
    if (sums.held > std::exchange(most, std::max(most, sums.held))) found.by = id;
  }
  const bool runs = time_at_sites(code.ran) > time_at_sites(code.waited);
  holder.place = find_place(*evidence.summary.trace, runs ? code.ran : code.waited, holder.held, runs);
  const bool is_victim = std::ranges::count(found.victims, found.by, &Victim::thread) > 0;
  holder.is_waiter = is_victim && 2 * top->second.held <= holder.held_by_all;
  found.holder = std::move(holder);
}

Result<> find_holders(FindingEvidence& evidence, std::span<const WaitsOnObject* const> objects,
                      std::span<SteadyWait> findings) {
  const TraceOutline& trace = *evidence.summary.trace;
  LockHolds::Locks locks;
  std::map<SteadyObject, std::size_t> numbers;
  std::vector<std::set<std::size_t>> locks_of(findings.size());
  for (std::size_t place = 0; place < findings.size(); ++place) {
    if (!is_lock(findings[place].object.kind)) continue;
    for (const SitedWaits& waits : objects[place]->waits) {
      if (waits.edge->site == kNoSite) continue;
      const std::size_t number =
          numbers.try_emplace(steady_object_of(trace, waits), numbers.size()).first->second;
      locks[{waits.edge->waiter, waits.edge->site}] = number;
      locks_of[place].insert(number);
    }
  }
  if (locks.empty()) return Ok{};
  const TimeRange window = evidence.summary.selection.window;
  const store::TraceFile& file = evidence.file;
  const LockHolds holds = TRY(stored_observer(
      file, "lock holds", [&] { return LockHolds(trace, window, locks, numbers.size()); },
      [&](LockHolds& blank) { return replay(file, chunks_from(file, window.start), blank); }, window, locks));
  for (std::size_t place = 0; place < findings.size(); ++place) {
    std::map<ThreadId, LockHolds::Holder> holders;
    for (const std::size_t number : locks_of[place]) {
      for (const auto& [id, more] : holds.holders_of(number)) {
        holders[id].held += more.held;
        holders[id].ran.add(more.ran);
        holders[id].waited.add(more.waited);
      }
    }
    set_holder(evidence, holders, findings[place]);
  }
  return Ok{};
}

}  // namespace

Result<std::vector<SteadyWait>> SteadyWait::find(FindingEvidence& evidence) {
  std::vector<SteadyWait> found;
  if (!may_have_steady_waits(evidence)) return found;
  const std::vector<WaitsOnObject> objects = sum_by_object(evidence.summary, *TRY(evidence.graph()));
  std::vector<const WaitsOnObject*> behind;
  for (const WaitsOnObject& object : objects) {
    std::optional<SteadyWait> one = judge_object(evidence, object);
    if (!one ||
        (one->severity == Severity::note && (!evidence.affords_notes() || found.size() >= kMostSteadyWaits)))
      continue;
    found.push_back(std::move(*one));
    behind.push_back(&object);
  }
  TRY(find_holders(evidence, behind, found));
  return found;
}

}  // namespace schedwhy
