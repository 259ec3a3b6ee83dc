#pragma once

#include <map>

#include "analysis/stalls/history.hpp"
#include "base/descriptor.hpp"

namespace schedwhy {

// For each slice of an excerpt, the entries that it needs although the events give them only in a later one.
// They can be as many as the threads times the slices, so all but the last few are in a scratch file.
class Lookahead {
 public:
  struct Record {
    History::Entry entry;
    std::size_t arrival = 0;  // the slice whose events give it
  };

  explicit Lookahead(std::size_t most_in_memory) : most_in_memory_(most_in_memory) {}

  void add(std::size_t slice, const Record& record);
  // Writes the records out, if they are too many for memory.
  Result<> make_room();
  // Appends those that `slice` is the first to need, in the order in which they were added.
  Result<> read(std::size_t slice, std::vector<Record>& records) const;

 private:
  // Some records of one slice in the file. They follow the Run that was written for that slice before.
  struct Run {
    std::uint64_t offset = 0;
    std::uint64_t count = 0;
  };

  std::size_t most_in_memory_;
  std::map<std::size_t, std::vector<Record>> unwritten_;  // by slice
  std::size_t unwritten_count_ = 0;
  std::map<std::size_t, Run> last_runs_;  // by slice
  Descriptor file_;
  std::uint64_t file_size_ = 0;
};

}  // namespace schedwhy
