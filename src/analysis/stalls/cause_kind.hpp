#pragma once

#include <cstdint>

namespace schedwhy {

// What stood at the end of a chain of wakers. docs/explain.md describes each.
enum class CauseKind : std::uint8_t {
  own_work,
  other_work,
  core_taken,
  throttled,
  interrupt,
  io,
  timer,
  network,
  wakeup_delay,
  steal,
  unknown,
  spin,
  deadlock,
  slow_core,
};

}  // namespace schedwhy
