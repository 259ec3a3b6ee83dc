#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "decode/reports.hpp"

namespace schedwhy::imports::text {

// Stands in for the cores, in text that was printed without them. A thread leaves the core that it came onto,
// and one idle core is as good as another, so the threads' times come out right.
class MadeUpCores {
 public:
  std::uint32_t of_switch(Tid prev, Tid next);
  // For any other event under this thread.
  std::uint32_t of_thread(Tid current);

 private:
  std::uint32_t make(Tid holder);

  std::unordered_map<Tid, std::uint32_t> last_of_;
  std::vector<Tid> holders_;
  std::vector<std::uint32_t> idle_;
  std::uint32_t made_ = 0;
};

}  // namespace schedwhy::imports::text
