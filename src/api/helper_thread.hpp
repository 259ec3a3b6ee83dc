#pragma once

#include <pthread.h>

#include <functional>
#include <optional>

#include "base/result.hpp"

namespace schedwhy::api {

// A thread of ours in the host's process. No signal is delivered to it, and it is never real-time.
class HelperThread {
 public:
  HelperThread() = default;
  HelperThread(const HelperThread&) = delete;
  ~HelperThread() { join(); }

  // `body` must not throw.
  Result<> start(std::function<void()> body);
  void join();
  // Only the thread itself may call this. It may then destroy this object as the last thing that it does.
  void detach();
  bool is_caller() const;

 private:
  static void* run(void* self);

  std::function<void()> body_;
  std::optional<pthread_t> thread_;
};

}  // namespace schedwhy::api
