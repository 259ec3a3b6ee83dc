#pragma once

#include <dirent.h>

#include <functional>
#include <map>
#include <unordered_set>

#include "base/c_handle.hpp"
#include "capture/marks/area.hpp"

namespace schedwhy {

// Looks through the open files of processes for the areas that nobody told us of: those from before the
// recording, and those of processes that cannot reach our socket, which it keeps coming back to.
class AreaFinder {
 public:
  // `out_of_earshot` says that the process could not have told us.
  using Found = std::function<void(MarkArea area, bool out_of_earshot)>;

  explicit AreaFinder(bool we_listen);

  // Does nothing if the process is waiting for its turn.
  void add(std::uint32_t pid, Nanos due);
  void remove(std::uint32_t pid) { waiting_.erase(pid); }
  // Goes on for about so many system calls.
  void search(Nanos now, std::size_t budget, const Found& found);

 private:
  struct Visit {
    std::uint32_t pid = 0;
    Nanos pause = 0;  // before this visit
  };
  struct Search {
    Visit visit;
    CHandle<DIR, closedir> files;
    bool out_of_earshot = false;
  };

  std::optional<Search> begin(Visit visit) const;
  void try_file(const char* name, const Found& found) const;

  bool we_listen_;
  std::string our_namespaces_;
  std::multimap<Nanos, Visit> visits_;
  std::unordered_set<std::uint32_t> waiting_;
  std::optional<Search> search_;
};

}  // namespace schedwhy
