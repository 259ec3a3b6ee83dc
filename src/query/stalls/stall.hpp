#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "analysis/jobs/loop_report.hpp"
#include "analysis/profile/code_places.hpp"
#include "analysis/stalls/cause_table.hpp"
#include "analysis/stalls/conditions.hpp"
#include "analysis/totals/culprits.hpp"
#include "analysis/waits/place.hpp"
#include "query/stalls/advice.hpp"
#include "query/stalls/cause_groups.hpp"

namespace schedwhy {

// Who is to blame for most of a stall.
enum class Verdict : std::uint8_t { own_code, scheduler, waiting, unknown, hardware };

// One part of a stall, by what stood at the end of the chain of wakers.
struct Cause {
  CauseKind kind = CauseKind::unknown;
  Nanos duration = 0;
  std::optional<ThreadId> by;
  std::vector<ThreadId> via;   // from the stalled thread's waker on
  bool via_cut = false;        // the chain is longer than `via`
  bool inferred = false;       // from samples or names, not from an event
  bool inferred_link = false;  // a thread is on the chain as a holder, or for a yield, and not as a waker
  std::int64_t merged = 0;     // how many small causes it stands for. If any, the rest below is not set

  ThreadId subject = 0;      // the thread at the end of the chain, which worked or was held up
  ThreadInterval interval;   // the subject's, during the longest piece of this cause
  std::optional<CpuId> cpu;  // that the subject ran on or waited for
  Priority priority;         // of the subject, if it was held up
  Priority by_priority;
  std::vector<CauseTable::InterruptShare> interrupts;  // longest first
  std::vector<Condition> conditions;

  ThrottleKind throttle = ThrottleKind::quota;
  std::string cgroup;  // whose quota ran out; untrusted
  Nanos limit = 0;     // so much of each `limit_period`; 0 if not known
  Nanos limit_period = 0;

  // Where the threads of the chain were, from the stalled one on. A small cause has only the first.
  std::vector<Place> places;

  // Returns null if it has none for that thread.
  const Place* place_of(ThreadId thread) const {
    const auto found = std::ranges::find(places, thread, &Place::thread);
    return found == places.end() ? nullptr : &*found;
  }
  template <class Kind>
  const Kind* condition() const {
    const auto found =
        std::ranges::find_if(conditions, [](auto& one) { return std::holds_alternative<Kind>(one); });
    return found == conditions.end() ? nullptr : &std::get<Kind>(*found);
  }
  // Whether another thread had the core that the stalled thread itself was queued for.
  bool took_own_core() const { return kind == CauseKind::core_taken && by && via.empty() && !via_cut; }
};

// A group of causes, with the longest of them to stand for it.
struct SummedCause {
  CauseGroup group;
  Cause longest;
};

// The groups that are too small or too many to be told one by one.
struct SmallerCauses {
  Nanos duration = 0;
  std::size_t groups = 0;
  CauseKind chief_kind = CauseKind::unknown;
  Nanos chief_time = 0;
};

struct JobContext {
  NumberedJob slow;
  std::optional<Job> typical;
  std::string loop_name = {};  // only if the thread has several loops; untrusted
};

inline JobContext context_of(const LoopReport& loop, const NumberedJob& job) {
  return {job, loop.typical_beside(job.job), loop.shares_thread ? loop.loop.name : ""};
}

// A part of one thread's time that is to be explained.
struct StallRequest {
  ThreadId thread = 0;
  TimeRange range;
  std::optional<JobContext> job = {};  // that the range is, or lies in
  Nanos usual_job = 0;                 // set if the range is a freeze, or nearly all of one
  bool idle = false;                   // the thread waited for work, and the user asked about that time

  bool is_whole_job() const { return job && range == TimeRange{job->slow.job.release, job->slow.job.end}; }
  // How much longer it is than the typical job. A job within a tenth of that has no excess to blame on
  // anything, and neither has a range that is no whole job.
  Nanos excess() const {
    if (!is_whole_job() || !job->typical) return 0;
    const Nanos usual = job->typical->response();
    return 10 * (range.length() - usual) > usual ? range.length() - usual : 0;
  }
};

// What the stalled thread waited in and ran, by its stacks. Each list is heaviest first, and missing where
// the trace has no such stacks.
struct StallCode {
  std::optional<std::vector<CodePlace>> waited_in;
  std::optional<std::vector<CodePlace>> ran;
  std::int64_t samples = 0;  // behind `ran`
};

// A request with its answer.
struct Stall : StallRequest {
  bool ended = true;  // false if it was still going on when the evidence ran out
  Verdict verdict = Verdict::unknown;
  Nanos verdict_time = 0;           // the time of all causes that speak for the verdict
  CauseGroup chief_group;           // the largest group of those
  Cause chief;                      // the longest of that group
  std::vector<Cause> causes;        // longest first; they add up to the range
  std::vector<SummedCause> summed;  // the same time by group, longest first
  SmallerCauses smaller;            // what `summed` leaves of it
  std::vector<ThreadGroup> rivals;  // who had the stalled thread's own core, longest first
  std::vector<Advice> advice;
  StallCode code;

  static bool is_nearly_all(Nanos part, Nanos time) {
    constexpr double kNearlyAll = 0.9;
    return static_cast<double>(part) >= kNearlyAll * static_cast<double>(time);
  }
  // Whether the chief group is as good as the whole of `time`.
  bool chief_is_nearly_all(Nanos time) const { return is_nearly_all(chief_group.duration, time); }
};

}  // namespace schedwhy
