#include "analysis/stalls/speed_log.hpp"

#include <algorithm>

namespace schedwhy {
namespace {

// A measured clock is that of the last tick, which is at most this long.
constexpr Nanos kLongestTick = 10 * kMillisecond;
// The kernel gives the biggest core this capacity.
constexpr double kFullCapacity = 1024;

double of_core(const std::vector<std::uint32_t>& values, CpuId cpu) {
  return cpu < values.size() ? values[cpu] : 0;
}

}  // namespace

void SpeedLog::on_checkpoint(const Checkpoint& checkpoint) {
  for (std::size_t cpu = 0; cpu < cores_.size(); ++cpu) {
    const Megahertz frequency = checkpoint.cores[cpu].frequency;
    if (cores_[cpu].empty() && frequency != 0) cores_[cpu].push_back({checkpoint.time, frequency});
  }
}

// Of the clocks outside the wanted time, only the nearest on each side is needed.
void SpeedLog::keep(std::vector<Clock>& clocks, const Clock& clock) const {
  if (clock.time <= wanted_.start) clocks.clear();
  if (clocks.empty() || clocks.back().time < wanted_.end) clocks.push_back(clock);
}

void SpeedLog::on_event(const Event& event) {
  if (event.kind == EventKind::firmware)
    return keep(firmware_, {event.time, as_firmware(event).frequency, {}, as_firmware(event).flags});
  keep(cores_[event.cpu], {event.time, as_frequency(event).frequency, as_frequency(event).origin});
}

void SpeedLog::forget_before(Nanos time) {
  const auto forget = [time](std::vector<Clock>& clocks) {
    const auto later = std::ranges::upper_bound(clocks, time, {}, &Clock::time);
    // Waiting for half of them moves each only a few times.
    if (later - clocks.begin() > std::ssize(clocks) / 2) clocks.erase(clocks.begin(), later - 1);
  };
  for (std::vector<Clock>& clocks : cores_) forget(clocks);
  forget(firmware_);
}

SpeedLog::Step SpeedLog::kernel_clock_at(CpuId cpu, Nanos time, TimeRange run) const {
  const std::vector<Clock>& clocks = cores_[cpu];
  const auto next = std::ranges::upper_bound(clocks, time, {}, &Clock::time);
  const Clock* before = next != clocks.begin() ? &next[-1] : nullptr;
  const Clock* after = next != clocks.end() ? &*next : nullptr;
  const Nanos until = after != nullptr ? after->time : kEndOfTime;
  if (before != nullptr && before->origin == FrequencyOrigin::set) return {*before, until};
  // A sample of a core that was idle says nothing about a run.
  for (const Clock* sample : {after, before}) {
    if (sample != nullptr && sample->origin != FrequencyOrigin::set &&
        sample->time >= run.start + kLongestTick && sample->time <= run.end)
      return {*sample, until};
  }
  const bool is_steady = before != nullptr && after != nullptr && before->origin == FrequencyOrigin::polled &&
                         before->frequency == after->frequency;
  return {is_steady ? *before : Clock(), until};
}

// A limit began at some time in the period before its first sample, and all of that period is given to it.
SpeedLog::Step SpeedLog::firmware_at(Nanos time) const {
  const auto next = std::ranges::upper_bound(firmware_, time, {}, &Clock::time);
  const bool has_next = next != firmware_.end();
  const bool next_slows = has_next && next->flags.slows_cores();
  const Nanos next_time = has_next ? next->time : kEndOfTime;
  if (next != firmware_.begin() && next[-1].flags.slows_cores() &&
      time < next[-1].time + kLongestFirmwareSample)
    return {next[-1], std::min(next_time, next[-1].time + kLongestFirmwareSample), !next_slows};
  if (!next_slows) return {{}, next_time};
  const Nanos start = next_time - kFirmwarePeriod;
  return time >= start ? Step{*next, next_time, true} : Step{{}, start};
}

void SpeedLog::add_run(const TraceInfo& info, CpuId cpu, TimeRange run, RunSpeed& speed) const {
  const double known_capacity = of_core(info.capacities, cpu) / kFullCapacity;
  const double capacity = known_capacity > 0 ? known_capacity : 1;
  const double top = of_core(info.top_frequencies, cpu);
  // Without capacities, cores differ only by their clocks.
  const double full_clock =
      known_capacity > 0 || top == 0 ? top / capacity : std::ranges::max(info.top_frequencies);
  speed.ran += run.length();
  speed.capacity_sum += capacity * static_cast<double>(run.length());
  if (run.length() > speed.longest) {
    speed.longest = run.length();
    speed.cpu = cpu;
  }
  for (Nanos time = run.start; time < run.end;) {
    const Step kernel = kernel_clock_at(cpu, time, run);
    const Step firmware = firmware_at(time);
    const Nanos end = std::min({kernel.until, firmware.until, run.end});
    const Nanos length = end - std::exchange(time, end);
    Megahertz frequency = kernel.clock.frequency;
    const Megahertz limit = firmware.clock.frequency;
    // A limit does nothing to a core that the kernel has set lower still.
    if (firmware.clock.flags.slows_cores() && (frequency == 0 || limit < frequency)) {
      speed.firmware.bits |= firmware.clock.flags.bits;
      speed.under_firmware += length;
      speed.near_edge |= firmware.near_edge;
      if (const double wanted = frequency != 0 ? frequency : top; limit != 0 && limit < wanted)
        speed.lost_to_firmware += static_cast<Nanos>(static_cast<double>(length) * (1 - limit / wanted));
      frequency = limit;
    }
    if (frequency == 0 || top == 0) continue;
    const auto weight = static_cast<double>(length);
    speed.clocked += length;
    speed.frequency_sum += frequency * weight;
    speed.top_frequency_sum += top * weight;
    speed.speed_sum += std::min(frequency / full_clock, 1.0) * weight;
  }
}

}  // namespace schedwhy
