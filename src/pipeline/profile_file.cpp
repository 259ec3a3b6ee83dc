#include "pipeline/profile_file.hpp"

#include "analysis/profile/stall_code.hpp"
#include "analysis/recording_advice.hpp"
#include "pipeline/find_jobs.hpp"
#include "pipeline/replay.hpp"

namespace schedwhy {
namespace {

using Scope = ProfileCollector::Scope;

Result<> check_trace_has(const TraceInfo& info, ProfileKind kind) {
  if (info.sampling.event.empty() && info.sampling.off_core && kind == ProfileKind::on_cpu)
    return Error{"This trace has only the stacks of threads that leave their cores: add --off-cpu."};
  if (!info.sampling.has_stacks())
    return Error{"This trace has no stacks. Record them with: " +
                 std::string(info.imported ? "perf" : "schedwhy") + " record -g -- COMMAND"};
  if (kind == ProfileKind::on_cpu || (info.sampling.off_core && info.sees.switches)) return Ok{};
  return Error{"This trace has no stacks of threads that leave their cores. " + advise_wait_stacks(info)};
}

}  // namespace

Result<Profile> profile_file(const store::TraceFile& file, const Selection& selection,
                             const ProfileQuery& query) {
  const TraceOutline& trace = file.outline();
  TRY(check_trace_has(trace.info, query.kind));
  std::vector<Scope> scopes;
  if (query.job) {
    for (const LoopReport& report :
         TRY(find_numbered_job(file, selection, query.jobs, *query.job, query.named))) {
      const Job& job = report.jobs.front().job;
      scopes.push_back({report.loop.thread, selection.window.clip(job.release, job.end)});
    }
  } else {
    scopes = scopes_of(trace, selection);
  }
  ProfileCollector collector(trace, scopes, selection.cpus);
  const bool on_cpu = query.kind == ProfileKind::on_cpu;
  TRY(replay(file, chunks_from(file, on_cpu ? selection.window.start : 0), collector));
  return collector.profile(0, query.kind);
}

Result<> explain_stalls_with_code(const store::TraceFile& file, std::span<const StallRequest> requests,
                                  const TakeStall& take) {
  const TraceOutline& trace = file.outline();
  if (!trace.info.sampling.has_stacks() || requests.empty()) return explain_stalls(file, requests, take);
  std::vector<Scope> scopes;
  for (const StallRequest& request : requests)
    scopes.push_back({request.thread, request.range, scopes.size()});
  ProfileCollector collector(trace, scopes);
  TRY(replay(file, chunks_from(file, 0), collector));
  return explain_stalls(file, requests, [&](Stall& stall, std::size_t place) {
    add_code_to(stall, trace, collector, place);
    take(stall, place);
  });
}

}  // namespace schedwhy
