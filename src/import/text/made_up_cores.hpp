#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "decode/reports.hpp"

namespace schedwhy::imports::text {

// Makes up core numbers for text that was printed without them. A thread leaves the same core that it came
// onto, and idle cores are interchangeable, so the threads' times still come out right.
class MadeUpCores {
 public:
  std::uint32_t of_switch(Tid prev, Tid next);
  // Returns the core for any other event that happened while this thread was running.
  std::uint32_t of_thread(Tid current);

 private:
  std::uint32_t make(Tid holder);

  std::unordered_map<Tid, std::uint32_t> last_of_;
  std::vector<Tid> holders_;
  std::vector<std::uint32_t> idle_;
  std::uint32_t made_ = 0;
};

}  // namespace schedwhy::imports::text
