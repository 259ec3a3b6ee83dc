#pragma once

#include "analysis/lanes/cells.hpp"
#include "analysis/totals/tally_join.hpp"
#include "state/observer.hpp"

namespace schedwhy {

class Coder;

// A coarse picture of every lane, small enough for the index. It has only the share of each state, and the
// longest wait for a core.
class Sketch : public Observer {
 public:
  // Time before `start` is left out.
  Sketch(std::size_t cpu_slots, Nanos start) : start_(start), threads_(kFirstThread), cores_(cpu_slots) {}
  // The thread gets the next id.
  void add_thread(bool is_selected) { threads_.push_back({.is_selected = is_selected}); }
  // Intervals are merged into cells of up to this length.
  void set_grain(Nanos grain) { grain_ = grain; }

  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* /*cause*/) {
    add(threads_[id], was.state, {was.since, end}, was.state == State::queued ? end - was.wait_start() : 0);
  }
  [[gnu::always_inline]] void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    add(cores_[cpu], state_of_core(holder, threads_[holder].is_selected), {start, end}, 0);
  }

  void absorb(const Sketch& later, Nanos boundary) { absorb(later, TallyJoin{boundary}); }
  void absorb(const Sketch& later, const TallyJoin& join);
  // The shares lose all but their first seven bits.
  void code(Coder& coder);

  // The lanes of the threads by id, and then those of the cores, cut to the window.
  std::vector<LaneCells> lanes(TimeRange window) const;

 private:
  struct Cell {
    TimeRange range;
    std::array<Nanos, LaneCell::kShares> times{};  // by state; only their ratios count
    Nanos worst = 0;
  };
  struct Lane {
    Cell open = {};
    bool is_selected = false;
    std::vector<Cell> closed = {};

    std::vector<Cell> cells() const;
    void code(Coder& coder);
  };

  [[gnu::always_inline]] void add(Lane& lane, State state, TimeRange range, Nanos wait) {
    if (range.end - lane.open.range.start > grain_ || range.start != lane.open.range.end) [[unlikely]] {
      range.start = std::max(range.start, start_);
      if (range.length() <= 0) return;
      if (lane.open.range.length() > 0) lane.closed.push_back(lane.open);
      lane.open = {range};
    }
    lane.open.range.end = range.end;
    lane.open.times[static_cast<std::size_t>(state) - 1] += range.length();
    lane.open.worst = std::max(lane.open.worst, wait);
  }

  Nanos start_;
  Nanos grain_ = 0;
  std::vector<Lane> threads_;
  std::vector<Lane> cores_;
};

}  // namespace schedwhy
