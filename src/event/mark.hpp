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
  trigger,  // This asks a flight recorder to save its buffer.
};

constexpr bool is_frame_mark(MarkKind kind) {
  return kind == MarkKind::frame_end || kind == MarkKind::frame_start;
}

// Whether a mark of this kind can start or end a job, if the user names it.
constexpr bool can_bound_a_job(MarkKind kind) {
  using enum MarkKind;
  return is_frame_mark(kind) || kind == span_begin || kind == span_end || kind == instant;
}

enum class MarkOrigin : std::uint8_t { marker, function, syscall, usdt };

constexpr std::uint8_t mark_detail(MarkKind kind, MarkOrigin origin) {
  return static_cast<std::uint8_t>(static_cast<int>(kind) | static_cast<int>(origin) << 3);
}

}  // namespace schedwhy
