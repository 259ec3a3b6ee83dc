#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace schedwhy::imports::text {

// One frame as perf script prints it: "address [symbol[+0xoffset]] [(module)]". What it could not name is
// empty.
struct FrameLine {
  std::uint64_t address = 0;
  std::string_view function;
  std::string_view module;
  bool inlined = false;  // The function is inlined into that of the next frame.
};

std::optional<FrameLine> parse_frame(std::string_view text);

// Whether the line starts with a tab and an address that is 16 columns wide, as only a frame does.
bool is_laid_out_as_frame(std::string_view line);

// The line that -F +srcline puts below a frame.
struct SourceLine {
  std::string_view file;  // empty where perf found none
  std::uint32_t line = 0;
  bool inlined = false;
};

std::optional<SourceLine> parse_source_line(std::string_view text);

}  // namespace schedwhy::imports::text
