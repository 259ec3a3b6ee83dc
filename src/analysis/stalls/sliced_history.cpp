#include "analysis/stalls/sliced_history.hpp"

#include "analysis/stalls/attribution.hpp"
#include "base/fraction.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// The lookahead keeps this share of a slice's items in memory, and the rest in a file.
constexpr Fraction kLookaheadInMemory{1, 16};

}  // namespace

// Reads the file for the first time. It continues until each thread's last wanted interval has ended, and
// until any samples that could change the answer have arrived.
class SlicedHistory::FirstReading : public History {
 public:
  FirstReading(SlicedHistory& sliced, std::span<const ThreadRange> ranges, std::size_t slice_items)
      : History(sliced.file_->outline(), sliced.hull_),
        sliced_(sliced),
        slice_items_(slice_items),
        wanted_until_(trace().threads.size(), kNotWanted),
        needs_samples_(!trace().info.sees.throttling) {
    for (const ThreadRange& wanted : ranges) {
      Nanos& until = wanted_until_[wanted.thread];
      open_threads_ += until == kNotWanted ? 1 : 0;
      until = std::max(until, wanted.range.end);
    }
  }

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    History::on_interval(id, was, end, cause);
    if (end <= sliced_.hull_.start || wanted_until_[id] == kNotWanted) return;
    needs_samples_ |= was.state != State::queued && is_long(was.since, end);
    if (end < wanted_until_[id]) return;
    wanted_until_[id] = kNotWanted;
    --open_threads_;
  }
  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    History::on_core(cpu, holder, start, end);
    needs_samples_ |= holder == kIdle && is_long(start, end);
  }
  bool satisfied(Nanos time) {
    ++batches_;
    const bool needs_clocks = trace().info.sees.frequency || trace().info.sees.firmware;
    const Nanos delay = needs_clocks || (needs_samples_ && is_long(0, kEndOfTime)) ? kSampleDelay : 0;
    if (open_threads_ == 0 && time > sliced_.hull_.end + delay) {
      sliced_.last_batch_ = batches_;
      return true;
    }
    if (size() < kept_ + slice_items_) return false;
    end_slice();
    sliced_.slice_ends_.push_back(batches_);
    slice_times_.push_back(time);
    return !outcome;
  }

  // Saves the entries that an earlier slice needs. A slice needs an entry once it reaches the end of the
  // entry before it in the same list.
  void end_slice() {
    const std::size_t slice = slice_times_.size();
    drain([&](const Entry& entry) {
      std::vector<Nanos>& ends = ends_[entry.item.index()];
      if (entry.owner >= ends.size()) ends.resize(entry.owner + 1);
      const Nanos needed_from = std::exchange(ends[entry.owner], entry.end());
      if (slice == 0 || needed_from > slice_times_.back()) return;
      const auto first = std::ranges::lower_bound(slice_times_, needed_from) - slice_times_.begin();
      sliced_.lookahead_.add(static_cast<std::size_t>(first), {entry, slice});
    });
    kept_ = size();
    outcome = sliced_.lookahead_.make_room();
  }

  Result<> outcome = Ok{};

 private:
  static constexpr Nanos kNotWanted = -1;

  // Whether an interval is long enough for a sample of throttling or of stolen time to change its cause.
  bool is_long(Nanos start, Nanos end) const { return sliced_.hull_.clip(start, end).length() >= kLongIdle; }

  SlicedHistory& sliced_;
  std::size_t slice_items_;
  std::vector<Nanos> wanted_until_;  // by id
  std::size_t open_threads_ = 0;
  bool needs_samples_;
  std::uint64_t batches_ = 0;
  std::size_t kept_ = 0;            // the items that are left from earlier slices
  std::vector<Nanos> slice_times_;  // the time at which each slice ended
  // The end of the last entry of each list, by the kind of entry and then by its owner.
  std::array<std::vector<Nanos>, std::variant_size_v<decltype(Entry::item)>> ends_;
};

// Replays the same batches as the first reading did, and so meets the same entries in the same slices.
class SlicedHistory::Pass : public History {
 public:
  Pass(const SlicedHistory& sliced, const Visit& visit)
      : History(sliced.file_->outline(), sliced.hull_), sliced_(sliced), visit_(visit) {
    use_samples_of(sliced.history_);
  }

  bool satisfied(Nanos time) {
    if (++batches_ == sliced_.last_batch_) return true;
    if (slice_ == sliced_.slice_ends_.size() || batches_ < sliced_.slice_ends_[slice_]) return false;
    std::erase_if(ahead_, [this](const Lookahead::Record& record) { return record.arrival <= slice_; });
    outcome = sliced_.lookahead_.read(slice_++, ahead_);
    if (!outcome) return true;
    for (const Lookahead::Record& record : ahead_) append(record.entry);
    wants_more = visit_(*this, time);
    for (const Lookahead::Record& record : ahead_) remove_last(record.entry);
    forget_before(time);
    return !wants_more;
  }

  Result<> outcome = Ok{};
  bool wants_more = true;

 private:
  const SlicedHistory& sliced_;
  const Visit& visit_;
  std::uint64_t batches_ = 0;
  std::size_t slice_ = 0;
  std::vector<Lookahead::Record> ahead_;
};

SlicedHistory::SlicedHistory(const store::TraceFile& file, TimeRange hull, std::size_t slice_items)
    : file_(&file),
      hull_(hull),
      history_(file.outline(), hull),
      lookahead_(kLookaheadInMemory.of(slice_items)) {}

Result<SlicedHistory> SlicedHistory::read(const store::TraceFile& file, std::span<const ThreadRange> ranges,
                                          std::size_t slice_items) {
  TimeRange hull = ranges.front().range;
  for (const ThreadRange& wanted : ranges)
    hull = {std::min(hull.start, wanted.range.start), std::max(hull.end, wanted.range.end)};
  SlicedHistory sliced(file, hull, slice_items);
  FirstReading reading(sliced, ranges, std::max(slice_items, file.outline().threads.size()));
  // It is enough to start at the chunk of the first stall. Its checkpoint may lack a thread that sleeps
  // through it, but the checkpoint of the chunk with the wake-up has that thread.
  TRY(replay(file, chunks_for_cores_from(file, hull.start), reading));
  if (reading.outcome && !sliced.slice_ends_.empty()) {
    reading.end_slice();
    reading.release_lists();
  }
  TRY(reading.outcome);
  sliced.history_ = std::move(static_cast<History&>(reading));
  return sliced;
}

Result<> SlicedHistory::pass(const Visit& visit) const {
  if (slice_ends_.empty()) {
    visit(history_, kAllKnown);
    return Ok{};
  }
  Pass pass(*this, visit);
  TRY(replay(*file_, chunks_for_cores_from(*file_, hull_.start), pass));
  TRY(pass.outcome);
  if (pass.wants_more) visit(pass, kAllKnown);
  return Ok{};
}

}  // namespace schedwhy
