#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cli/flight/trace_shelf.hpp"
#include "record/flight_recorder.hpp"

namespace schedwhy::cli {

// Saves and explains incidents on a thread of its own, so that no slow disk keeps us from the kernel's
// buffers.
class Saver {
 public:
  struct Tally {
    std::int64_t saved = 0;
    std::int64_t left_out = 0;  // for want of a free number, or of time
    std::int64_t failed = 0;
  };

  Saver(TraceKeeper shelf, bool explains) : shelf_(std::move(shelf)), explains_(explains) {}
  Saver(const Saver&) = delete;
  ~Saver() { finish(); }

  Result<> start();
  void add(Incident incident);
  // Waits until all are saved.
  Tally finish();

 private:
  void work();
  void save(const Incident& incident);

  TraceKeeper shelf_;
  bool explains_;
  bool told_full_ = false;
  std::mutex mutex_;  // for the next three
  std::deque<Incident> waiting_;
  Tally tally_;
  bool closed_ = false;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace schedwhy::cli
