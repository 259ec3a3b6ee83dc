#include "web/model.hpp"

#include <sys/resource.h>

#include <bit>

#include "query/jobs.hpp"
#include "query/profile.hpp"
#include "query/stalls/explain.hpp"
#include "query/summary.hpp"
#include "replay/replay.hpp"

namespace schedwhy::web {
namespace {

// The waits are those that the summary counts.
class Outliers : public Observer {
 public:
  explicit Outliers(const Selection& selection) : selection_(&selection) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (was.state != State::queued || !selection_->has_thread(id) ||
        (cause != nullptr && cause->splits_wait()))
      return;
    add({selection_->window.clip(was.wait_start(), end), id, was.cpu, was.detail, was.priority});
  }

  void absorb(const Outliers& later, Nanos /*boundary*/) {
    for (const Wait& wait : later.all()) add(wait);
  }

  std::vector<Wait> all() const {
    std::vector<Wait> waits;
    for (const std::vector<Wait>& bar : by_doubling_) waits.insert(waits.begin(), bar.begin(), bar.end());
    return waits;
  }

 private:
  void add(const Wait& wait) {
    constexpr std::size_t kEach = 6;
    const Nanos length = wait.range.length();
    std::vector<Wait>& bar = by_doubling_[std::bit_width(static_cast<std::uint64_t>(length))];
    if (length == 0 || (bar.size() == kEach && length <= bar.back().range.length())) return;
    bar.insert(
        std::ranges::find_if(bar, [length](const Wait& other) { return other.range.length() < length; }),
        wait);
    if (bar.size() > kEach) bar.pop_back();
  }

  const Selection* selection_;
  std::array<std::vector<Wait>, 64> by_doubling_;
};

// The page can be used by now, so its answers and its drawing come first. On Linux this is for one thread.
void give_way() { setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10); }

}  // namespace

Model::Model(const store::TraceFile& trace_file, Selection selected, std::string name, JobOptions jobs,
             Limits limits)
    : file(trace_file), selection(std::move(selected)), title(std::move(name)) {
  constexpr auto kPolicy = std::launch::async | std::launch::deferred;
  index_ = std::async(kPolicy, [this] { return LaneIndex::build(file, selection, progress_); });
  summary_ = std::async(kPolicy, [this, before = index_] {
    before.wait();
    give_way();
    return summarize(file, selection);
  });
  findings_ = std::async(kPolicy, [this, before = summary_, jobs]() -> Result<std::vector<Finding>> {
    if (!before.get()) return before.get().error();
    give_way();
    return find_findings(file, *before.get(), {jobs});
  });
  details_ = std::async(kPolicy, [this, before = findings_, jobs = std::move(jobs), limits] {
    before.wait();
    give_way();
    return find_details(jobs, limits);
  });
}

Result<Details> Model::find_details(const JobOptions& jobs, Limits limits) const {
  const std::int64_t threads = std::max<std::int64_t>(std::ranges::count(selection.threads, 1), 1);
  const auto worst = static_cast<std::size_t>(std::clamp<std::int64_t>(limits.jobs / 2 / threads, 3, 1000));
  Details details;
  details.loops = TRY(find_jobs(file, selection, jobs, {.worst = worst}));
  // Loops come by importance. The first get all their jobs, as far as there is room.
  Selection whole = selection;
  std::ranges::fill(whole.threads, 0);
  for (std::int64_t room = limits.jobs; LoopReport & report : details.loops) {
    report.jobs = report.worst;
    std::ranges::sort(report.jobs, {}, &NumberedJob::number);
    if (report.count <= std::ssize(report.jobs) || report.count > room) continue;
    room -= report.count;
    whole.threads[report.loop.thread] = 1;
  }
  if (std::ranges::count(whole.threads, 1) > 0) {
    std::vector<LoopReport> reports = TRY(find_jobs(file, whole, jobs, {.worst = 1, .all = true}));
    for (LoopReport& report : reports) {
      const auto loop = std::ranges::find(details.loops, report.loop.thread,
                                          [](const LoopReport& one) { return one.loop.thread; });
      if (loop != details.loops.end()) loop->jobs = std::move(report.jobs);
    }
  }
  details.markers = TRY(gather_markers(file, selection, limits.markers));
  Outliers outliers(selection);
  const ChunkSpan span = chunks_from(file, selection.window.start);
  TRY(replay_in_parallel(file, span, worthwhile_workers(file, span), outliers));
  details.outliers = outliers.all();
  return details;
}

Result<Stall> Model::explain(ThreadId thread, TimeRange range) const {
  std::optional<JobContext> context;
  const bool has_loops =
      trace().counts.marks > 0 || details_.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
  for (const LoopReport& report :
       has_loops&& details() ? std::span(details()->loops) : std::span<const LoopReport>()) {
    const auto job = std::ranges::partition_point(
        report.jobs, [&](const NumberedJob& one) { return one.job.end < range.end; });
    if (report.loop.thread == thread && job != report.jobs.end() &&
        TimeRange{job->job.release, job->job.end} == range)
      context = {*job, report.typical};
  }
  return explain_stall(file, {thread, range, context});
}

}  // namespace schedwhy::web
