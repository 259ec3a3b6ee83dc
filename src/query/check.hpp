#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "analysis/selection.hpp"
#include "query/stalls/stall.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Each holds for every selected thread on its own.
struct Limits {
  std::optional<Nanos> queue;
  std::optional<Nanos> queue_p99;
  std::optional<std::int64_t> misses;
  std::optional<std::int64_t> migrations;
  std::optional<CpuSet> cores;
  JobOptions jobs;
};

struct LimitResult {
  enum class Outcome : std::uint8_t { passed, undecided, broken };

  std::string_view limit;  // its option, without the dashes
  Outcome outcome = Outcome::passed;
  std::string text;                        // holds untrusted names
  std::optional<ThreadId> thread = {};     // the worst
  std::optional<std::int64_t> value = {};  // its figure, in nanoseconds or as a count
  std::optional<Stall> stall = {};
};

// A limit that the trace cannot decide never passes. docs/check.md has the rules.
Result<std::vector<LimitResult>> check_limits(const store::TraceFile& file, const Selection& selection,
                                              const Limits& limits);

}  // namespace schedwhy
