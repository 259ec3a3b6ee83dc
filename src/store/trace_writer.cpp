#include "store/trace_writer.hpp"

namespace schedwhy {
namespace {

// Clears the fields that mean nothing in the thread's present state, so that they compress better.
ThreadState without_stale_fields(ThreadState thread) {
  if (!is_runnable(thread.state)) {
    thread.released = 0;
    thread.waker = {};
  }
  if (!thread.waits_at_site()) {
    thread.call = WaitCall::unknown;
    thread.site = kNoSite;
    thread.holder = kIdle;
    thread.site_inferred = false;
  }
  if (thread.early_wake == 0) thread.early_waker = {};
  return thread;
}

}  // namespace

TraceWriter::TraceWriter(store::BlockSink sink, const TraceInfo& info, ChunkLimits limits)
    : info_(info), limits_(limits), writer_(std::move(sink)), tracker_(info.cpu_slots, counter_) {
  counter_.range = {info.start, kEndOfTime};
  tracker_.reserve_threads(kFirstThread);
}

[[gnu::always_inline]] inline void TraceWriter::mention(ThreadId id) {
  if (!is_thread(id)) return;
  if (id >= marks_.size()) marks_.resize(id + 1);
  if (std::exchange(marks_[id], Mark::mentioned) == Mark::none) followed_.push_back(id);
}

[[gnu::always_inline]] inline void TraceWriter::append(const Event& event, const Batch& batch) {
  Event& stored = chunk_.batch.events.emplace_back(event);
  mention(event.thread);
  if (event.other_is_thread()) mention(event.other_thread());
  if (event.is_frequent()) [[likely]]
    return;

  if (event.has_note()) {
    chunk_.batch.attach_note(stored, batch.note_of(event));
    identities_[event.thread] = batch.note_of(event).thread;
  } else if (event.has_text()) {
    chunk_.batch.attach_text(stored, batch.text_of(event));
    chunk_.batch.attach_values(stored, batch.values_of(event));
  } else if (event.kind == EventKind::priority) {
    const auto known = identities_.find(event.thread);
    if (known != identities_.end()) known->second.priority = as_priority_change(event).priority;
  } else if (event.kind == EventKind::loss_begin) {
    next_full_checkpoint_ = 0;  // A loss changes the state of threads that no event mentions.
  }
}

Result<> TraceWriter::add(const Batch& batch) {
  counter_.counts.late_events += batch.late_events;
  if (batch.stacks) chunk_.batch.stacks = batch.stacks;
  for (const Event& event : batch.events) {
    // A note or a text takes about as much memory as sixteen events.
    constexpr std::size_t kEventsPerNote = 16;
    if (chunk_.batch.events.size() +
            kEventsPerNote * (chunk_.batch.notes.size() + chunk_.batch.texts.size()) >=
        limits_.events)
      TRY(flush(event.time, false));
    append(event, batch);
  }
  chunk_.batch.watermark = batch.watermark;
  if (batch.watermark - chunk_start_ >= limits_.span) TRY(flush(batch.watermark, false));
  return Ok{};
}

Result<> TraceWriter::close(bool complete) {
  if (counter_.range.end == kEndOfTime) set_end(watermark());
  TRY(flush(std::max(watermark(), counter_.range.end), true));
  return complete ? writer_.close(counter_.range.end) : Ok{};
}

// The tracker is one chunk behind the events, so it still holds the state at this chunk's start.
void TraceWriter::take_checkpoint(bool full) {
  Checkpoint& entry = chunk_.entry;
  entry = {.time = chunk_start_, .full = full, .cores = tracker_.cores, .threads = {}};
  for (const ThreadId id : followed_) {
    const ThreadState& thread = tracker_.threads[id];

    if (full || is_runnable(thread.state) || marks_[id] == Mark::mentioned)
      entry.threads.push_back({id, without_stale_fields(thread)});
  }
}

Result<> TraceWriter::flush(Nanos end, bool last) {
  const bool full = last || chunk_start_ >= next_full_checkpoint_;
  if (full) next_full_checkpoint_ = end + limits_.full_checkpoint_period;
  tracker_.reserve_threads(marks_.size());
  take_checkpoint(full);
  chunk_.batch.watermark = end;
  tracker_.apply(chunk_.batch);
  chunk_.counts = std::exchange(counter_.counts, {});
  if (const auto entry = indexer_ ? indexer_->add(chunk_, identities_, bytes_written(), last) : std::nullopt)
    TRY(writer_.write_index(*entry));
  TRY(writer_.write(chunk_, identities_));

  counts_ += chunk_.counts;
  chunk_.batch.clear();
  chunk_start_ = end;
  std::erase_if(followed_, [this](ThreadId id) {
    const bool dead = tracker_.threads[id].state == State::dead;
    marks_[id] = dead ? Mark::none : Mark::followed;
    if (dead) identities_.erase(id);
    return dead;
  });
  return Ok{};
}

}  // namespace schedwhy
