#pragma once

#include "capture/probes/programs.hpp"
#include "capture/probes/request.hpp"

namespace schedwhy {

// An instruction in a file, which leaves a mark each time that it runs.
struct ProbeSite {
  std::uint32_t request = 0;  // its index among the requests
  Binary file;
  std::uint64_t offset = 0;
  std::uint64_t semaphore_offset = 0;  // 0 for none
  // This is also true for 32-bit Arm code whose encoding is not known.
  bool thumb = false;
};

struct FoundSites {
  std::vector<ProbeSite> sites;
  // These tell the user why the marks may differ from what they expect.
  std::vector<std::string> notices;
};

// Finds the sites of a function or a USDT probe. If the request names no binary, each target's first file
// that has the name is used, as the loader would do. An unknown name is an error that suggests similar ones.
// Anyone may have written the files, so a process without privileges reads their symbols and notes.
Result<FoundSites> find_sites(const ProbeRequest& request, const Programs& programs);

}  // namespace schedwhy
