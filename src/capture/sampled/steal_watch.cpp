#include "capture/sampled/steal_watch.hpp"

#include <algorithm>

#include "sys/machine.hpp"

namespace schedwhy {
namespace {

class StealWatch final : public AuxiliarySource {
 public:
  explicit StealWatch(EventStream& stream) : stream_(stream) {}

  Result<> start(TraceInfo& info) override {
    if (!info.sees.wakeups) return Ok{};
    totals_ = steal_by_core(info.cpu_slots);
    read_at_ = monotonic_now();
    // If there has been no steal time since boot, assume that this machine does not report it.
    watching_ = info.sees.steal = std::ranges::any_of(totals_, [](Nanos total) { return total > 0; });
    return Ok{};
  }

  void poll(Nanos now) override {
    if (now >= next_reading_) stop(now);
  }

  void stop(Nanos now) override {
    if (!watching_) return;
    const std::vector<Nanos> totals = steal_by_core(totals_.size());
    // Within these bounds, the readings take a thousandth of our time.
    constexpr Nanos kPausePerWork = 1000;
    constexpr Nanos kShortestPause = 90 * kMillisecond;
    constexpr Nanos kLongestPause = kSecond;
    // /proc/stat grows with the number of cores and interrupts, so the pause depends on how long the reading
    // took.
    next_reading_ = now + std::clamp(kPausePerWork * (monotonic_now() - now), kShortestPause, kLongestPause);
    const Nanos covered = now - std::exchange(read_at_, now);
    for (std::size_t cpu = 0; cpu < totals.size(); ++cpu) {
      if (totals[cpu] <= totals_[cpu]) continue;
      const Nanos stolen = totals[cpu] - std::exchange(totals_[cpu], totals[cpu]);
      // The last total was 0, which means that the core was offline.
      if (stolen == totals[cpu]) continue;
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

Result<std::unique_ptr<AuxiliarySource>> open_steal_watch(EventStream& stream,
                                                          const CaptureOptions& /*options*/) {
  return std::unique_ptr<AuxiliarySource>(std::make_unique<StealWatch>(stream));
}

}  // namespace schedwhy
