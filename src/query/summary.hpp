#pragma once

#include <memory>

#include "analysis/totals/tally.hpp"
#include "query/idle/idle_waits.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// A thread, or a process with its threads summed.
struct SummaryRow {
  const ThreadInfo* info = nullptr;  // of a process: its main thread
  const Totals* totals = nullptr;
  ThreadId id = 0;
  std::vector<std::size_t> threads;  // of a process: places in Summary::threads
  std::size_t processes = 1;         // more, where processes of one name are summed
  Nanos idle = 0;                    // the part of its sleeping time in which it waited for work
};

struct CoreRow {
  CpuId cpu = 0;
  Occupancy::Core time;
};

// Refers to the outline that it was made from. Rows are sorted by how much they wanted a core.
struct Summary {
  // Findings need only the threads and the cores, and a trace can have a million processes.
  enum class Rows : std::uint8_t { all, threads };

  Summary(const TraceOutline& trace, Selection selection, std::unique_ptr<Tally> tally,
          Rows rows = Rows::all);

  // `processes`, with those of one name summed: a build has hundreds of compilers.
  std::vector<SummaryRow> programs();
  // How long the recorder itself ran, where the trace shows it.
  std::optional<Nanos> recorder_running() const;

  const TraceOutline* trace;
  Selection selection;
  std::unique_ptr<Tally> tally;
  IdleWaits idle;
  std::vector<SummaryRow> threads;
  std::vector<SummaryRow> processes;
  std::vector<CoreRow> cores;
  Totals overall;

 private:
  void add_threads();
  void add_processes();
  void add_cores();
  SummaryRow sum(std::vector<std::size_t> members, const ThreadInfo& info);

  std::vector<std::unique_ptr<Totals>> sums_;
};

// The totals of the selected threads, their processes and the cores. `selection` must outlive the call, and
// the file the summary. With 0 `workers`, it starts as many threads as are worth it; with 1, none.
Result<Summary> summarize(const store::TraceFile& file, const Selection& selection, std::size_t workers = 0,
                          Summary::Rows rows = Summary::Rows::all);

// A tally that has seen no event yet.
std::unique_ptr<Tally> start_tally(const TraceOutline& trace, const Selection& selection);

// What a source can tell of a row. Every front end shows a figure that it cannot tell as null.

// Whether the source tells queued time from other time off the cores.
inline bool sees_queued_time(const Sight& sees) { return sees.wakeups || !sees.lacks_reasons; }
// Whether it tells sleeping, blocked and stopped time apart.
inline bool sees_wait_states(const Sight& sees) { return sees.wakeups && !sees.lacks_reasons; }

// The growth of the kernel's counters, where readings cover the thread's time in the window. Of several
// threads it has only the queued time.
KernelCounters kernel_growth(const Summary& summary, const SummaryRow& row);
// Whether the figure that matches this counter of the kernel's is known. A source that samples has it only if
// the kernel does.
bool has_counter(const Summary& summary, const SummaryRow& row,
                 std::optional<std::int64_t> KernelCounters::* counter);
bool has_running_time(const Summary& summary, const SummaryRow& row);
std::optional<std::int64_t> migration_count(const Summary& summary, const SummaryRow& row);
// The part of the row's running time that is in no sample of a thread, and so on no known core.
Nanos unsampled_time(const Summary& summary, const SummaryRow& row);
// The part of the row's lifetime that is in none of the states that are known for it.
Nanos unknown_time(const Summary& summary, const SummaryRow& row);
// The part of `unknown_time` that was at least not spent running.
Nanos off_core_time(const Summary& summary, const SummaryRow& row);
// The threads of a process, without the row that stands for its unsampled time.
std::int64_t thread_count_of(const Summary& summary, const SummaryRow& process);
// Whether the unsampled time is small enough for the selected threads' time on each core to be known.
bool has_time_by_core(const Summary& summary);

}  // namespace schedwhy
