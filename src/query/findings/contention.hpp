#pragma once

#include "analysis/totals/culprits.hpp"
#include "query/findings/keys.hpp"

namespace schedwhy {

// The threads wanted more cores than they got. `thread` is set if one of them had nearly all of the waiting.
struct Contention : FindingKeys {
  Nanos queued = 0;  // without throttling; of `thread` alone, if that is set
  Nanos running = 0;
  Nanos window = 0;
  Nanos lifetime = 0;            // of `thread`
  std::vector<Culprit> holders;  // the few that had the cores most meanwhile, where the source shows them
  Nanos all_holders = 0;         // their time with that of the others

  static std::optional<Contention> find(const Summary& summary);
};

// Whether the threads were queued for long enough in all, however that time was spread.
bool is_contended(const Summary& summary);

}  // namespace schedwhy
