#include "query/profile.hpp"

#include "analysis/profile/collector.hpp"
#include "query/jobs.hpp"
#include "replay/replay.hpp"
#include "report/recording_advice.hpp"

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
    for (const LoopReport& report : TRY(find_numbered_job(file, selection, query.jobs, *query.job))) {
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

}  // namespace schedwhy
