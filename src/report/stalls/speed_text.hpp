#pragma once

#include <string>

#include "analysis/stalls/conditions.hpp"

namespace schedwhy {

// "600 MHz", "1.80 GHz", or "an unknown clock" for 0.
std::string format_frequency(double megahertz);
// "low voltage", "heat", or both.
std::string_view firmware_reason(FirmwareFlags flags);
// What to try against the firmware's limit.
std::string_view firmware_advice(bool for_voltage);

// "a slow clock", "a little core", or both.
std::string_view slow_core_phrase(const SlowCore& core);
// These return whole sentences.
std::string hardware_text(const SlowCore& core);
std::string hardware_text(const DeepIdle& idle);

}  // namespace schedwhy
