// Frees the memory of threads and processes that have ended. An endless capture would otherwise hold an entry
// for each of four million tids.
#include <algorithm>

#include "decode/event_builder.hpp"

namespace schedwhy {

// An entry is kept for a while after its end, because a late report may still name it.
void EventBuilder::sweep() {
  constexpr Nanos kGrace = 2 * kSecond;
  next_sweep_ = batch_.watermark + kGrace;
  const auto is_unused = [this](const Slot& thread) {
    return thread.id == 0 || (thread.ended && thread.last_active < batch_.watermark - kGrace);
  };
  for (std::unique_ptr<Page>& page : pages_) {
    if (page && std::ranges::all_of(*page, is_unused)) page.reset();
  }

  std::unordered_set<Tid> pids_with_threads;
  for (const auto& [id, living] : living_) pids_with_threads.insert(living.pid);
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    const bool has_no_threads = !pids_with_threads.contains(entry->first);
    const bool had_no_threads = std::exchange(entry->second.has_no_threads, has_no_threads);
    entry = has_no_threads && had_no_threads ? processes_.erase(entry) : std::next(entry);
  }
}

}  // namespace schedwhy
