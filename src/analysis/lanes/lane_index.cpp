#include "analysis/lanes/lane_index.hpp"

#include "analysis/index/part.hpp"
#include "analysis/lanes/sketch.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// This bounds the index to about 100 MB.
constexpr double kMostCells = 2'000'000;
// A range with more events than this takes too long to read, and is answered from the index.
constexpr std::uint64_t kEventsAtOnce = 400'000, kEventsWithPatience = 40'000'000;
// With this grain, a range that is too long to read still spans some hundred cells of the index.
constexpr double kEventsInAGrain = 500;
// However few the events are, the whole trace has to fill a wide screen.
constexpr double kLeastGrainsInTrace = 2000;

ChunkSpan chunks_of(const store::TraceFile& file, TimeRange range) {
  ChunkSpan span = chunks_for_cores_from(file, range.start);
  span.end = std::min(span.end, chunks_for_cores_from(file, range.end).first + 1);
  return span;
}

// Chooses the grain for each chunk. It follows the rate of events, and grows where so many lanes are busy
// that their cells would not fit.
class AdaptiveGrain {
 public:
  AdaptiveGrain(const store::TraceFile& file, ChunkSpan span, std::atomic<double>& progress)
      : file_(&file),
        events_(static_cast<double>(std::max<std::uint64_t>(events_in(file, span), 1))),
        progress_(&progress) {}

  LaneBuilder::Grain operator()(Nanos time, std::size_t cells) {
    if (last_events_ > 0) {
      const double excess = static_cast<double>(cells) / (kMostCells * last_events_ / events_);
      coarseness_ = std::clamp(coarseness_ * std::clamp(excess, 0.7, 4.0), 1.0, 1e5);
    }
    const store::ChunkPlace& chunk = file_->chunks()[chunks_for_cores_from(*file_, time + 1).first];
    last_events_ = std::max<double>(chunk.event_count, 1);
    progress_->fetch_add(last_events_ / events_);
    const auto length =
        static_cast<double>(file_->outline().range.clip(chunk.range.start, chunk.range.end).length());
    const double grain = length * std::min(kEventsInAGrain * coarseness_ / last_events_, 1e3);
    const auto most =
        static_cast<double>(file_->outline().range.length()) / kLeastGrainsInTrace * coarseness_;
    return {static_cast<Nanos>(std::min({grain, most, 1e18})), std::max(chunk.range.end, time + 1)};
  }

 private:
  const store::TraceFile* file_;
  double events_;
  std::atomic<double>* progress_;
  double last_events_ = 0;
  double coarseness_ = 1;
};

void append_part(LaneCells& cells, std::span<const LaneCell> from, TimeRange range, Nanos grain) {
  for (const LaneCell& cell : cells_in(from, range)) append_cell(cells, cell, grain);
}

// Shortens a cell of the index, and its times in proportion, where exact cells cover the rest of it.
LaneCell cut_to(LaneCell cell, TimeRange range) {
  const TimeRange kept = range.clip(cell.start, cell.end);
  for (float& time : cell.times)
    time *= static_cast<float>(kept.length()) / static_cast<float>(cell.length());
  cell.start = kept.start;
  cell.end = kept.end;
  return cell;
}

}  // namespace

Result<LaneIndex> LaneIndex::build(const store::TraceFile& file, const Selection& selection,
                                   std::atomic<double>& progress) {
  const TraceOutline& trace = file.outline();
  const ChunkSpan span = chunks_from(file, selection.window.start);
  LaneBuilder builder(trace, selection, std::vector<std::uint8_t>(lane_count(trace), 1),
                      AdaptiveGrain(file, span, progress));
  TRY(replay_in_parallel(file, span, worthwhile_workers(file, span), builder));

  LaneIndex index(file, selection);
  for (LaneCells& finest : builder.lanes) {
    constexpr std::size_t kFewCells = 4000;
    std::vector<Level>& levels = index.levels_.emplace_back();
    finest.shrink_to_fit();
    levels.push_back({0, std::move(finest)});
    for (const Nanos parts : {1 << 20, 1 << 17, 1 << 14, 1 << 11}) {
      const LaneCells& finer = levels.back().cells;
      if (finer.size() < std::max<std::size_t>(kFewCells, 3 * parts)) continue;
      Level level{selection.window.length() / parts, {}};
      append_part(level.cells, finer, selection.window, level.grain);
      levels.push_back(std::move(level));
    }
  }
  return index;
}

Result<std::optional<LaneIndex>> LaneIndex::sketch(const store::TraceFile& file, const Selection& selection) {
  const TraceOutline& trace = file.outline();
  std::optional<LaneIndex> index;
  if (!has_indexed_parts(file) || !selection.cpus.empty() ||
      selection.threads != TRY(select(trace, {})).threads)
    return index;
  const auto fresh = [&] {
    Sketch blank(trace.info.cpu_slots, trace.range.start);
    for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id)
      blank.add_thread(selection.has_thread(id));
    const double grains = std::min(kLeastGrainsInTrace, kMostCells / lane_count(trace));
    blank.set_grain(static_cast<Nanos>(static_cast<double>(trace.range.length()) / grains));
    return blank;
  };
  const auto decode = [&](const IndexPart& part, const TallyJoin& /*join*/) {
    std::optional<Sketch> later(std::in_place, trace.info.cpu_slots, trace.range.start);
    if (!Coder::decode(part.sketch, part.bounds(), *later)) later.reset();
    return later;
  };
  Sketch all = fresh();
  TRY(replay_with_index(file, selection, 0, all, fresh, decode));
  index = LaneIndex(file, selection);
  index->is_sketch_ = true;
  for (LaneCells& cells : all.lanes(selection.window))
    index->levels_.emplace_back().push_back({0, std::move(cells)});
  return index;
}

std::span<const LaneCell> LaneIndex::cells_of(LaneId lane, Nanos grain) const {
  const std::vector<Level>& levels = levels_[lane];
  return std::ranges::find_if(levels.rbegin(), levels.rend(),
                              [grain](const Level& level) { return level.grain <= grain; })
      ->cells;
}

Result<LaneAnswer> LaneIndex::answer(const LaneQuery& query) const {
  const Nanos grain = query.range.length() / query.columns;
  const std::uint64_t events = events_in(*file_, chunks_of(*file_, query.range));
  LaneAnswer answer;
  answer.lanes.resize(query.lanes.size());
  answer.could_be_sharper = is_sketch_;
  if (events <= (query.patient ? kEventsWithPatience : kEventsAtOnce)) {
    TRY(read_exactly(query, grain, answer));
    return answer;
  }
  for (std::size_t place = 0; place < query.lanes.size(); ++place) {
    LaneCells& cells = answer.lanes[place];
    append_part(cells, cells_of(query.lanes[place], grain), query.range, grain);
    const auto is_blurred = [grain](const LaneCell& cell) {
      return cell.is_mixed() && cell.length() > 2 * grain;
    };
    answer.could_be_sharper |= events <= kEventsWithPatience && std::ranges::any_of(cells, is_blurred);
  }
  return answer;
}

// The chunks of the range say nothing about a thread that sleeps through them, nor about how their last
// intervals end. Those parts are filled in from the index.
Result<> LaneIndex::read_exactly(const LaneQuery& query, Nanos grain, LaneAnswer& answer) const {
  constexpr std::size_t kMostArrows = 1000;
  const TraceOutline& trace = file_->outline();
  std::vector<std::uint8_t> wanted(lane_count(trace));
  for (const LaneId lane : query.lanes) wanted[lane] = 1;
  // Outside the range, one cell will do.
  LaneBuilder builder(trace, *selection_, std::move(wanted),
                      [&](Nanos time, std::size_t /*cells*/) -> LaneBuilder::Grain {
                        return time < query.range.start ? LaneBuilder::Grain{kEndOfTime, query.range.start}
                               : time < query.range.end ? LaneBuilder::Grain{grain, query.range.end}
                                                        : LaneBuilder::Grain{grain, kEndOfTime};
                      });
  builder.most_arrows = kMostArrows;
  builder.arrow_range = query.range;
  builder.has_work = query.has_work;
  Replay<LaneBuilder> pass(*file_, builder);
  const ChunkSpan span = chunks_of(*file_, query.range);
  for (std::size_t chunk = span.first; chunk < span.end; ++chunk) {
    if (query.is_unwanted && query.is_unwanted()) return Error{"The page has moved on."};
    TRY(pass.run({chunk, chunk + 1}));
  }

  for (std::size_t place = 0; place < query.lanes.size(); ++place) {
    const LaneId lane = query.lanes[place];
    const std::span<const LaneCell> exact = cells_in(builder.lanes[lane], query.range);
    LaneCells& cells = answer.lanes[place];
    const auto fill = [&](TimeRange gap) {
      for (const LaneCell& cell :
           gap.length() > 0 ? cells_in(cells_of(lane, 0), gap) : std::span<const LaneCell>()) {
        const bool is_last = gap.end == query.range.end, is_first = gap.start == query.range.start;
        append_cell(cells, cut_to(cell, {is_first ? cell.start : gap.start, is_last ? cell.end : gap.end}),
                    grain);
      }
    };
    const TimeRange covered = exact.empty() ? TimeRange{query.range.start, query.range.start}
                                            : TimeRange{exact.front().start, exact.back().end};
    fill({query.range.start, covered.start});
    cells.insert(cells.end(), exact.begin(), exact.end());
    const TimeRange rest{covered.end, query.range.end};
    const std::span<const LaneCell> known =
        rest.length() > 0 ? cells_in(cells_of(lane, 0), rest) : std::span<const LaneCell>();
    if (known.empty() || !known.front().is_mixed()) {
      fill(rest);
      continue;
    }

    // The last interval was too short to have a cell of its own, so the events will have told its state.
    const Nanos end = is_sketch_ ? rest.end : known.back().end;
    builder.lanes[lane].clear();
    if (lane >= trace.threads.size()) {
      const auto cpu = static_cast<CpuId>(lane - trace.threads.size());
      builder.on_core(cpu, pass.tracker().cores[cpu].holder, pass.tracker().cores[cpu].since, end);
    } else if (const ThreadState& thread = pass.tracker().threads[lane]; thread.alive()) {
      builder.on_interval(lane, thread, end, nullptr);
    }
    if (is_sketch_) {
      // A sketch cannot tell when the interval ends, and a mixed cell claims no length.
      if (builder.lanes[lane].empty()) fill(rest);
      for (LaneCell& cell : builder.lanes[lane]) cell.make_mixed();
    }
    cells.insert(cells.end(), builder.lanes[lane].begin(), builder.lanes[lane].end());
  }
  answer.has_arrows = builder.arrows.size() <= kMostArrows;
  if (answer.has_arrows) answer.arrows = std::move(builder.arrows);
  return Ok{};
}

}  // namespace schedwhy
