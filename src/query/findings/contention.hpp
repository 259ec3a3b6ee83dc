#pragma once

#include "analysis/totals/culprits.hpp"
#include "query/findings/keys.hpp"

namespace schedwhy {

// The threads wanted more cores than they got.
struct Contention : FindingKeys {
  Nanos queued = 0;  // without throttling; of `thread` alone, with `one_thread`
  Nanos running = 0;
  Nanos window = 0;
  Nanos lifetime = 0;            // of `thread`
  std::vector<Culprit> holders;  // the few that had the cores most meanwhile, where the source shows them
  Nanos all_holders = 0;         // their time with that of the others
  bool one_thread = false;       // `thread` had nearly all of the waiting

  static std::optional<Contention> find(const Summary& summary);
};

}  // namespace schedwhy
