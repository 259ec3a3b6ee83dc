#pragma once

#include <memory>

#include "query/stat/counts.hpp"
#include "render/output.hpp"

namespace schedwhy {

struct CountLayout {
  std::vector<CountedEvent> events;
  // What was counted, unless it is the whole system: these processes, or else this command.
  std::vector<std::uint32_t> pids;
  std::vector<std::string> command;
  bool per_thread = false;
  bool whole_system = false;
  bool intervals = false;
};

// One output format of `stat`. It gets the counts of each interval, or those of the whole.
class CountWriter {
 public:
  virtual ~CountWriter() = default;
  virtual void write(const Counts& counts) = 0;
  virtual void finish() {}
};

// The layout must outlive these. The first two have the forms of perf stat and perf stat -x.
std::unique_ptr<CountWriter> text_count_writer(Output& out, const CountLayout& layout);
std::unique_ptr<CountWriter> separated_count_writer(Output& out, const CountLayout& layout,
                                                    std::string separator);
std::unique_ptr<CountWriter> json_count_writer(Output& out, const CountLayout& layout);
std::unique_ptr<CountWriter> csv_count_writer(Output& out, const CountLayout& layout);

}  // namespace schedwhy
