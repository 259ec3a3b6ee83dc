#pragma once

#include "query/findings/keys.hpp"

namespace schedwhy {

class FindingEvidence;

// A Raspberry Pi's firmware slowed the cores, for heat or for low voltage.
struct SlowClock : FindingKeys {
  FirmwareFlags flags = {};
  Nanos limited = 0;
  Nanos window = 0;
  Nanos since = 0;
  Megahertz lowest = 0;
  Megahertz top = 0;

  static Result<std::vector<SlowClock>> find(FindingEvidence& evidence);
};

}  // namespace schedwhy
