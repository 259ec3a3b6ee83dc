#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "api/conversions.hpp"
#include "base/descriptor.hpp"

namespace schedwhy::api {

// A notice with its own copy of all that it points to.
class KeptNotice {
 public:
  // Makes a notice that is about no thread.
  KeptNotice(std::int32_t kind, Nanos time, std::int64_t count);
  KeptNotice(const schedwhy_notice& notice, const Actor& by, const Actor& holder);

  // Valid until this object moves.
  const schedwhy_notice* get();
  schedwhy_notice& fields() { return notice_; }

 private:
  schedwhy_notice notice_{};
  Actor by_;
  Actor holder_;
  std::string name_;
  std::string by_name_;
  std::string holder_name_;
};

// Holds the notices between the capture, which must never wait, and a reader that may be slow.
class NoticeQueue {
 public:
  // `ready` is an eventfd. It is readable whenever `pop` would not wait.
  NoticeQueue(Descriptor ready, std::size_t capacity) : ready_(std::move(ready)), capacity_(capacity) {}

  // If the queue is full, the notice is dropped and counted.
  void push(KeptNotice notice);
  // Sets the error that `pop` returns once the queue is empty. Only the first call counts.
  void end(Error why);
  // Ends the queue at once, and discards the notices in it.
  void abandon();
  Result<KeptNotice> pop(Nanos deadline);
  int fd() const { return ready_.get(); }

 private:
  void announce();

  Descriptor ready_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<KeptNotice> notices_;
  std::optional<Error> end_;
  bool announced_ = false;
};

}  // namespace schedwhy::api
