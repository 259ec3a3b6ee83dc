#include "query/idle/homes.hpp"

#include <algorithm>

#include "base/overlap.hpp"

namespace schedwhy {
namespace {

// A thread comes back to a place if it sleeps there this often.
constexpr std::int64_t kFewestReturns = 3;
// A place is rare if the home has this many times its visits.
constexpr std::int64_t kRareFactor = 10;
// A rare visit stands out if it is this many times as long as a usual one at home.
constexpr Nanos kFactorOfLongVisit = 5;
// A scheduler of tasks can wait for work in several ways, which lie up to this many frames apart.
constexpr int kFramesOfScheduler = 3;
// Such a second way has at least this part of the home's time.
constexpr Nanos kShareOfSecondHome = 10;
// A thread has moved on if it stays at a new place this many times as long as it used the old one.
constexpr Nanos kMovedOnFactor = 4;

// Without BPF, only long waits get their Python frames.
bool have_like_stacks(const PlaceVisits& a, const PlaceVisits& b) {
  return a.code.depth > 0 && b.code.depth > 0 && a.code.has_python == b.code.has_python;
}

// Whether two places may be one, although their stacks differ.
bool wait_for_same(const PlaceVisits& place, const PlaceVisits& home) {
  if (place.code.has_python != home.code.has_python) return place.code.call == home.code.call;
  // A thread that waits for its children may do so through poll or a pipe too.
  if (home.object->kind == ObjectKind::child) return place.object->kind != ObjectKind::timer;
  return !place.object->name.empty() && *place.object == *home.object;
}

// How many frames `place` lies below `other`. The program's own frames count first, since the depth of a
// library says little.
int frames_below(const PlaceVisits& place, const PlaceVisits& other) {
  if (!have_like_stacks(place, other)) return 0;
  // A stack that was cut short only seems to lie further out than a whole one.
  const bool is_shallower = place.code.depth < other.code.depth;
  if (place.code.cut_short != other.code.cut_short && place.code.cut_short == is_shallower) return 0;
  if (place.code.own_depth != other.code.own_depth) return place.code.own_depth - other.code.own_depth;
  const int more = place.code.depth - other.code.depth;
  return more > 0 ? std::max(more - kFramesOfScheduler, 0) : std::min(more + kFramesOfScheduler, 0);
}

bool take_turns(const PlaceVisits& a, const PlaceVisits& b) { return overlap(a.span, b.span) > 0; }

int compare_counts(std::int64_t a, std::int64_t b) { return (a > 2 * b ? 1 : 0) - (b > 2 * a ? 1 : 0); }

bool is_better_home(const PlaceVisits& place, const PlaceVisits& best) {
  const int below = frames_below(place, best);
  const PlaceVisits& outer = below < 0 ? place : best;
  // A frame or two prove little against a place that has many times as many visits.
  const bool is_clearly_outer = std::abs(below) > kFramesOfScheduler ||
                                (below != 0 && !is_rare_beside(outer, below < 0 ? best : place));
  if (is_clearly_outer && outer.count >= kFewestReturns && take_turns(place, best)) return below < 0;
  // Being further out outweighs either of the other two, but not both.
  const int votes = 3 * std::clamp(-below, -1, 1) +
                    2 * compare_counts(place.count_of_all, best.count_of_all) +
                    (place.time_of_all > best.time_of_all ? 2 : -2);
  return votes == 0 ? place.count > best.count : votes > 0;
}

// Whether threads commonly wait for work on such an object in more than one place.
bool may_be_second_home(const PlaceVisits& place, const PlaceVisits& home) {
  using enum ObjectKind;
  const ObjectKind kind = place.object->kind;
  return kind == condition || kind == futex || kind == poll || kind == unknown ||
         (kind == child && home.object->kind != timer);
}

}  // namespace

const PlaceVisits& choose_home(std::span<const PlaceVisits> places) {
  const PlaceVisits* best = &places.front();
  for (const PlaceVisits& place : places.subspan(1)) {
    if (is_better_home(place, *best)) best = &place;
  }
  return *best;
}

bool is_rare_beside(const PlaceVisits& place, const PlaceVisits& home) {
  return kRareFactor * place.count <= home.count;
}

WaitRole role_beside_home(const PlaceVisits& place, const PlaceVisits& home) {
  if (&place == &home) return WaitRole::idle;
  const int below = frames_below(place, home);
  const bool has_moved_on =
      place.span.start >= home.span.end && home.span.length() < place.time / kMovedOnFactor;
  if (has_moved_on || wait_for_same(place, home)) return WaitRole::idle;
  // Such a stack was read from /proc, with fewer registers, so it differs a little from that of the same wait
  // later.
  const bool may_be_home = place.only_before_trace && place.code.call == home.code.call &&
                           place.code.own_depth - home.code.own_depth <= kFramesOfScheduler;
  if (may_be_home) return WaitRole::idle;
  if (below <= 0) {
    const bool stands_out = is_rare_beside(place, home) && take_turns(place, home) &&
                            place.longest / kFactorOfLongVisit > home.time / home.count;
    if (!stands_out) return WaitRole::idle;
    // A thread that waits for events has no reason to sleep for a fixed time as well.
    return place.object->kind == ObjectKind::timer && home.object->kind != ObjectKind::timer
               ? WaitRole::in_job
               : WaitRole::unknown;
  }
  if (below > kFramesOfScheduler || !may_be_second_home(place, home)) return WaitRole::in_job;
  // One visit of each of many threads is no habit, since one incident can have many victims.
  const bool is_habit = place.count > 1 && place.count_of_all >= kFewestReturns &&
                        place.time_of_all - place.longest >= home.time_of_all / kShareOfSecondHome;
  // A loop that a plain sleep paces has no scheduler.
  const bool is_paced = place.code.own_depth > home.code.own_depth && home.object->kind == ObjectKind::timer;
  return is_paced ? WaitRole::in_job : is_habit ? WaitRole::idle : WaitRole::unknown;
}

}  // namespace schedwhy
