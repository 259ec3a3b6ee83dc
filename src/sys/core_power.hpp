#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/cpu_set.hpp"
#include "base/descriptor.hpp"
#include "base/time.hpp"

// What /sys and a Raspberry Pi's firmware say of the cores' clocks and idle states.

namespace schedwhy {

// These two return kilohertz, or 0 for a core without cpufreq.
std::uint64_t top_frequency_of(CpuId cpu);
std::uint64_t frequency_of(CpuId cpu);

// The exit latency of each of the core's idle states, by their numbers.
std::vector<Nanos> idle_exit_latencies(CpuId cpu);

// The firmware's mailbox, /dev/vcio. Root and the group video may use it.
class FirmwareMailbox {
 public:
  // Returns nothing on any other machine.
  static std::optional<FirmwareMailbox> open();

  std::optional<std::uint32_t> throttle_flags() const;
  // In kilohertz, or 0 if this firmware cannot measure it.
  std::uint64_t measured_frequency() const;

 private:
  explicit FirmwareMailbox(Descriptor device) : device_(std::move(device)) {}

  Descriptor device_;
};

}  // namespace schedwhy
