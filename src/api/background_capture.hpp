#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "api/boundary.hpp"
#include "api/helper_thread.hpp"
#include "capture/source.hpp"
#include "sys/process.hpp"

namespace schedwhy::api {

// Takes the batches of a capture. It is called on the helper thread, with the capture's lock held.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual Result<> start(const TraceInfo& info) = 0;
  virtual Result<> add(const Batch& batch) = 0;
  // It is called before the last batches. Events from this time on do not count.
  virtual void set_end(Nanos /*end*/) {}
  virtual Result<> finish() { return Ok{}; }
  // It is called after `finish`, or after a failure.
  virtual void ended(const Result<>& /*outcome*/) {}
};

struct CapturePlan {
  // These check the caller's options. A pid of 0 is ours, and so is an empty list.
  static Result<CapturePlan> make(const char* source, std::size_t buffer_bytes);
  Result<> add_target(std::int32_t pid);
  Result<> add_targets(const std::int32_t* pids, std::size_t count, bool whole_system, bool no_inherit);

  std::string source;
  CaptureOptions options;
  std::vector<WatchedProcess> targets;  // it ends when all have exited
  Nanos duration = kEndOfTime;
  bool needs_switches = false;
};

// A source on a helper thread, which opens it, polls it and closes it.
class BackgroundCapture {
 public:
  using Lock = std::unique_lock<std::mutex>;

  BackgroundCapture() = default;
  ~BackgroundCapture() { stop(); }

  // Returns once events are being captured. The listener must outlive us.
  Result<> start(CapturePlan plan, Listener& listener);
  // Returns once the listener has finished and the kernel's objects are released.
  void stop();

  // Guards the listener, and the calls below.
  Lock lock() { return Lock(mutex_); }
  // Until the listener has had every event from before `time`, or the capture has ended. Fails if it has
  // failed, or at the deadline.
  Result<> wait_for(Lock& lock, Nanos time, Nanos deadline);
  bool has_ended() const { return outcome_.has_value(); }
  schedwhy_info info() const;

 private:
  void run();
  Result<> capture();
  Result<> begin(Source& source, const std::string& notice);
  // Returns the time at which the capture ends.
  Result<Nanos> poll_until_done(Source& source, const BatchSink& sink);
  Result<> take(const Batch& batch);
  void add_warnings(const std::vector<std::string>& warnings);

  CapturePlan plan_;
  Listener* listener_ = nullptr;

  std::mutex mutex_;
  std::condition_variable asked_;
  std::condition_variable advanced_;
  std::optional<TraceInfo> info_;
  std::optional<Result<>> outcome_;
  std::deque<std::string> warnings_{""};  // each holds those before it, which callers may still point to
  std::int64_t lost_events_ = 0;
  Nanos watermark_ = 0;
  Nanos end_ = kEndOfTime;
  Nanos polled_at_ = 0;
  Nanos early_poll_ = kEndOfTime;
  std::optional<Nanos> stop_asked_at_;

  std::mutex joining_;
  HelperThread thread_;
};

// Gives the info of any handle that has a member `capture`.
template <class Owner>
schedwhy_status write_info(Owner* owner, schedwhy_info* info) {
  return guarded([&]() -> Result<> {
    TRY(check_handle(owner));
    const BackgroundCapture::Lock lock = owner->capture.lock();
    return write_result(info, owner->capture.info());
  });
}

}  // namespace schedwhy::api
