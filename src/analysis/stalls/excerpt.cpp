#include "analysis/stalls/excerpt.hpp"

#include "analysis/stalls/attribution.hpp"
#include "replay/replay.hpp"

namespace schedwhy {

// Reads on until each thread's interval at the end of its ranges has ended, and any samples have come that
// could change the answer.
class Excerpt::FirstReading : public History {
 public:
  FirstReading(Excerpt& excerpt, std::span<const ThreadRange> ranges, std::size_t slice_items)
      : History(excerpt.file_->outline(), excerpt.hull_),
        excerpt_(excerpt),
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
    if (end <= excerpt_.hull_.start || wanted_until_[id] == kNotWanted) return;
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
    const Nanos delay = needs_samples_ && is_long(0, kEndOfTime) ? kSampleDelay : 0;
    if (open_threads_ == 0 && time > excerpt_.hull_.end + delay) {
      excerpt_.last_batch_ = batches_;
      return true;
    }
    if (size() < kept_ + slice_items_) return false;
    end_slice();
    excerpt_.slice_ends_.push_back(batches_);
    slice_times_.push_back(time);
    return !outcome;
  }

  // Notes each entry for the first slice that reaches the end of the entry before it.
  void end_slice() {
    const std::size_t slice = slice_times_.size();
    drain([&](const Entry& entry) {
      std::vector<Nanos>& ends = ends_[entry.item.index()];
      if (entry.owner >= ends.size()) ends.resize(entry.owner + 1);
      const Nanos needed_from = std::exchange(ends[entry.owner], entry.end());
      if (slice == 0 || needed_from > slice_times_.back()) return;
      const auto first = std::ranges::lower_bound(slice_times_, needed_from) - slice_times_.begin();
      excerpt_.lookahead_.add(static_cast<std::size_t>(first), {entry, slice});
    });
    kept_ = size();
    outcome = excerpt_.lookahead_.make_room();
  }

  Result<> outcome = Ok{};

 private:
  static constexpr Nanos kNotWanted = -1;

  bool is_long(Nanos start, Nanos end) const {
    return excerpt_.hull_.clip(start, end).length() >= kMillisecond;
  }

  Excerpt& excerpt_;
  std::size_t slice_items_;
  std::vector<Nanos> wanted_until_;  // by id
  std::size_t open_threads_ = 0;
  bool needs_samples_;
  std::uint64_t batches_ = 0;
  std::size_t kept_ = 0;            // from the slices before
  std::vector<Nanos> slice_times_;  // where each ended
  // Where the last entry of each list ended, by its kind and then its owner.
  std::array<std::vector<Nanos>, std::variant_size_v<decltype(Entry::item)>> ends_;
};

// Replays the same batches as the first reading did, and so meets the same entries in the same slices.
class Excerpt::Pass : public History {
 public:
  Pass(const Excerpt& excerpt, const Visit& visit)
      : History(excerpt.file_->outline(), excerpt.hull_), excerpt_(excerpt), visit_(visit) {
    use_samples_of(excerpt.history_);
  }

  bool satisfied(Nanos time) {
    if (++batches_ == excerpt_.last_batch_) return true;
    if (slice_ == excerpt_.slice_ends_.size() || batches_ < excerpt_.slice_ends_[slice_]) return false;
    std::erase_if(ahead_, [this](const Lookahead::Record& record) { return record.arrival <= slice_; });
    outcome = excerpt_.lookahead_.read(slice_++, ahead_);
    if (!outcome) return true;
    for (const Lookahead::Record& record : ahead_) append(record.entry);
    wants_more = visit_(*this, time);
    for (const Lookahead::Record& record : ahead_) take_back(record.entry);
    forget_before(time);
    return !wants_more;
  }

  Result<> outcome = Ok{};
  bool wants_more = true;

 private:
  const Excerpt& excerpt_;
  const Visit& visit_;
  std::uint64_t batches_ = 0;
  std::size_t slice_ = 0;
  std::vector<Lookahead::Record> ahead_;
};

Excerpt::Excerpt(const store::TraceFile& file, TimeRange hull, std::size_t slice_items)
    : file_(&file), hull_(hull), history_(file.outline(), hull), lookahead_(slice_items / 16) {}

Result<Excerpt> Excerpt::read(const store::TraceFile& file, std::span<const ThreadRange> ranges,
                              std::size_t slice_items) {
  TimeRange hull = ranges.front().range;
  for (const ThreadRange& wanted : ranges)
    hull = {std::min(hull.start, wanted.range.start), std::max(hull.end, wanted.range.end)};
  Excerpt excerpt(file, hull, slice_items);
  FirstReading reading(excerpt, ranges, std::max(slice_items, file.outline().threads.size()));
  // A thread that sleeps through a chunk is in its checkpoint only now and then, but is in that of its
  // wake-up.
  TRY(replay(file, chunks_for_cores_from(file, hull.start), reading));
  if (reading.outcome && !excerpt.slice_ends_.empty()) {
    reading.end_slice();
    reading.release_lists();
  }
  TRY(reading.outcome);
  excerpt.history_ = std::move(static_cast<History&>(reading));
  return excerpt;
}

Result<> Excerpt::pass(const Visit& visit) const {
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
