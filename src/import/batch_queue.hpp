#pragma once

#include <array>
#include <condition_variable>
#include <future>
#include <mutex>
#include <system_error>

#include "store/trace_writer.hpp"

namespace schedwhy::imports {

// Hands batches to a writer on a thread of its own. The writer works in bursts, one for each chunk, so a few
// batches can wait meanwhile. Nothing else may use the writer until `finish` has returned.
class BatchQueue {
 public:
  explicit BatchQueue(TraceWriter& writer) : writer_(writer) {}
  BatchQueue(const BatchQueue&) = delete;
  ~BatchQueue() { close(); }

  // Takes the events, and leaves `batch` ready for the next ones. An error may be that of an earlier batch.
  Result<> add(Batch& batch) {
    if (!writing_.valid() && !start()) {
      TRY(writer_.add(batch));
      batch.clear();
      return Ok{};
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || added_ - written_ < batches_.size(); });
    if (closed_) {
      lock.unlock();
      return finish();
    }
    Batch& queued = batches_[added_++ % batches_.size()];
    std::swap(batch, queued);
    batch.clear();
    batch.watermark = queued.watermark;
    batch.stacks = queued.stacks;
    changed_.notify_all();
    return Ok{};
  }

  // Waits until every batch is written.
  Result<> finish() {
    close();
    return writing_.valid() ? writing_.get() : Ok{};
  }

 private:
  bool start() try {
    writing_ = std::async(std::launch::async, [this] {
      // However the writing ends, `add` must not wait for it any longer.
      const std::unique_ptr<BatchQueue, Closer> closer(this);
      return write_batches();
    });
    return true;
  } catch (const std::system_error&) {
    return false;
  }

  Result<> write_batches() {
    for (std::unique_lock lock(mutex_);;) {
      changed_.wait(lock, [this] { return closed_ || written_ < added_; });
      if (written_ == added_) return Ok{};
      const Batch& batch = batches_[written_ % batches_.size()];
      lock.unlock();
      TRY(writer_.add(batch));
      lock.lock();
      ++written_;
      changed_.notify_all();
    }
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }
  struct Closer {
    void operator()(BatchQueue* queue) const { queue->close(); }
  };

  TraceWriter& writer_;
  std::array<Batch, 4> batches_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t added_ = 0;
  std::size_t written_ = 0;
  bool closed_ = false;
  // This is the last member, so that its thread is joined before the others are destroyed.
  std::future<Result<>> writing_;
};

}  // namespace schedwhy::imports
