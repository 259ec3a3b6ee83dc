#pragma once

#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// If perf ran in a nested pid namespace, its file mixes local and global thread ids. This converts them all
// to the kind that the switches use: global if those are tracepoints, and local if they are perf's own
// records.
class IdTranslator {
 public:
  IdTranslator(ForeignTrace& trace, bool to_global);

  // The events must be in order. The result lasts until the next call.
  std::span<const ForeignEvent> translate(std::span<const ForeignEvent> events);

 private:
  void move_listed_threads();
  // Both return false if the event must be left out.
  bool make_global(ForeignEvent& event);
  static bool make_local(ForeignEvent& event);
  Tid global_of_current(Tid local, const ForeignEvent& event) const;

  ForeignTrace& trace_;
  bool to_global_;
  std::vector<Tid> current_;  // by core, with global ids
  std::vector<ForeignEvent> translated_;
};

}  // namespace schedwhy::imports
