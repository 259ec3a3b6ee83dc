#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/jobs/loop_report.hpp"

// Every text here holds untrusted names.

namespace schedwhy {

enum class CauseKind : std::uint8_t {
  own_work,
  other_work,
  core_taken,
  throttled,
  interrupt,
  io,
  timer,
  network,
  wakeup_delay,
  steal,
  unknown,
};
enum class ConditionKind : std::uint8_t { idle_core, affinity, oversubscribed, inversion };
enum class Verdict : std::uint8_t { own_code, scheduler, waiting, unknown };

std::string_view name_of(CauseKind kind);
std::string_view name_of(ConditionKind kind);
std::string_view name_of(Verdict verdict);

// What was true meanwhile. It takes no time of its own.
struct Condition {
  ConditionKind kind = ConditionKind::idle_core;
  std::string text;
  std::optional<CpuId> cpu = {};  // the idle one
};

// What stood at the end of the chain of wakers.
struct Cause {
  CauseKind kind = CauseKind::unknown;
  Nanos duration = 0;
  std::optional<ThreadId> by;
  std::vector<ThreadId> via;  // from the stalled thread's waker on
  bool via_cut = false;       // the chain is longer than `via`
  bool inferred = false;      // from samples or names, not from an event
  std::optional<CpuId> cpu;
  Priority priority;  // of the thread that was held up: the last of `via`, or the stalled one
  Priority by_priority;
  std::string cgroup;  // whose quota ran out
  Nanos limit = 0;     // so much of each `limit_period`; 0 if not known
  Nanos limit_period = 0;
  std::vector<Condition> conditions;
  std::string text;  // a sentence, without the duration
};

struct JobContext {
  NumberedJob slow;
  std::optional<Job> typical;
};

// A function of the stalled thread, from its stacks.
struct CodePlace {
  std::string function = {};              // the innermost of the program's own
  std::string call = {};                  // of the system's libraries, in which it waited
  std::vector<std::string> callers = {};  // the program's own that all its stacks share, innermost first
  std::vector<std::string> stack = {};    // the heaviest, whole, innermost first
  bool preempted = false;
  std::int64_t weight = 0;  // nanoseconds, for a wait
  std::int64_t samples = 0;
  double share = 0;
};

struct Stall {
  ThreadId thread = 0;
  TimeRange range;
  bool ended = true;  // false if it was still going on when the evidence ran out
  Verdict verdict = Verdict::unknown;
  std::string headline;       // who, when and for how long
  std::string verdict_text;   // one sentence
  std::vector<Cause> causes;  // longest first; they add up to the range
  std::optional<JobContext> job;
  std::string comparison;  // with a typical job; empty without one
  std::vector<std::string> advice;
  // Heaviest first. Nothing where the trace has no such stacks.
  std::optional<std::vector<CodePlace>> waited_in;
  std::optional<std::vector<CodePlace>> ran;
  std::vector<std::string> code_text;
};

}  // namespace schedwhy
