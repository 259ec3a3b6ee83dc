#pragma once

#include "capture/probes/programs.hpp"
#include "capture/probes/request.hpp"

namespace schedwhy {

// An instruction in a file, which leaves a mark each time that it runs.
struct ProbeSite {
  std::uint32_t request = 0;  // its place in the list
  Binary file;
  std::uint64_t offset = 0;
  std::uint64_t semaphore_offset = 0;  // 0 for none
  bool thumb = false;                  // or 32-bit Arm code of which that is not known
};

struct FoundSites {
  std::vector<ProbeSite> sites;
  std::vector<std::string> notices;  // what makes the marks differ from what the user may expect
};

// For a function or a USDT probe. Without a binary, the first file of each target that has the name decides,
// as it does for the loader. An unknown name is an error that suggests near ones. Anyone may have
// written the files, so their symbols and notes are read by a process without privileges.
Result<FoundSites> find_sites(const ProbeRequest& request, const Programs& programs);

}  // namespace schedwhy
