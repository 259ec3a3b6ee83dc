#pragma once

#include <vector>

#include "event/checkpoint.hpp"
#include "event/trace_info.hpp"

namespace schedwhy {

// A limit is sampled again and again, so a sample holds no longer than this.
constexpr Nanos kLongestFirmwareSample = 3 * kFirmwarePeriod;

// How fast the cores were on which a thread ran. The sums are weighted by time.
struct RunSpeed {
  Nanos ran = 0;
  double capacity_sum = 0;  // With 1 for the biggest core.
  // The rest is about the part of `ran` whose clock is known.
  Nanos clocked = 0;
  double frequency_sum = 0;
  double top_frequency_sum = 0;
  double speed_sum = 0;  // With 1 for the biggest core at its top clock.

  FirmwareFlags firmware;  // Those of all samples that slowed the runs.
  Nanos under_firmware = 0;
  Nanos lost_to_firmware = 0;
  bool near_edge = false;  // Some of it lies between two samples of which only one had the firmware's limit.
  CpuId cpu = 0;           // of the longest run
  Nanos longest = 0;

  bool has_clock() const { return clocked > 0 && 2 * clocked >= ran; }
  double capacity() const { return ran > 0 ? capacity_sum / static_cast<double>(ran) : 1; }
  // These three need `has_clock`.
  double frequency() const { return frequency_sum / static_cast<double>(clocked); }
  double top_frequency() const { return top_frequency_sum / static_cast<double>(clocked); }
  double speed() const { return speed_sum / static_cast<double>(clocked); }
};

// The clocks of the cores during some time.
class SpeedLog {
 public:
  // Keeps what bears on `wanted`.
  SpeedLog(std::size_t cpu_slots, TimeRange wanted) : wanted_(wanted), cores_(cpu_slots) {}

  void on_checkpoint(const Checkpoint& checkpoint);
  // Takes a `frequency` or a `firmware` event.
  void on_event(const Event& event);
  void forget_before(Nanos time);

  void add_run(const TraceInfo& info, CpuId cpu, TimeRange run, RunSpeed& speed) const;

 private:
  struct Clock {
    Nanos time = 0;
    Megahertz frequency = 0;
    FrequencyOrigin origin = FrequencyOrigin::set;
    FirmwareFlags flags = {};
  };
  // A value that holds from some time on.
  struct Step {
    Clock clock;
    Nanos until = kEndOfTime;
    bool near_edge = false;
  };

  void keep(std::vector<Clock>& clocks, const Clock& clock) const;
  Step kernel_clock_at(CpuId cpu, Nanos time, TimeRange run) const;
  Step firmware_at(Nanos time) const;

  TimeRange wanted_;
  std::vector<std::vector<Clock>> cores_;
  std::vector<Clock> firmware_;
};

}  // namespace schedwhy
