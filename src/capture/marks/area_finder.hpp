#pragma once

#include <dirent.h>

#include <functional>
#include <map>
#include <unordered_set>

#include "base/c_handle.hpp"
#include "capture/marks/area.hpp"
#include "capture/marks/listeners.hpp"

namespace schedwhy {

// Looks through the open files of processes for the areas that nobody told us of: those from before the
// recording, and those of processes that cannot reach our socket, which it keeps coming back to.
class AreaFinder {
 public:
  // `out_of_earshot` says that the process may have been unable to tell us.
  using Found = std::function<void(MarkArea area, bool out_of_earshot)>;

  // Signs that markers may be missing, although no area says so. A pid is that of the first such process.
  struct Doubts {
    std::uint32_t unreachable = 0;   // it is in a namespace from which it cannot tell us
    bool ended_unsearched = false;   // some process had ended when its turn came
    std::uint32_t size_limited = 0;  // its RLIMIT_FSIZE leaves no room for an area
  };

  explicit AreaFinder(MarkListeners& listeners) : listeners_(listeners) {}

  // For the areas whose descriptors the process has closed, as a daemon does. This costs much more than a
  // search. Returns false if there is one that only root could open.
  static bool search_mappings(std::uint32_t pid, const Found& found);

  // Does nothing if the process is waiting for its turn.
  void add(std::uint32_t pid, Nanos due);
  // Goes on for about so many system calls.
  void search(Nanos now, std::size_t budget, const Found& found);
  // At the end, for the doubts about the processes that are still waiting.
  void look_at_the_rest();
  const Doubts& doubts() const { return doubts_; }

 private:
  struct Visit {
    std::uint32_t pid = 0;
    Nanos pause = 0;  // before this visit
  };
  struct Search {
    Visit visit;
    CHandle<DIR, closedir> files;
    MarkListeners::Reach reach = MarkListeners::Reach::always;
  };

  // The folder in /proc of one of its threads, unless it has ended. Notes the doubts about it.
  std::optional<std::string> look_at(std::uint32_t pid);
  std::optional<Search> begin(Visit visit);
  void try_file(const char* name, const Found& found) const;

  MarkListeners& listeners_;
  std::multimap<Nanos, Visit> visits_;
  std::unordered_set<std::uint32_t> waiting_;
  std::optional<Search> search_;
  Doubts doubts_;
};

}  // namespace schedwhy
