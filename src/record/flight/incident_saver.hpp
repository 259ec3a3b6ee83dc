#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "record/flight/flight_recorder.hpp"
#include "record/saving/trace_keeper.hpp"

namespace schedwhy {

// Saves incidents on a thread of its own, so that a slow disk never keeps us from reading the kernel's
// buffers.
class IncidentSaver {
 public:
  struct Counts {
    std::int64_t saved = 0;
    std::int64_t left_out = 0;  // no number was free, or too many incidents were waiting
    std::int64_t failed = 0;
  };
  // Called on that thread with the file of each incident, or with the reason why there is none. While no
  // number is free, only the first incident is passed on.
  using Sink = std::function<void(const Incident&, Result<TraceKeeper::Saved>)>;

  IncidentSaver(TraceKeeper keeper, Sink sink) : keeper_(std::move(keeper)), sink_(std::move(sink)) {}
  IncidentSaver(const IncidentSaver&) = delete;
  ~IncidentSaver() { finish(); }

  Result<> start();
  void add(Incident incident);
  // Waits until all are saved.
  Counts finish();

 private:
  void work();
  void save(const Incident& incident);

  TraceKeeper keeper_;
  Sink sink_;
  bool was_full_ = false;
  std::mutex mutex_;  // guards the next three
  std::deque<Incident> waiting_;
  Counts counts_;
  bool closed_ = false;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace schedwhy
