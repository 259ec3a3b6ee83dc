#pragma once

#include "analysis/waits/place.hpp"
#include "analysis/waits/wait_tally.hpp"
#include "store/reader.hpp"

namespace schedwhy {

struct Summary;

// What a row stands for. Waits that differ in `idle` never share a row.
enum class WaitGrouping : std::uint8_t {
  site,    // an object, a call and the program's part of the stack
  object,  // an object, or a call that has none
  kind,    // a kind of object and a call
};

struct WaitsQuestion {
  WaitGrouping by = WaitGrouping::site;
  std::vector<ObjectKind> kinds = {};  // empty for all waits
};

// Its texts are untrusted, and empty if they are not known or differ within the row.
struct WaitRow {
  struct Waiter {
    ThreadId thread = 0;
    WaitSum sum;
  };
  struct Ender {
    WaitEnder ender;
    WaitSum sum;
  };

  WaitObject object;
  std::string call;  // The system call. Without a site it is only the family, such as "poll".
  std::string function;
  std::string kernel_function;
  std::optional<bool> idle;
  WaitSum sum;
  Nanos sleeping = 0;
  Nanos blocked = 0;
  bool knows_timeouts = true;
  std::size_t sites = 0;  // How many rows of WaitGrouping::site it sums, without those that have no site.
  // The stack with the most time, which is never null. It is of the whole row if `has_one_stack`.
  std::shared_ptr<const Place> code;
  bool has_one_stack = true;
  std::vector<Waiter> threads;  // the most time first
  std::vector<Ender> by;        // likewise
  // Who was at the other end of a pipe or a socket. For another process it is the main thread.
  std::optional<ThreadId> peer;
  bool peer_inferred = false;  // Only the wake-ups show it.

  // Whose wait `sum.longest` is.
  ThreadId longest_waiter() const {
    return std::ranges::find(threads, sum.longest, [](const Waiter& one) { return one.sum.longest; })->thread;
  }
};

// The answer to `waits`. Its rows that are not idle come first, and the idle ones last.
struct Waits {
  const TraceOutline* trace = nullptr;
  TimeRange window;
  WaitsQuestion question;
  std::vector<WaitRow> kinds = {};
  std::vector<WaitRow> rows = {};
  std::size_t threads = 0;  // how many waited

  // These three are of all the selected threads' time, whichever kinds were asked for.
  Nanos without_site = 0;
  Nanos without_stack = 0;  // at a site that has none
  Nanos unknown = 0;        // in no row
};

Result<Waits> find_waits(const store::TraceFile& file, const Selection& selection,
                         const WaitsQuestion& question = {});
// The same, for the selection of a summary that the caller has already. `workers` is as for `summarize`.
Result<Waits> find_waits(const store::TraceFile& file, const Summary& summary, const WaitsQuestion& question,
                         std::size_t workers);

}  // namespace schedwhy
