#pragma once

#include <future>
#include <span>

#include "state/resume.hpp"
#include "state/tracker.hpp"
#include "store/reader.hpp"

namespace schedwhy {

struct ChunkSpan {
  std::size_t first = 0;
  std::size_t end = 0;
};

// Returns the chunks from the last one that gives every thread's state at `time`. They run to the end of the
// file whatever the window, since a later event can show that an earlier state was wrong.
ChunkSpan chunks_from(const store::TraceFile& file, Nanos time);
// Returns the chunks from the one that holds `time`. That is enough for the cores and their queues, but not
// for sleeping threads.
ChunkSpan chunks_for_cores_from(const store::TraceFile& file, Nanos time);

std::uint64_t events_in(const store::TraceFile& file, ChunkSpan span);
// Divides the span into consecutive parts with about as many events each.
std::vector<ChunkSpan> divide(const store::TraceFile& file, ChunkSpan span, std::size_t parts);
// Returns how many threads are worth starting for a parallel replay.
std::size_t worthwhile_workers(const store::TraceFile& file, ChunkSpan span);

// One pass over consecutive chunks.
template <class Observer>
class Replay {
 public:
  Replay(const store::TraceFile& file, Observer& observer)
      : file_(file), reader_(file), tracker_(file.outline().info.cpu_slots, observer), resumer_(tracker_) {
    tracker_.reserve_threads(file.outline().threads.size());
  }

  Result<> run(ChunkSpan span) {
    for (std::size_t index = span.first; index < span.end; ++index) {
      (void)TRY(enter(index));
      for (bool more = true; more;) {
        more = TRY(step());
        stopped_early_ = tracker_.observer.satisfied(reached_);
        if (stopped_early_) return Ok{};
      }
    }
    return Ok{};
  }

  // `enter` and `step` are the parts of `run`, for a caller that sets the pace. The checkpoint is valid until
  // the next chunk.
  Result<const Checkpoint*> enter(std::size_t index) {
    const bool is_first = std::exchange(chunk_, &file_.chunks()[index]) == nullptr;
    if (chunk_->after_damage && (!is_first || index == 0)) resumer_.skip_from(reached_);
    const Checkpoint* entry = TRY(reader_.open(index));
    resumer_.restore(*entry);
    tracker_.observer.on_checkpoint(*entry);
    return entry;
  }
  // Applies a few more events. Returns false once the chunk has no more.
  Result<bool> step() {
    const Batch* batch = TRY(reader_.next());
    if (batch != nullptr) tracker_.apply(*batch);
    reached_ = batch != nullptr ? batch->watermark : chunk_->range.end;
    return batch != nullptr;
  }
  Nanos reached() const { return reached_; }

  const Tracker<Observer>& tracker() const { return tracker_; }

  // Does the same as `run`, with several threads. `fresh` returns an observer that has seen no event. The
  // observer's `absorb(later, boundary)` must merge in one that saw the time after the boundary.
  template <class Fresh>
  Result<> run_in_parallel(ChunkSpan span, std::size_t workers, Fresh fresh) {
    // Bridging a damaged part needs the states from before it, which only a single pass has.
    const std::vector<ChunkSpan> parts = divide(file_, span, file_.outline().damaged.empty() ? workers : 1);
    if (parts.size() <= 1) return run(span);

    // The alignment keeps two workers from sharing a cache line.
    struct alignas(128) Worker {
      Worker(const store::TraceFile& file, Fresh& fresh) : observer(fresh()), pass(file, observer) {}
      Observer observer;
      Replay pass;
      std::future<Result<>> done;  // last, so that it is waited for before the rest is destroyed
    };
    std::vector<std::unique_ptr<Worker>> others;
    for (const ChunkSpan part : std::span(parts).subspan(1)) {
      Worker& worker = *others.emplace_back(std::make_unique<Worker>(file_, fresh));
      worker.done = std::async(std::launch::async | std::launch::deferred,
                               [&worker, part] { return worker.pass.run(part); });
    }
    TRY(run(parts.front()));
    for (const auto& worker : others) {
      TRY(worker->done.get());
      absorb(worker->pass);
    }
    return Ok{};
  }

  // Passes over chunks that the observer has learnt of in another way. `end` has the states after them, of
  // the threads that they mention.
  void skip_to(const Checkpoint& end) {
    for (const Checkpoint::Entry& entry : end.threads) tracker_.threads[entry.id] = entry.state;
    tracker_.cores = end.cores;
    reached_ = end.time;
  }

  void finish() {
    const Nanos end = stopped_early_ ? reached_ : std::max(reached_, file_.outline().range.end);
    if (reached_ < end) resumer_.skip_from(reached_);
    resumer_.give_up_on_stale_threads();
    tracker_.finish(end);
  }

 private:
  // Merges in a replay of the chunks right after ours, and continues from its end.
  void absorb(const Replay& later) {
    tracker_.observer.absorb(later.tracker_.observer, reached_);
    for (std::size_t id = kFirstThread; id < tracker_.threads.size(); ++id) {
      if (later.tracker_.threads[id].state != State::absent)
        tracker_.threads[id] = later.tracker_.threads[id];
    }
    tracker_.cores = later.tracker_.cores;
    reached_ = later.reached_;
  }

  const store::TraceFile& file_;
  store::ChunkReader reader_;
  const store::ChunkPlace* chunk_ = nullptr;
  Tracker<Observer> tracker_;
  Resumer<Observer> resumer_;
  Nanos reached_ = 0;
  bool stopped_early_ = false;
};

template <class Observer>
Result<> replay(const store::TraceFile& file, ChunkSpan span, Observer& observer) {
  Replay<Observer> pass(file, observer);
  TRY(pass.run(span));
  pass.finish();
  return Ok{};
}

// Gives the same answer as `replay`, with several threads. The observer must be copyable before its first
// event, and have an `absorb` as for `Replay::run_in_parallel`.
template <class Observer>
Result<> replay_in_parallel(const store::TraceFile& file, ChunkSpan span, std::size_t workers,
                            Observer& observer) {
  Replay<Observer> pass(file, observer);
  TRY(pass.run_in_parallel(span, workers, [&observer] { return observer; }));
  pass.finish();
  return Ok{};
}

}  // namespace schedwhy
