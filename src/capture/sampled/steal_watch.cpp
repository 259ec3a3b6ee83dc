#include "capture/sampled/steal_watch.hpp"

#include <algorithm>

#include "sys/machine.hpp"

namespace schedwhy {
namespace {

class StealWatch final : public Companion {
 public:
  explicit StealWatch(EventStream& stream) : stream_(stream) {}

  Result<> start(TraceInfo& info) override {
    if (!info.sees.wakeups) return Ok{};
    totals_ = steal_by_core(info.cpu_slots);
    read_at_ = monotonic_now();
    // A machine that has had none since boot is taken not to report it.
    watching_ = info.sees.steal = std::ranges::any_of(totals_, [](Nanos total) { return total > 0; });
    return Ok{};
  }

  void poll(Nanos now) override {
    if (now >= next_reading_) stop(now);
  }

  void stop(Nanos now) override {
    if (!watching_) return;
    const std::vector<Nanos> totals = steal_by_core(totals_.size());
    // The file grows with the cores and the interrupts. It may take a thousandth of our time.
    next_reading_ = now + std::clamp(1000 * (monotonic_now() - now), 90 * kMillisecond, kSecond);
    const Nanos covered = now - std::exchange(read_at_, now);
    for (std::size_t cpu = 0; cpu < totals.size(); ++cpu) {
      if (totals[cpu] <= totals_[cpu]) continue;
      const Nanos stolen = totals[cpu] - std::exchange(totals_[cpu], totals[cpu]);
      if (stolen == totals[cpu]) continue;  // the core was offline
      stream_.rare.add(now,
                       [=](EventBuilder& to) { to.steal(now, static_cast<CpuId>(cpu), covered, stolen); });
    }
  }

 private:
  EventStream& stream_;
  std::vector<Nanos> totals_;
  Nanos read_at_ = 0;
  Nanos next_reading_ = 0;
  bool watching_ = false;
};

}  // namespace

Result<std::unique_ptr<Companion>> open_steal_watch(EventStream& stream, const CaptureOptions& /*options*/) {
  return std::unique_ptr<Companion>(std::make_unique<StealWatch>(stream));
}

}  // namespace schedwhy
