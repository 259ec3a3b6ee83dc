#pragma once

#include <algorithm>
#include <vector>

#include "base/time.hpp"
#include "event/site.hpp"

namespace schedwhy {

class Coder;

// Some time of one thread, summed by site, in bounded memory.
class SiteTimes {
 public:
  struct Entry {
    SiteId site = kNoSite;
    Nanos time = 0;
    bool inferred = false;  // Some of that time was only taken to be at this site.

    void code(Coder& coder);
  };

  void add(Entry more) {
    // Beyond this many sites, the lighter half is dropped.
    constexpr std::size_t kMostSites = 128;
    if (more.site == kNoSite) return;
    const auto same = std::ranges::find(entries_, more.site, &Entry::site);
    if (same != entries_.end()) {
      *same = {more.site, same->time + more.time, same->inferred || more.inferred};
      return;
    }
    if (entries_.size() == kMostSites) {
      std::ranges::stable_sort(entries_, std::greater(), &Entry::time);
      entries_.resize(kMostSites / 2);
    }
    entries_.push_back(more);
  }
  void add(const SiteTimes& more) {
    for (const Entry& entry : more.entries_) add(entry);
  }

  const std::vector<Entry>& entries() const { return entries_; }
  void code(Coder& coder);

 private:
  std::vector<Entry> entries_;
};

}  // namespace schedwhy
