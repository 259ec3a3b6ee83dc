#include "analysis/index/job_codes.hpp"

namespace schedwhy {

constexpr Boundaries last_of(Boundaries /*type*/) { return Boundaries::idle; }
constexpr Job::Fit last_of(Job::Fit /*type*/) { return Job::Fit::unknown; }
constexpr LoopStall::Place last_of(LoopStall::Place /*type*/) { return LoopStall::Place::after_last_job; }

void code(Coder& coder, JobOptions& options) {
  coder.all(options, options.deadline, options.ignore_marks, options.mark, options.marks_are_starts,
            options.overdue_after);
}

void code(Coder& coder, StateTimes& times) { coder.all(times, times.times); }

void code(Coder& coder, PageFaults& faults) { coder.all(faults, faults.minor, faults.major); }

void code(Coder& coder, Job& job) {
  coder.all(job, job.release, job.start, job.end, job.times, job.deadline, job.ran_before, job.outside,
            job.split_off, job.fit, job.deadline_given, job.estimated, job.last, job.waited, job.release_seen,
            job.resumes, job.skipped_tick, job.loop, job.feeder_wake_ups, job.thread, job.feeder, job.faults,
            job.period, job.release_delay);
  coder.expect(job.release >= 0 && job.end >= job.release);
  coder.expect_thread(std::max(job.thread, job.feeder));
}

void code(Coder& coder, NumberedJob& numbered) { coder.all(numbered, numbered.number, numbered.job); }

void code(Coder& coder, LoopStall& stall) {
  coder.all(stall, stall.thread, stall.place, stall.range, stall.length, stall.deadline, stall.exited,
            stall.may_be_shutdown, stall.inferred, stall.loop);
  coder.expect_thread(stall.thread);
}

void code(Coder& coder, LoopRate& rate) { coder.all(rate, rate.period, rate.jobs); }

void code(Coder& coder, Loop& loop) {
  coder.all(loop, loop.thread, loop.boundaries, loop.period, loop.jitter, loop.confidence, loop.jobs,
            loop.mixed_marks, loop.index, loop.name, loop.rates);
  coder.expect(loop.jobs > 0 && loop.confidence >= 0);
  coder.expect_thread(loop.thread);
}

void code(Coder& coder, LoopReport& report) {
  coder.all(report, report.loop, report.count, report.misses, report.undecided, report.deadline,
            report.execution, report.response, report.latency, report.worst, report.jobs, report.typical,
            report.typical_at_rates, report.near_median, report.pool, report.shares_thread,
            report.usual_feeder, report.late_releases, report.latest_release, report.pauses,
            report.longest_pause, report.without_period, report.stall_count, report.stalls, report.tail,
            report.span, report.ran_in_jobs, report.ran_between, report.ran_outside);
  for (const ThreadId id : report.pool) coder.expect_thread(id);
  coder.expect_thread(report.usual_feeder);
  coder.expect((report.late_releases > 0) == report.latest_release.has_value() &&
               (report.stall_count > 0) == !report.stalls.empty());
}

void code(Coder& coder, JobTimes::InSpan& span) { coder.all(span, span.time, span.depth); }

void code(Coder& coder, JobTimes::Samples& samples) { coder.all(samples, samples.time, samples.count); }

void code(Coder& coder, JobTimes& times) {
  coder.all(times, times.waits, times.cores, times.runs, times.spans);
  const auto has_time = [](State state) { return state != State::absent && state != State::dead; };
  for (const auto& [where, time] : times.waits) coder.expect(has_time(where.first));
  for (const auto& [where, time] : times.cores) coder.expect(has_time(where.first));
}

}  // namespace schedwhy
