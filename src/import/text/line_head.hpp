#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "import/foreign_event.hpp"

namespace schedwhy::imports::text {

// The columns that stand before an event's own fields. Which of them are there depends on the tool and its
// options:
//
//   ftrace          [instance: ]comm-tid [(tgid)] [cpu] [flags] time: event: payload
//   latency format  [instance: ]comm-tid cpu+flags time: event: payload
//   perf script     [comm] [pid/]tid [cpu] [misc] time: [period] [system:]event: payload
struct LineHead {
  static constexpr std::uint64_t kAbsent = UINT64_MAX;
  enum class Clock : std::uint8_t { seconds, ticks, none };

  bool by_perf = false;
  Context context = Context::unknown;
  Clock clock = Clock::seconds;
  std::uint64_t tid = kAbsent;
  std::uint64_t pid = kAbsent;
  std::uint64_t cpu = kAbsent;
  std::uint64_t period = kAbsent;
  Nanos time = 0;
  std::string_view instance;
  std::string_view comm;  // empty where the column holds no whole name
  std::string_view event;
  std::string_view payload;
};

// A thread's name can hold any characters, so this finds the time first and reads the columns backwards from
// there.
bool parse_head(std::string_view line, LineHead& head);

// Parses the first line of a sample that perf printed without its time. Much other text also passes, so the
// caller needs more evidence.
bool parse_timeless_head(std::string_view line, LineHead& head);

}  // namespace schedwhy::imports::text
