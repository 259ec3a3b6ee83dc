#pragma once

#include "query/findings/keys.hpp"

namespace schedwhy {

// The trace differs from the kernel's own counters by more than their readings allow.
struct KernelDisagreement : FindingKeys {
  enum class Figure : std::uint8_t { switches, migrations, running_time };

  Figure figure = Figure::switches;
  std::int64_t ours = 0;
  std::int64_t kernels = 0;
  std::int64_t more_threads = 0;  // on which they disagree too

  static std::optional<KernelDisagreement> find(const Summary& summary);
};

}  // namespace schedwhy
