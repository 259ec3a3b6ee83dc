#include "query/jobs.hpp"

#include <fmt/core.h>

#include "analysis/index/job_codes.hpp"
#include "analysis/index/stored_result.hpp"
#include "query/idle/idle_jobs.hpp"
#include "query/job_pools.hpp"
#include "replay/replay.hpp"

namespace schedwhy {

std::size_t loop_workers(const store::TraceFile& file, const Selection& selection) {
  // Each worker decodes the whole file, which is a fifth of the work. So more of them gain little.
  constexpr std::size_t kMostWorkers = 16;
  const auto selected = static_cast<std::size_t>(std::ranges::count(selection.threads, 1));
  return std::clamp<std::size_t>(std::min(worthwhile_workers(file, chunks_from(file, 0)), selected), 1,
                                 kMostWorkers);
}

Result<std::vector<LoopReport>> follow_loops(const TraceOutline& trace, const Selection& selection,
                                             const JobOptions& options, LoopReports::Keep keep,
                                             std::size_t workers, const LoopPass& pass,
                                             const IdleWaits* idle) {
  keep.window = selection.window;
  const auto follow = [&](std::size_t share) -> Result<LoopReports> {
    LoopReports reports(keep);
    JobFinder finder(
        trace, options, [&](ThreadId id) { return id % workers == share && selection.has_thread(id); },
        [&reports](const Loop& loop, std::span<const Job> jobs) { reports.add(loop, jobs); });
    finder.set_stall_sink([&reports](const LoopStall& stall) { reports.add(stall); });
    finder.set_end_sink([&reports](ThreadId id, const ThreadEnd& ending) { reports.end(id, ending); });
    TRY(pass(share, finder));
    return reports;
  };
  std::vector<std::future<Result<LoopReports>>> others;
  for (std::size_t share = 1; share < workers; ++share)
    others.push_back(std::async(std::launch::async | std::launch::deferred, follow, share));
  LoopReports reports = TRY(follow(0));
  for (auto& other : others) reports.absorb(TRY(other.get()));
  LoopReports::FindPools find_pools;
  if (idle != nullptr && keep.scope == LoopReports::Scope::pools)
    find_pools = [&](std::span<const LoopReport* const> loops) {
      return find_job_pools(trace, *idle, loops);
    };
  std::vector<LoopReport> found = reports.finish(find_pools);
  if (found.empty() && options.mark)
    return Error{"These threads have no frame, span or instant named '" + *options.mark +
                 "'. To list the marks: events --kind mark"};
  return found;
}

Result<std::vector<LoopReport>> find_jobs(const store::TraceFile& file, const Selection& selection,
                                          const JobOptions& options, const LoopReports::Keep& keep,
                                          bool in_parallel) {
  const auto follow = [&]() -> Result<std::vector<LoopReport>> {
    std::optional<IdleJobs> idle;
    if (keep.scope != LoopReports::Scope::loops && !options.mark && file.outline().info.sees.switches)
      idle = TRY(IdleJobs::read(file, options.ignore_marks, in_parallel ? 0 : 1));
    return follow_loops(
        file.outline(), selection, options, keep, in_parallel ? loop_workers(file, selection) : 1,
        [&](std::size_t /*worker*/, JobFinder& finder) {
          if (idle) finder.set_idle_rule(idle->rule());
          return replay(file, chunks_from(file, 0), finder);
        },
        idle ? &idle->waits() : nullptr);
  };
  if (keep.all || keep.on_job) return follow();
  return stored_value<std::vector<LoopReport>>(file, "loops", follow, selection, options, keep.worst,
                                               keep.number, keep.at, static_cast<int>(keep.scope));
}

Result<std::vector<LoopReport>> find_numbered_job(const store::TraceFile& file, const Selection& selection,
                                                  const JobOptions& options, std::int64_t number) {
  std::vector<LoopReport> reports =
      TRY(find_jobs(file, selection, options, {.number = number, .scope = LoopReports::Scope::threads}));
  if (reports.empty())
    return Error{fmt::format(
        "No loop was found, so there is no job {}. Mark the loop, or give a time instead.", number)};
  const auto evidence_of = [](const LoopReport& report) {
    return is_marked(report.loop.boundaries) ? 2 : report.loop.boundaries == Boundaries::inferred ? 1 : 0;
  };
  const int best = evidence_of(*std::ranges::max_element(reports, {}, evidence_of));
  std::int64_t most_jobs = 0;
  std::erase_if(reports, [&](const LoopReport& report) {
    if (!selection.named && evidence_of(report) < best) return true;
    most_jobs = std::max(most_jobs, report.loop.jobs);
    return report.jobs.empty();
  });
  if (!reports.empty()) return reports;
  if (number <= most_jobs) return Error{fmt::format("Job {} lies outside --from and --to.", number)};
  return Error{fmt::format("There is no job {}: they go from 1 to {}. To list them: jobs --format csv",
                           number, most_jobs)};
}

}  // namespace schedwhy
