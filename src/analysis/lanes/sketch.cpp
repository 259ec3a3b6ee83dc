#include "analysis/lanes/sketch.hpp"

#include <cmath>
#include <numeric>

#include "analysis/index/coder.hpp"

namespace schedwhy {

std::vector<Sketch::Cell> Sketch::Lane::cells() const {
  std::vector<Cell> all = closed;
  if (open.range.length() > 0) all.push_back(open);
  return all;
}

void Sketch::absorb(const Sketch& later, const TallyJoin& join) {
  const auto append = [](Lane& ours, const Lane& theirs) {
    if (ours.open.range.length() > 0) ours.closed.push_back(std::exchange(ours.open, {}));
    for (const Cell& cell : theirs.cells()) {
      if (ours.closed.empty() || cell.range.start >= ours.closed.back().range.end)
        ours.closed.push_back(cell);
    }
  };
  for (std::size_t id = 0; id < later.threads_.size(); ++id)
    append(threads_[join.id_of(id)], later.threads_[id]);
  for (std::size_t cpu = 0; cpu < cores_.size(); ++cpu) append(cores_[cpu], later.cores_[cpu]);
}

void Sketch::Lane::code(Coder& coder) {
  // So many steps fit into one byte of the coder's.
  constexpr double kSteps = 127;
  // Column by column, since like values compress better side by side.
  std::vector<Nanos> gaps, lengths, worst;
  std::vector<std::array<std::uint8_t, LaneCell::kShares>> shares;
  Nanos reached = 0;
  for (const Cell& cell : cells()) {
    gaps.push_back(cell.range.start - std::exchange(reached, cell.range.end));
    lengths.push_back(cell.range.length());
    worst.push_back(cell.worst / kMicrosecond);
    const auto step = static_cast<double>(cell.range.length()) / kSteps;
    std::ranges::transform(cell.times, shares.emplace_back().begin(), [step](Nanos time) {
      return static_cast<std::uint8_t>(
          std::max<long>(std::lround(static_cast<double>(time) / step), time > 0));
    });
  }
  coder(gaps, lengths, worst, shares);
  if (!coder.reads()) return;
  const std::size_t count = gaps.size();
  if (lengths.size() != count || worst.size() != count || shares.size() != count) return coder.expect(false);
  for (std::size_t place = 0; place < count; ++place) {
    if (gaps[place] < 0 || lengths[place] <= 0 || gaps[place] > kEndOfTime - reached - lengths[place])
      return coder.expect(false);
    Cell& cell = closed.emplace_back();
    cell.range = {reached + gaps[place], reached + gaps[place] + lengths[place]};
    cell.worst = std::clamp<Nanos>(worst[place], 0, kEndOfTime / kMicrosecond) * kMicrosecond;
    std::ranges::copy(shares[place], cell.times.begin());
    reached = cell.range.end;
  }
}

void Sketch::code(Coder& coder) {
  coder(threads_, cores_);
  coder.expect(threads_.size() == coder.bounds().threads && cores_.size() == coder.bounds().cpus);
}

std::vector<LaneCells> Sketch::lanes(TimeRange window) const {
  std::vector<LaneCells> lanes;
  for (const std::vector<Lane>* some : {&threads_, &cores_}) {
    for (const Lane& lane : *some) {
      LaneCells& cells = lanes.emplace_back();
      for (const Cell& cell : lane.cells()) {
        const TimeRange range = window.clip(cell.range.start, cell.range.end);
        const Nanos all = std::accumulate(cell.times.begin(), cell.times.end(), Nanos{0});
        if (range.length() <= 0 || all <= 0) continue;
        LaneCell& mixed = cells.emplace_back(LaneCell{.start = range.start, .end = range.end});
        const float scale = static_cast<float>(range.length()) / static_cast<float>(all);
        std::ranges::transform(cell.times, mixed.times.begin(),
                               [scale](Nanos time) { return static_cast<float>(time) * scale; });
        mixed.worst = mixed.held_up = static_cast<float>(cell.worst);
      }
    }
  }
  return lanes;
}

}  // namespace schedwhy
