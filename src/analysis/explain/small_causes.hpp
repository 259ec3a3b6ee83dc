#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/explain/stall.hpp"
#include "analysis/thread_fields.hpp"
#include "render/figures.hpp"

namespace schedwhy {

// More causes than anyone reads, and few enough to print for a thousand stalls. Each can name 32 threads.
constexpr std::size_t kMostSingleCauses = 200;

// Sums the causes that are too many to list into one for each kind.
class SmallCauses {
 public:
  void add(CauseKind kind, Nanos time, bool inferred) {
    Group& group = groups_[kind];
    group = {group.time + time, group.count + 1, group.inferred || inferred};
  }

  // `of_wakers` if the causes lie in threads that the stalled one waited for.
  void add_to(Stall& stall, const TraceOutline& trace, bool of_wakers) const {
    if (groups_.empty()) return;
    for (const auto& [kind, group] : groups_) {
      Cause& cause = stall.causes.emplace_back();
      cause.kind = kind;
      cause.duration = group.time;
      cause.via_cut = of_wakers;
      cause.inferred = group.inferred;
      cause.text = fmt::format("{} had {} of the kind {}{}.", display_name(trace.threads[stall.thread]),
                               format_quantity(group.count, "more small cause"), name_of(kind),
                               of_wakers ? ", in threads that it waited for" : "");
    }
    std::ranges::stable_sort(stall.causes, std::greater(), &Cause::duration);
  }

 private:
  struct Group {
    Nanos time = 0;
    std::int64_t count = 0;
    bool inferred = false;
  };
  std::map<CauseKind, Group> groups_;
};

// A stall keeps every thread that took its own core, since a finding counts them by name. A listing of many
// stalls merges the smallest.
inline void merge_small_rivals(const TraceOutline& trace, Stall& stall) {
  SmallCauses small;
  std::vector<Cause> kept;
  for (Cause& cause : stall.causes) {
    const bool is_rival =
        cause.kind == CauseKind::core_taken && cause.by && cause.via.empty() && !cause.via_cut;
    if (is_rival && kept.size() >= kMostSingleCauses) {
      small.add(cause.kind, cause.duration, cause.inferred);
    } else {
      kept.push_back(std::move(cause));
    }
  }
  stall.causes = std::move(kept);
  small.add_to(stall, trace, false);
}

}  // namespace schedwhy
