#include "import/wake_cpu_resolver.hpp"

namespace schedwhy::imports {
namespace {

// This many events take 32 MiB. If a wait lasts longer than that, it is put on the core that the thread last
// ran on.
constexpr std::size_t kMostHeld = 1 << 20;
// A core that goes idle this soon after a waking may have raced with it.
constexpr Nanos kRace = kMillisecond;
// An idle core starts a thread that is sent to it sooner than this, even in a slow virtual machine.
constexpr Nanos kSlowestStart = 10 * kMillisecond;

}  // namespace

std::span<const ForeignEvent> WakeCpuResolver::pass(std::span<const ForeignEvent> events) {
  for (const ForeignEvent& event : events) {
    if (event.kind == ForeignEvent::Kind::waking) last_waking_[event.tid] = first_held_ + held_.size();
    if (event.kind == ForeignEvent::Kind::context_switch) on_switch(event);
    held_.push_back(event);
  }
  const auto awaits_its_run = [this](const ForeignEvent& oldest) {
    return oldest.kind == ForeignEvent::Kind::waking && last_waking_[oldest.tid] == first_held_;
  };
  settled_.clear();
  while (!held_.empty() && (events.empty() || held_.size() > kMostHeld || !awaits_its_run(held_.front()))) {
    settled_.push_back(held_.front());
    held_.pop_front();
    ++first_held_;
  }
  return settled_;
}

void WakeCpuResolver::on_switch(const ForeignEvent& event) {
  if (const std::uint64_t number = std::exchange(last_waking_[event.other], 0); number >= first_held_) {
    ForeignEvent& waking = held_[static_cast<std::size_t>(number - first_held_)];
    if (!was_pulled(waking, event)) waking.more = event.cpu + 1U;
  }
  cores_[event.cpu] = {event.other == 0, event.time};
}

// Whether the core that ran the thread pulled it from another core's queue. A core that was idle during the
// wait cannot have had the thread in its own queue.
bool WakeCpuResolver::was_pulled(const ForeignEvent& waking, const ForeignEvent& run) const {
  const Core& core = cores_[run.cpu];
  if ((!core.idle && run.tid != 0) || cores_[waking.arg].idle) return false;
  return core.since - waking.time > kRace || run.time - waking.time > kSlowestStart;
}

}  // namespace schedwhy::imports
