#pragma once

#include <memory>

#include "analysis/tally.hpp"

namespace schedwhy {

// A thread, or a process with its threads summed.
struct SummaryRow {
  const ThreadInfo* info = nullptr;  // of a process: its main thread
  const Totals* totals = nullptr;
  ThreadId id = 0;
  KernelCounters kernel;             // their growth, where readings cover the thread's time in the window
  std::vector<std::size_t> threads;  // of a process: places in Summary::threads
  std::size_t processes = 1;         // more, where processes of one name are summed
};

struct CoreRow {
  CpuId cpu = 0;
  Occupancy::Core time;
};

struct Finding {
  std::string kind;
  std::string text;  // holds untrusted names
  // What the finding is about, where that is one thread or one stretch of time.
  std::optional<ThreadId> thread = {};
  std::optional<TimeRange> range = {};
};

// Refers to the outline that it was made from. Rows are sorted by how much they wanted a core.
struct Summary {
  Summary(const TraceOutline& trace, Selection selection, std::unique_ptr<Tally> tally);

  // `processes`, with those of one name summed: a build has hundreds of compilers.
  std::vector<SummaryRow> programs();
  // How long the recorder itself ran, where the trace shows it.
  std::optional<Nanos> recorder_running() const;

  const TraceOutline* trace;
  Selection selection;
  std::unique_ptr<Tally> tally;
  std::vector<SummaryRow> threads;
  std::vector<SummaryRow> processes;
  std::vector<CoreRow> cores;
  Totals overall;
  std::vector<Finding> findings;

 private:
  void add_threads();
  void add_processes();
  void add_cores();
  SummaryRow sum(const std::vector<std::size_t>& members, const ThreadInfo& info);

  std::vector<std::unique_ptr<Totals>> sums_;
};

}  // namespace schedwhy
