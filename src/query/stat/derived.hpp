#pragma once

#include "query/stat/counts.hpp"

namespace schedwhy {

// A ratio of one figure to another. It is what perf stat prints after the "#".
struct Derived {
  enum class Kind : std::uint8_t {
    cpus_utilized,
    gigahertz,
    per_second,  // of the clock event
    instructions_per_cycle,
    // The rest are percentages.
    of_runnable_time,
    of_switches,
    of_branches,
    of_cache_references,
    of_cache_accesses,
    frontend_idle,
    backend_idle,
  };

  Kind kind = Kind::per_second;
  double value = 0;
  std::string cache = {};  // for `of_cache_accesses`, like "L1-dcache"
};

// Nothing if a figure that it needs is missing.
std::optional<Derived> derive(const std::vector<CountedEvent>& events, const CountRow& row, std::size_t event,
                              double elapsed);

}  // namespace schedwhy
