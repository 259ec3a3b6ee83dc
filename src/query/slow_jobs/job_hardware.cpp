#include "query/slow_jobs/job_hardware.hpp"

#include "query/stalls/explain.hpp"

namespace schedwhy {

Result<std::vector<Condition>> hardware_of_slowest_job(const store::TraceFile& file, const LoopReport& loop) {
  std::vector<Condition> found;
  const TraceInfo& info = file.outline().info;
  if (loop.worst.empty() || (!info.shows_speed() && !info.sees.idle_exits)) return found;
  const NumberedJob& slowest =
      *std::ranges::max_element(loop.worst, {}, [](const NumberedJob& one) { return one.job.response(); });
  const StallRequest request{is_thread(slowest.job.thread) ? slowest.job.thread : loop.loop.thread,
                             {slowest.job.release, slowest.job.end},
                             context_of(loop, slowest)};
  const auto take = [&found](const Stall& stall, std::size_t /*place*/) {
    for (const Cause& cause : stall.causes) {
      if (cause.kind == CauseKind::slow_core) found.emplace_back(*cause.condition<SlowCore>());
      if (const auto* idle = cause.condition<DeepIdle>()) found.emplace_back(*idle);
    }
  };
  TRY(explain_stalls(file, {&request, 1}, take, {.with_code = false}));
  return found;
}

}  // namespace schedwhy
