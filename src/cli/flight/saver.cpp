#include "cli/flight/saver.hpp"

#include "cli/command.hpp"
#include "cli/flight/incident_text.hpp"
#include "cli/live/background.hpp"
#include "cli/live/line_output.hpp"

namespace schedwhy::cli {

Result<> Saver::start() {
  thread_ = TRY(start_thread([this] { work(); }));
  return Ok{};
}

void Saver::add(Incident incident) {
  constexpr std::size_t kMostWaiting = 4;  // each keeps its window in memory
  const std::lock_guard lock(mutex_);
  if (waiting_.size() < kMostWaiting) {
    waiting_.push_back(std::move(incident));
  } else {
    ++tally_.left_out;
  }
  changed_.notify_one();
}

Saver::Tally Saver::finish() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  return tally_;
}

void Saver::work() {
  step_down_to(10);  // or saving one stall could cause the next
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const Incident incident = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    save(incident);
  }
}

void Saver::save(const Incident& incident) {
  Result<TraceKeeper::Saved> saved = shelf_.save(incident.window);
  const bool full = !saved && saved.error().code == kShelfIsFull;
  {
    const std::lock_guard lock(mutex_);
    ++(saved ? tally_.saved : full ? tally_.left_out : tally_.failed);
  }
  const bool told = std::exchange(told_full_, full) && full;
  if (stderr_is_stuck()) return;  // the next trace matters more than the words on this one
  if (saved) {
    tell_incident(incident, std::move(*saved), explains_);
  } else if (!told) {
    say(describe_trigger(incident) + " Not saved. " + saved.error().message);
  }
}

}  // namespace schedwhy::cli
