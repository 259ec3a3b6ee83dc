#include "query/stalls/candidate_codes.hpp"

#include "analysis/index/job_codes.hpp"

namespace schedwhy {

constexpr StallRank last_of(StallRank /*type*/) { return StallRank::stall; }

void code(Coder& coder, IntervalCandidate& one) {
  coder.all(one, one.thread, one.range, one.state, one.rank, one.waker, one.cpu, one.at_lock, one.idle);
  coder.expect(is_thread(one.thread) && one.range.length() >= 0);
  coder.expect_thread(std::max(one.thread, one.waker));
  coder.expect_cpu(one.cpu);
}

void code(Coder& coder, JobContext& context) {
  coder.all(context, context.slow, context.typical, context.loop_name);
}

void code(Coder& coder, LoopFigures& loop) {
  coder.all(loop, loop.jobs, loop.misses, loop.stalls_outside_jobs, loop.like_slowest, loop.slowest_job,
            loop.inferred, loop.deadline_given);
}

void code(Coder& coder, FreezeEvidence& freeze) {
  coder.all(freeze, freeze.is_certain, freeze.was_awaited, freeze.missed_work, freeze.waited_unusually,
            freeze.was_queued);
}

void code(Coder& coder, StallCandidate& candidate) {
  IntervalCandidate& interval = candidate;
  coder.all(candidate, interval, candidate.job, candidate.outside_jobs, candidate.loop, candidate.usual_job,
            candidate.freeze);
}

}  // namespace schedwhy
