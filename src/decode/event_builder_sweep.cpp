// A capture with no end meets every tid in turn, and there can be four million.
#include <algorithm>

#include "decode/event_builder.hpp"

namespace schedwhy {

// What has ended is kept for a while, since late reports may still name it.
void EventBuilder::sweep() {
  constexpr Nanos kGrace = 2 * kSecond;
  next_sweep_ = batch_.watermark + kGrace;
  const auto is_vacant = [this](const Slot& thread) {
    return thread.id == 0 || (thread.ended && thread.last_active < batch_.watermark - kGrace);
  };
  for (std::unique_ptr<Page>& page : pages_) {
    if (page && std::ranges::all_of(*page, is_vacant)) page.reset();
  }

  std::unordered_set<Tid> inhabited;
  for (const auto& [id, living] : living_) inhabited.insert(living.pid);
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    const bool deserted = !inhabited.contains(entry->first);
    const bool was_deserted = std::exchange(entry->second.deserted, deserted);
    entry = deserted && was_deserted ? processes_.erase(entry) : std::next(entry);
  }
}

}  // namespace schedwhy
