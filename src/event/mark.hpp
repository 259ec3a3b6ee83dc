#pragma once

#include <cstdint>

namespace schedwhy {

enum class MarkKind : std::uint8_t {
  frame_end,
  frame_start,
  span_begin,
  span_end,
  instant,
  counter,
  trigger,  // asks a flight recorder to save what it has
};

enum class MarkOrigin : std::uint8_t { marker, function, syscall, usdt };

constexpr std::uint8_t mark_detail(MarkKind kind, MarkOrigin origin) {
  return static_cast<std::uint8_t>(static_cast<int>(kind) | static_cast<int>(origin) << 3);
}

}  // namespace schedwhy
