#include "analysis/index/part_writer.hpp"

#include "analysis/index/part.hpp"
#include "analysis/lanes/sketch.hpp"

namespace schedwhy {
namespace {

// The parts may take this much of the index's room. The rest is for the results about the whole trace.
constexpr double kRoomOfParts = 0.7;
// A part that is too large for its chunks goes on to twice the events. One that outgrows either of these is
// given up, which bounds the recorder's memory and the work that a kill can lose.
constexpr std::size_t kMostThreadsOfPart = 50'000;
constexpr std::uint64_t kMostGrowthOfPart = 32;
// A cell of the sketch takes about ten bytes and an event one or two, so the sketch adds about 2% to the
// file.
constexpr double kEventsForEachCell = 256;

// The sums of the chunks since the last part.
class OpenPart {
 public:
  OpenPart(const TraceInfo& info, Nanos start, Nanos long_from)
      : has_targets_(info.has_targets),
        sums_{{},
              Tally({info.cpu_slots, {info.start, kEndOfTime}, {}, start}, long_from),
              Sketch(info.cpu_slots, info.start),
              {start, start}},
        tracker_(info.cpu_slots, sums_),
        resumer_(tracker_) {}

  // `own_ids` has the part's id for each of the writer's, or 0.
  void add(const store::Chunk& chunk, const store::Identities& identities, std::vector<ThreadId>& own_ids) {
    const auto own_id = [&](ThreadId id) {
      if (!is_thread(id)) return id;
      if (id >= own_ids.size()) own_ids.resize(id + 1);
      if (own_ids[id] == 0) own_ids[id] = add_thread(id, identities);
      return own_ids[id];
    };
    Checkpoint entry = chunk.entry;
    store::each_thread_id(entry, [&](ThreadId& id) { id = own_id(id); });
    batch_.notes = chunk.batch.notes;
    batch_.events = chunk.batch.events;
    for (Event& event : batch_.events) {
      event.thread = own_id(event.thread);
      if (event.other_is_thread()) event.set_other_thread(own_id(event.other_thread()));
    }
    set_grain(entry);
    tracker_.reserve_threads(part_.ids.size());
    resumer_.restore(entry);
    tracker_.apply(batch_);
    sums_.reach.end = part_.end.time = chunk.batch.watermark;
    events += batch_.events.size();
    ++chunks_;
  }

  store::IndexEntry entry() {
    part_.reach = sums_.reach;
    part_.end.cores = tracker_.cores;
    part_.end.threads.clear();
    for (ThreadId id = kFirstThread; id < tracker_.threads.size(); ++id) {
      if (tracker_.threads[id].state != State::absent)
        part_.end.threads.push_back({id, tracker_.threads[id]});
    }
    part_.tally = Coder::encode(sums_.tally);
    part_.sketch = Coder::encode(sums_.sketch);
    return store::IndexEntry::of(IndexPart::key(), chunks_, part_.encode());
  }

  std::span<const ThreadId> writers_ids() const { return std::span(part_.ids).subspan(kFirstThread); }

  std::uint64_t events = 0;

 private:
  struct Sums : Observer {
    Tally tally;
    Sketch sketch;
    TimeRange reach;

    void see_states(const std::vector<ThreadState>& states) { tally.see_states(states); }
    [[gnu::always_inline]] void on_event(const Event& event, const Batch& batch) {
      tally.on_event(event, batch);
      if (event.kind == EventKind::steal) [[unlikely]]
        reach.start = std::clamp<Nanos>(event.time - as_steal(event).covered, 0, reach.start);
    }
    [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                            const Event* cause) {
      tally.on_interval(id, was, end, cause);
      sketch.on_interval(id, was, end, cause);
    }
    [[gnu::always_inline]] void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
      tally.on_core(cpu, holder, start, end);
      sketch.on_core(cpu, holder, start, end);
    }
    [[gnu::always_inline]] void on_queue(CpuId cpu, ThreadId id, Nanos time, int change) {
      tally.on_queue(cpu, id, time, change);
    }
  };

  ThreadId add_thread(ThreadId id, const store::Identities& identities) {
    const auto found = identities.find(id);
    const bool is_known = found != identities.end();
    const Tally::Traits traits{!has_targets_ || (is_known && found->second.target),
                               is_known && found->second.kernel};
    sums_.tally.add_thread(traits);
    sums_.sketch.add_thread(traits.is_selected);
    part_.traits.push_back(traits);
    part_.ids.push_back(id);
    return static_cast<ThreadId>(part_.ids.size() - 1);
  }

  // The checkpoint lists the threads that the chunk mentions, and so its busy lanes.
  void set_grain(const Checkpoint& entry) {
    if (batch_.events.empty()) return;
    const auto lanes = static_cast<double>(entry.threads.size() + entry.cores.size());
    const auto length = static_cast<double>(batch_.events.back().time - batch_.events.front().time);
    const double grain = length * lanes * kEventsForEachCell / static_cast<double>(batch_.events.size());
    sums_.sketch.set_grain(static_cast<Nanos>(std::min(grain, static_cast<double>(kEndOfTime))));
  }

  bool has_targets_;
  IndexPart part_;
  std::uint32_t chunks_ = 0;
  Sums sums_;
  Tracker<Sums> tracker_;
  Resumer<Sums> resumer_;
  Batch batch_;
};

class PartWriter final : public Indexer {
 public:
  PartWriter(TraceInfo info, Nanos long_from, IndexLimits limits)
      : info_(std::move(info)), long_from_(long_from), limits_(limits), due_(limits.events) {}

  // The last chunk is in no part. It reaches past the trace's end, so that a reader would not use that part.
  std::optional<store::IndexEntry> add(const store::Chunk& chunk, const store::Identities& identities,
                                       std::uint64_t file_size, bool is_last) override {
    std::optional<store::IndexEntry> entry;
    if (open_ && (open_->events >= due_ || (is_last && all_events_ >= limits_.events) || is_too_large()))
      entry = try_to_close(file_size);
    if (is_last) return entry;
    if (!open_) open_.emplace(info_, chunk.entry.time, long_from_);
    open_->add(chunk, identities, own_ids_);
    all_events_ += chunk.batch.events.size();
    return entry;
  }

 private:
  bool is_too_large() const {
    return open_->writers_ids().size() > kMostThreadsOfPart ||
           open_->events >= kMostGrowthOfPart * limits_.events;
  }

  std::optional<store::IndexEntry> try_to_close(std::uint64_t file_size) {
    std::optional<store::IndexEntry> entry = open_->entry();
    const std::uint64_t size = store::make_index_block(*entry, {~0ULL}).size();
    const double room = kRoomOfParts * limits_.share * static_cast<double>(file_size - bytes_);
    if (static_cast<double>(bytes_ + size) <= room) {
      bytes_ += size;
    } else if (is_too_large()) {
      entry.reset();
    } else {
      due_ = 2 * open_->events;
      return std::nullopt;
    }
    for (const ThreadId id : open_->writers_ids()) own_ids_[id] = 0;
    open_.reset();
    due_ = limits_.events;
    return entry;
  }

  TraceInfo info_;
  Nanos long_from_;
  IndexLimits limits_;
  std::uint64_t due_;  // The open part is tried when it has so many events.
  std::uint64_t all_events_ = 0;
  std::uint64_t bytes_ = 0;  // of the parts so far
  std::optional<OpenPart> open_;
  std::vector<ThreadId> own_ids_;
};

}  // namespace

std::unique_ptr<Indexer> make_part_writer(const TraceInfo& info, Nanos long_from, IndexLimits limits) {
  return info.sees.switches ? std::make_unique<PartWriter>(info, long_from, limits) : nullptr;
}

}  // namespace schedwhy
