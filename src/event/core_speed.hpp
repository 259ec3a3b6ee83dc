#pragma once

#include <cstdint>

#include "base/time.hpp"

// What makes a core slower than it can be: its clock, its idle states and a Raspberry Pi's firmware.

namespace schedwhy {

using Megahertz = std::uint16_t;  // 0 if it is not known

constexpr Megahertz from_kilohertz(std::uint64_t kilohertz) {
  return kilohertz / 1000 > UINT16_MAX ? 0 : static_cast<Megahertz>(kilohertz / 1000);
}

// How a core's frequency was learnt, and so for which time it holds.
enum class FrequencyOrigin : std::uint8_t {
  set,       // The kernel set it, and it holds until the next such event.
  polled,    // It was the kernel's setting at that moment. Changes between two polls are not seen.
  measured,  // The core chooses its own clock, and had this one for the last tick in which it was busy.
};

// A core has come back from an idle state that is slow to leave.
struct IdleExit {
  std::uint16_t latency_us = 0;  // The longest that leaving takes, by the kernel's table. 0 for no such exit.
  std::uint8_t state = 0;        // Its number under /sys/devices/system/cpu/cpuN/cpuidle.

  Nanos latency() const { return latency_us * kMicrosecond; }
};

// The firmware is asked this often.
constexpr Nanos kFirmwarePeriod = 100 * kMillisecond;

// The bits of `vcgencmd get_throttled`. Bits 16 to 19 say that the same has happened earlier.
struct FirmwareFlags {
  static constexpr std::uint32_t kLowVoltage = 1, kClockCapped = 2, kThrottled = 4, kSoftHeatLimit = 8;

  std::uint32_t bits = 0;

  bool slows_cores() const { return (bits & (kClockCapped | kThrottled | kSoftHeatLimit)) != 0; }
  bool for_voltage() const { return (bits & kLowVoltage) != 0; }
  // The firmware throttles for these two reasons only.
  bool for_heat() const {
    return (bits & (kClockCapped | kSoftHeatLimit)) != 0 || (slows_cores() && !for_voltage());
  }
};

}  // namespace schedwhy
