#pragma once

#include <span>

#include "event/thread_info.hpp"

namespace schedwhy {

// How the sums of a later part of a trace join those of the time before it.
struct TallyJoin {
  Nanos boundary = 0;
  // Our id for each of the later part's, or empty if they are the same.
  std::span<const ThreadId> ids = {};
  // A part of the index was summed with no regard to our window, and lies either all inside it or all
  // outside.
  bool is_outside = false;

  ThreadId id_of(std::size_t later) const { return ids.empty() ? static_cast<ThreadId>(later) : ids[later]; }
};

}  // namespace schedwhy
