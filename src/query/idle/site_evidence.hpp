#pragma once

#include <unordered_map>

#include "event/event.hpp"
#include "event/trace_outline.hpp"
#include "query/idle/wait_role.hpp"

namespace schedwhy {

// What a site says of its sleeps by itself, whichever thread sleeps there.
struct SiteEvidence {
  WaitRole role = WaitRole::unknown;  // where its object, its call or its runtime's functions prove it
  int own_depth = 0;                  // how many frames of its stack are the program's own
  int depth = 0;                      // 0 if it has no stack
  bool has_python = false;
  bool cut_short = false;  // Its depths are then only lower bounds.
  TextId call = 0;
  TextId own_function = 0;  // the innermost, or 0 if it has no name
  // Sites have the same number if they have the same stack, call and kind of object. It is never 0.
  std::uint32_t place = 0;
};

// Returns what a sleep's kind of call proves, if it has no site.
WaitRole role_by_call(WaitCall call);

// Reads each site once, when it is first asked for. The trace must outlive it.
class SiteEvidenceTable {
 public:
  explicit SiteEvidenceTable(const TraceOutline& trace) : trace_(trace) {}

  const SiteEvidence& of(SiteId site);

 private:
  struct Code {
    bool is_own = false;
    TextId function = 0;  // that holds the address, with all that is inlined into it
    bool is_kernel = false;
    bool is_python = false;
    bool stops_the_world = false;
  };

  const Code& code_at(LocationId location);

  const TraceOutline& trace_;
  std::unordered_map<SiteId, SiteEvidence> sites_;
  std::unordered_map<LocationId, Code> code_;
  std::map<std::tuple<StackId, TextId, ObjectKind>, std::uint32_t> places_;
};

}  // namespace schedwhy
