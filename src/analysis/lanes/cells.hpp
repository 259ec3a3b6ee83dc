#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "event/checkpoint.hpp"

namespace schedwhy {

// On a core's lane the states stand for who held it.
constexpr State kHeldBySelected = State::running, kHeldByOthers = State::queued, kCoreIdle = State::sleeping,
                kCoreOffline = State::stopped;

constexpr State state_of_core(ThreadId holder, bool is_selected) {
  return is_thread(holder)    ? (is_selected ? kHeldBySelected : kHeldByOthers)
         : holder == kIdle    ? kCoreIdle
         : holder == kOffline ? kCoreOffline
                              : State::unknown;
}

// A part of one lane: a single interval, or several that are too short to tell apart.
struct LaneCell {
  static constexpr std::size_t kShares = 6;  // one for each state from running to unknown

  // After the states, `times` has the part of the sleeping time in which the thread is known to have had
  // work.
  static constexpr std::size_t kWithWork = kShares;

  Nanos start = 0;
  Nanos end = 0;
  std::array<float, kShares + 1> times{};  // by state, for a mixed cell
  float worst = 0;              // the longest wait for a core in it; on a core's lane, the longest run
  ThreadId who = 0;             // the id of `waker`; on a core's lane, whose run that was
  CpuId cpu = 0;                // of a wait that moved between cores, the one that it waited for longest
  State state = State::absent;  // absent for a mixed cell
  Detail detail = Detail::none;
  float held_up = 0;  // the longest wait in it for which `is_held_up` is true, whether queued or blocked
  // The rest is of a single interval on a thread's lane.
  SiteId site : kSiteBits = kNoSite;
  // GCC 12 cannot give a default to a bit-field of an enum.
  std::uint32_t call_bits : 5 = 0;
  std::uint32_t waker_bits : 3 = 0;

  WaitCall call() const { return static_cast<WaitCall>(call_bits); }
  // What ended this sleep, or the sleep before this wait for a core.
  Waker waker() const { return {static_cast<WakerKind>(waker_bits), who}; }
  bool is_mixed() const { return state == State::absent; }
  Nanos length() const { return end - start; }
  float& time_in(State of) { return times[static_cast<std::size_t>(of) - 1]; }
  [[gnu::always_inline]] void make_mixed() {
    if (!is_mixed()) time_in(std::exchange(state, State::absent)) = static_cast<float>(length());
  }
  float time_of(State of) const {
    return is_mixed()    ? times[static_cast<std::size_t>(of) - 1]
           : state == of ? static_cast<float>(length())
                         : 0;
  }
};

static_assert(sizeof(LaneCell) <= 64, "An index holds millions of cells.");

using LaneCells = std::vector<LaneCell>;

// Adds a cell that follows the others. It is merged into the last one if the two together are no longer than
// `grain`.
[[gnu::always_inline]] inline void append_cell(LaneCells& cells, const LaneCell& cell, Nanos grain) {
  if (cells.empty() || cell.end - cells.back().start > grain || cells.back().end != cell.start) {
    cells.push_back(cell);
    return;
  }
  LaneCell& last = cells.back();
  last.make_mixed();
  if (cell.is_mixed()) {
    for (std::size_t share = 0; share < LaneCell::kShares; ++share) last.times[share] += cell.times[share];
  } else {
    last.time_in(cell.state) += static_cast<float>(cell.length());
  }
  last.times[LaneCell::kWithWork] += cell.times[LaneCell::kWithWork];
  if (cell.worst > last.worst) {
    last.worst = cell.worst;
    last.who = cell.who;
  }
  last.held_up = std::max(last.held_up, cell.held_up);
  last.end = cell.end;
}

// The cells that overlap the range.
inline std::span<const LaneCell> cells_in(std::span<const LaneCell> cells, TimeRange range) {
  const auto first =
      std::ranges::partition_point(cells, [&](const LaneCell& cell) { return cell.end <= range.start; });
  const auto end =
      std::partition_point(first, cells.end(), [&](const LaneCell& cell) { return cell.start < range.end; });
  return {first, end};
}

}  // namespace schedwhy
