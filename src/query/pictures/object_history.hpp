#pragma once

#include "analysis/selection.hpp"
#include "query/pictures/longest_legs.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Who waited on one object and, for a lock, who held it meanwhile. See LockHolds for how that is inferred.
struct ObjectHistory {
  struct Party {
    ThreadId thread = 0;
    Nanos waited = 0;
    Nanos held = 0;
  };

  WaitObject object;
  LongestLegs waits;
  LongestLegs holds;
  std::vector<Party> parties = {};  // The one that held it longest comes first, and then the longest waiters.
};

Result<ObjectHistory> find_object_history(const store::TraceFile& file, const Selection& selection,
                                          const WaitObject& object, std::size_t most_legs);

// The first site with this object, which can stand for it. Returns kNoSite for an unknown or nameless object.
SiteId site_of_object(const TraceOutline& trace, const WaitObject& object);

}  // namespace schedwhy
