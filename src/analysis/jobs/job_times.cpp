#include "analysis/jobs/job_times.hpp"

#include "analysis/index/job_codes.hpp"
#include "analysis/index/stored_result.hpp"
#include "analysis/stalls/open_spans.hpp"
#include "base/overlap.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

class JobMeter : public Observer {
 public:
  JobMeter(const TraceOutline& trace, std::span<const std::vector<Job>> groups)
      : times(groups.size()), info_(trace.info), places_(trace.threads.size()) {
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (const Job& job : groups[group]) {
        std::uint32_t& place = places_[job.thread];
        if (place == 0) {
          threads_.push_back({job.thread});
          place = static_cast<std::uint32_t>(threads_.size());
        }
        std::vector<Share>& shares = threads_[place - 1].shares;
        if (shares.empty() || shares.back().group != group) shares.push_back({group});
        shares.back().jobs.push_back({job.release, job.end});
      }
    }
    for (Followed& thread : threads_) {
      for (Share& share : thread.shares) std::ranges::sort(share.jobs, {}, &TimeRange::start);
    }
  }

  void on_event(const Event& event, const Batch& batch) {
    if (event.is_frequent()) return;
    if (OpenSpans::is_loss(event, info_)) return spans_.clear();
    if (!event.is_about_thread() || !is_thread(event.thread)) return;
    Followed* thread = find(event.thread);
    if (thread == nullptr) return;
    if (event.kind == EventKind::run_sample) {
      const TimeRange covered{event.time - as_run_sample(event).covered, event.time};
      each_group(*thread, covered, [&event](JobTimes& group, Nanos time) {
        JobTimes::Samples& samples = group.runs[event.site()];
        samples = {samples.time + time, samples.count + 1};
      });
    } else if (OpenSpans::may_change_with(event)) {
      count_spans(*thread, event.time);
      spans_.apply(event, batch);
    }
  }

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    Followed* thread = find(id);
    if (thread == nullptr || end <= thread->next_job) return;
    thread->next_job = next_job_after(*thread, end);
    each_group(*thread, {was.since, end}, [&was](JobTimes& group, Nanos time) {
      if (is_runnable(was.state)) {
        group.cores[{was.state, was.cpu}] += time;
      } else if (was.site != kNoSite) {
        group.waits[{was.state, was.site}] += time;
      }
    });
  }

  void on_lifetime(ThreadId id, Nanos /*born*/, Nanos end) {
    if (Followed* thread = find(id)) count_spans(*thread, end);
  }

  void absorb(const JobMeter& later, Nanos /*boundary*/) {
    for (std::size_t group = 0; group < times.size(); ++group) {
      JobTimes& ours = times[group];
      for (const auto& [where, time] : later.times[group].waits) ours.waits[where] += time;
      for (const auto& [where, time] : later.times[group].cores) ours.cores[where] += time;
      for (const auto& [site, more] : later.times[group].runs)
        ours.runs[site] = {ours.runs[site].time + more.time, ours.runs[site].count + more.count};
    }
  }

  std::vector<JobTimes> times;

 private:
  // The jobs that one thread has in one group, in time order.
  struct Share {
    std::size_t group = 0;
    std::vector<TimeRange> jobs = {};
  };
  struct Followed {
    ThreadId id = 0;
    std::vector<Share> shares = {};
    Nanos spans_since = 0;
    Nanos next_job = 0;  // Its intervals that end by then are in no job.
  };

  static Nanos next_job_after(const Followed& thread, Nanos time) {
    Nanos next = kEndOfTime;
    for (const Share& share : thread.shares) {
      const auto job = std::ranges::upper_bound(share.jobs, time, {}, &TimeRange::end);
      if (job != share.jobs.end()) next = std::min(next, job->start);
    }
    return next;
  }

  Followed* find(ThreadId id) { return places_[id] == 0 ? nullptr : &threads_[places_[id] - 1]; }

  template <class Add>
  void each_group(const Followed& thread, TimeRange range, Add add) {
    for (const Share& share : thread.shares) {
      Nanos time = 0;
      for (auto job = std::ranges::upper_bound(share.jobs, range.start, {}, &TimeRange::end);
           job != share.jobs.end() && job->start < range.end; ++job)
        time += overlap(*job, range);
      if (time > 0) add(times[share.group], time);
    }
  }

  void count_spans(Followed& thread, Nanos until) {
    const TimeRange range{std::exchange(thread.spans_since, until), until};
    const SpanStack stack = spans_.of(thread.id);
    if (!stack) return;
    each_group(thread, range, [&stack](JobTimes& group, Nanos time) {
      // A program may put a new number into each name.
      constexpr std::size_t kMostSpanNames = 1000;
      std::vector<std::string_view> counted;  // since a span can recurse
      for (const OpenSpan* span = stack.get(); span != nullptr; span = span->outer.get()) {
        if (std::ranges::count(counted, span->name) > 0) continue;
        if (group.spans.size() >= kMostSpanNames && !group.spans.contains(span->name)) continue;
        counted.emplace_back(span->name);
        JobTimes::InSpan& sum = group.spans[span->name];
        sum = {sum.time + time, std::max(sum.depth, span->depth)};
      }
    });
  }

  const TraceInfo& info_;
  std::vector<std::uint32_t> places_;  // by id: one more than its place in `threads_`, or 0
  std::vector<Followed> threads_;
  OpenSpans spans_;
};

}  // namespace

Result<std::vector<JobTimes>> measure_jobs(const store::TraceFile& file,
                                           std::span<const std::vector<Job>> groups) {
  const auto measure = [&]() -> Result<std::vector<JobTimes>> {
    JobMeter meter(file.outline(), groups);
    const ChunkSpan span = chunks_from(file, 0);
    // No checkpoint says which spans are open, so markers take a single pass.
    const std::size_t workers = file.outline().counts.marks > 0 ? 1 : worthwhile_workers(file, span);
    if (!groups.empty()) TRY(replay_in_parallel(file, span, workers, meter));
    return std::move(meter.times);
  };
  std::vector<JobTimes> times = TRY(stored_value<std::vector<JobTimes>>(
      file, "job times", measure, std::vector<std::vector<Job>>(groups.begin(), groups.end())));
  times.resize(groups.size());
  return times;
}

}  // namespace schedwhy
