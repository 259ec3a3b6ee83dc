#include "query/viewer.hpp"

#include <sys/resource.h>

#include "base/overlap.hpp"
#include "query/jobs.hpp"
#include "query/stalls/explain.hpp"
#include "query/stalls/search_hints.hpp"

namespace schedwhy {
namespace {

// Once the index is built, the user is working with the page. So background work yields to the page's
// requests and to the browser. On Linux, setpriority changes only the calling thread.
void lower_own_priority() {
  constexpr int kNiceIncrement = 10;
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kNiceIncrement);
}

// Whether a background thread is still computing this part. If no thread could be started, the part is
// deferred to the first call that needs it, and does not count as in progress.
template <class Part>
bool is_in_progress(const std::shared_future<Part>& part) {
  return part.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
}

}  // namespace

ViewerModel::ViewerModel(const store::TraceFile& trace_file, Selection selected, std::string name,
                         JobOptions jobs, std::shared_ptr<const ViewerBaseline> earlier, ViewerLimits most)
    : file(trace_file),
      selection(std::move(selected)),
      title(std::move(name)),
      job_options(std::move(jobs)),
      baseline(std::move(earlier)),
      limits(most) {
  constexpr auto kPolicy = std::launch::async | std::launch::deferred;
  index_ = std::async(kPolicy, [this]() -> Result<LaneIndex> {
    if (std::optional<LaneIndex> sketch = TRY(LaneIndex::sketch(file, selection))) return std::move(*sketch);
    return LaneIndex::build(file, selection, progress_);
  });
  summary_ = std::async(kPolicy, [this, before = index_] {
    before.wait();
    lower_own_priority();
    return summarize(file, selection);
  });
  findings_ = std::async(kPolicy, [this, before = summary_]() -> Result<std::vector<Finding>> {
    if (!before.get()) return before.get().error();
    lower_own_priority();
    return find_findings(file, *before.get(), {.jobs = job_options, .with_code = true});
  });
  finer_index_ =
      std::async(kPolicy, [this, first = index_, before = findings_]() -> std::optional<Result<LaneIndex>> {
        if (!first.get() || !first.get()->is_sketch()) return std::nullopt;
        before.wait();
        lower_own_priority();
        return LaneIndex::build(file, selection, progress_);
      });
  details_ = std::async(kPolicy, [this, before = finer_index_, earlier = findings_] {
    earlier.wait();
    before.wait();
    lower_own_priority();
    return find_details();
  });
}

const Result<LaneIndex>& ViewerModel::index() const {
  return is_in_progress(finer_index_) || !finer_index_.get() ? index_.get() : *finer_index_.get();
}

Result<> ViewerModel::wait_for_finer_index(const LaneQuery& query) const {
  constexpr std::chrono::milliseconds kTimeBetweenLooks(50);
  while (finer_index_.wait_for(kTimeBetweenLooks) == std::future_status::timeout) {
    if (query.is_unwanted && query.is_unwanted()) return Error{"The page has moved on."};
  }
  return Ok{};
}

Result<ViewerDetails> ViewerModel::find_details() const {
  // Half of the room for jobs is shared among the threads, for the slowest jobs of each.
  constexpr std::int64_t kLeastSlowJobs = 3, kMostSlowJobs = 1000;
  const std::int64_t threads = std::max<std::int64_t>(std::ranges::count(selection.threads, 1), 1);
  const auto worst =
      static_cast<std::size_t>(std::clamp(limits.jobs / 2 / threads, kLeastSlowJobs, kMostSlowJobs));
  ViewerDetails details;
  details.loops =
      TRY(find_jobs(file, selection, job_options, {.worst = worst, .scope = LoopReports::Scope::threads}));
  // The loops come in the order of their importance. The first get all their jobs, as far as there is room.
  Selection in_full = selection;
  std::ranges::fill(in_full.threads, 0);
  std::int64_t room = limits.jobs;
  for (LoopReport& report : details.loops) {
    report.jobs = report.worst;
    std::ranges::sort(report.jobs, {}, &NumberedJob::number);
    if (report.count <= std::ssize(report.jobs) || report.count > room) continue;
    room -= report.count;
    in_full.threads[report.loop.thread] = 1;
  }
  if (std::ranges::count(in_full.threads, 1) > 0) {
    std::vector<LoopReport> reports = TRY(find_jobs(
        file, in_full, job_options, {.worst = 1, .all = true, .scope = LoopReports::Scope::threads}));
    for (LoopReport& report : reports) {
      const auto loop = std::ranges::find(details.loops, report.loop.key(),
                                          [](const LoopReport& one) { return one.loop.key(); });
      if (loop != details.loops.end()) loop->jobs = std::move(report.jobs);
    }
  }
  details.markers = TRY(gather_markers(file, selection, limits.markers));
  return details;
}

Result<LaneContents> ViewerModel::lanes(LaneQuery query, std::span<const std::uint32_t> loops,
                                        std::span<const std::uint32_t> marker_rows) const {
  if (query.patient) TRY(wait_for_finer_index(query));
  const Result<LaneIndex>& best = index();
  if (!best) return best.error();
  LaneContents contents{.states = {}, .lanes = query.lanes, .idle = idle_waits()};
  if (contents.idle != nullptr) query.has_work = work_rule(trace(), *contents.idle);
  if (!query.lanes.empty()) contents.states = TRY(best->answer(query));
  if (loops.empty() && marker_rows.empty()) return contents;
  if (!details()) return details().error();
  const Nanos grain = query.range.length() / query.columns;
  for (const std::uint32_t place : loops) {
    if (place < details()->loops.size())
      contents.jobs.push_back(jobs_by_column(details()->loops[place].jobs, query.range, grain));
  }
  const MarkerRows& markers = details()->markers;
  for (const std::uint32_t place : marker_rows) {
    if (place < markers.rows.size())
      contents.markers.push_back(markers_by_column(markers, markers.rows[place], query.range, grain));
  }
  return contents;
}

Selection ViewerModel::selection_in(TimeRange range) const {
  Selection part = selection;
  part.window = range;
  return part;
}

Result<Summary> ViewerModel::summary_of(TimeRange range) const {
  return summarize(file, selection_in(range));
}

Result<FlameStacks> ViewerModel::flame_of(TimeRange range, ProfileKind kind) const {
  return find_flame_stacks(file, selection_in(range), {.kind = kind});
}

Result<FlameStacks> ViewerModel::flame_of_baseline(ProfileKind kind) const {
  if (!baseline) return panels.comparison().error();
  return find_flame_stacks(*baseline->file, baseline->selection, {.kind = kind});
}

const IdleWaits* ViewerModel::idle_waits() const {
  return is_in_progress(summary_) || !summary() ? nullptr : &summary()->idle;
}

std::optional<Stall> ViewerModel::known_stall(ThreadId thread, TimeRange range) const {
  // A job can reach beyond the window, and the page asks only about the part inside.
  const auto is_asked = [&](const Stall& stall) {
    return stall.thread == thread && selection.window.clip(stall.range.start, stall.range.end) == range;
  };
  const Stall* of_finding = nullptr;
  if (!is_in_progress(findings_) && findings()) {
    for (const Finding& finding : *findings()) {
      if (finding.stall() != nullptr && is_asked(*finding.stall())) of_finding = finding.stall();
    }
  }
  // The findings skip the search for loops where it cannot change them. `explain` always searches, and so can
  // add the job that a wait held up.
  const bool may_lack_job =
      of_finding != nullptr && trace().counts.marks > 0 && !needs_stall_search(file, *summary(), job_options);
  if (may_lack_job || panels.has_stalls()) {
    if (const auto stalls = panels.stalls()) {
      if (const auto found = std::ranges::find_if(**stalls, is_asked); found != (*stalls)->end())
        return *found;
    }
  }
  return of_finding != nullptr ? std::optional(*of_finding) : std::nullopt;
}

// The job that has most of the range. Of several loops, it prefers a job that is the range, then one that
// missed its deadline, and then the innermost.
std::optional<JobContext> ViewerModel::job_around(ThreadId thread, TimeRange range) const {
  if ((trace().counts.marks == 0 && is_in_progress(details_)) || !details()) return std::nullopt;
  const auto rank = [range](const Job& job) {
    return std::tuple(TimeRange{job.release, job.end} == range, job.missed() == true, -job.response());
  };
  std::optional<JobContext> best;
  for (const LoopReport& loop : details()->loops) {
    if (loop.loop.thread != thread) continue;
    for (const JobColumn& column : jobs_by_column(loop.jobs, range, 0)) {
      const Job& job = column.longest->job;
      if (2 * overlap(range, {job.release, job.end}) > range.length() &&
          (!best || rank(job) > rank(best->slow.job)))
        best = context_of(loop, *column.longest);
    }
  }
  return best;
}

bool ViewerModel::is_idle_sleep(ThreadId thread, TimeRange range) const {
  const Result<LaneContents> contents = lanes({range, 2, {thread}}, {}, {});
  if (!contents || contents->states.lanes.front().size() != 1) return false;
  const IdleWaits::Judgement judgement = judge_cell(contents->idle, thread, contents->states.lanes[0][0]);
  return judgement.role == WaitRole::idle && !judgement.is_presumed;
}

Result<Stall> ViewerModel::explain(ThreadId thread, TimeRange range) const {
  if (std::optional<Stall> stall = known_stall(thread, range)) return std::move(*stall);
  StallRequest request{thread, range, job_around(thread, range)};
  request.idle = !request.job && is_idle_sleep(thread, range);
  Stall stall = TRY(explain_stall(file, request));
  if (stall.idle) stall.advice.clear();
  return stall;
}

}  // namespace schedwhy
