#include "record/flight/incident_saver.hpp"

#include "record/saving/numbered_traces.hpp"
#include "record/session/background.hpp"
#include "record/session/given_scheduling.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy {

Result<> IncidentSaver::start() {
  thread_ = TRY(start_thread([this] { work(); }));
  return Ok{};
}

void IncidentSaver::add(Incident incident) {
  constexpr std::size_t kMostWaiting = 4;  // each keeps its window in memory
  const std::lock_guard lock(mutex_);
  if (waiting_.size() < kMostWaiting) {
    waiting_.push_back(std::move(incident));
  } else {
    ++counts_.left_out;
  }
  changed_.notify_one();
}

IncidentSaver::Counts IncidentSaver::finish() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  return counts_;
}

void IncidentSaver::work() {
  lower_own_priority(kBackgroundNice);  // so that saving one stall does not cause the next
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const Incident incident = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    const ShortSteps steps;
    save(incident);
  }
}

void IncidentSaver::save(const Incident& incident) {
  Result<TraceKeeper::Saved> saved = keeper_.save(incident.window);
  const bool full = !saved && saved.error().code == kNoFreeTraceNumber;
  {
    const std::lock_guard lock(mutex_);
    ++(saved ? counts_.saved : full ? counts_.left_out : counts_.failed);
  }
  const bool still_full = std::exchange(was_full_, full) && full;
  if (!still_full) sink_(incident, std::move(saved));
}

}  // namespace schedwhy
