#pragma once

#include "import/trace_dat/dat_layout.hpp"

namespace schedwhy::imports {

// The ids of options. A section of version 7 has the id of the option that points at it.
enum class DatId : std::uint16_t {
  options = 0,
  date = 1,
  cpu_stats = 2,
  buffer = 3,
  clock = 4,
  uname = 5,
  offset = 7,
  cpu_count = 8,
  guest = 13,
  tsc_to_nanoseconds = 14,
  page_format = 16,
  ftrace_formats = 17,
  event_formats = 18,
  names = 21,
  latency_text = 22,
  tgids = 32,  // from gpuvis's trace-cmd
};

// Takes an option that means the same in every version, and passes over any other.
void read_dat_option(DatId id, std::string_view value, DatLayout& layout);

// "mono" from "local global [mono] boot". Empty if none is chosen.
std::string chosen_clock(std::string_view clocks);

}  // namespace schedwhy::imports
