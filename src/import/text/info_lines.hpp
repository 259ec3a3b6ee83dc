#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// The lines that the tools print above and between their events.

namespace schedwhy::imports::text {

struct LossLine {
  std::string_view instance;
  std::uint64_t cpu = 0;
  std::optional<std::uint64_t> count;
};

// The kernel's "CPU:1 [LOST 20 EVENTS]" and trace-cmd's "CPU:1 [20 EVENTS DROPPED]". Both can lack the count.
std::optional<LossLine> parse_loss(std::string_view line);

struct DroppedLines {
  std::optional<std::uint64_t> count;
};

// What journald and rsyslog write when a program exceeds their rate limit.
std::optional<DroppedLines> parse_rate_limit_notice(std::string_view line);

struct InfoLine {
  std::optional<std::uint64_t> cpus;
  std::optional<std::uint64_t> entries;  // how many events follow
  std::uint64_t overwritten = 0;         // events that had left the buffers when the file was made
  std::string_view host;
  std::string_view kernel;
  std::string_view architecture;
  std::string_view tracer;
};

// Returns nothing for an unknown line, and an empty result for a known line that says nothing useful.
std::optional<InfoLine> parse_info_line(std::string_view line);

}  // namespace schedwhy::imports::text
