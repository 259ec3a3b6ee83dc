#pragma once

#include <map>

#include "analysis/stalls/history.hpp"
#include "base/descriptor.hpp"

namespace schedwhy {

// Holds, for each slice of a long history, the entries that it needs but that only the events of a later
// slice give. There can be one for each thread in each slice, so all but the last few are kept in a scratch
// file.
class Lookahead {
 public:
  struct Record {
    History::Entry entry;
    std::size_t arrival = 0;  // the slice whose events give it
  };

  explicit Lookahead(std::size_t most_in_memory) : most_in_memory_(most_in_memory) {}

  void add(std::size_t slice, const Record& record);
  // Writes the records to the file if there are too many in memory.
  Result<> make_room();
  // Appends the records that `slice` is the first to need, in the order in which they were added.
  Result<> read(std::size_t slice, std::vector<Record>& records) const;

 private:
  // The place of some records of one slice in the file. They are preceded there by the slice's previous Run,
  // which makes a linked list.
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
