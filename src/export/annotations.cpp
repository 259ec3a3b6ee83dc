#include "export/annotations.hpp"

#include <fmt/core.h>

#include "pipeline/find_jobs.hpp"
#include "pipeline/summarize.hpp"

namespace schedwhy::exports {

Result<> annotate(const Request& request, const std::function<void(const Annotation&)>& take) {
  const TimeRange window = request.selection.window;
  const Summary summary = TRY(summarize(request.file, request.selection, {.jobs = request.profile.jobs}));
  for (const Finding& finding : summary.findings) take({0, finding.text, finding.range.value_or(window)});

  const std::vector<LoopReport> loops =
      TRY(find_jobs(request.file, request.selection, request.profile.jobs, {.worst = 1, .all = true}));
  for (const LoopReport& report : loops) {
    const char* inferred = report.loop.boundaries == Boundaries::inferred ? " (inferred)" : "";
    for (Nanos last_end = window.start; const auto& [number, job] : report.jobs) {
      Annotation note{report.loop.thread,
                      (job.missed() == true ? "late job" : "job") + std::string(inferred),
                      window.clip(std::max(job.release, last_end), job.end),
                      {{"number", number},
                       {"response_ns", job.response()},
                       {"running_ns", job.times.in(State::running)},
                       {"queued_ns", job.times.in(State::queued)}}};
      last_end = job.end;
      if (note.range.length() > 0) take(note);
    }
  }
  return Ok{};
}

}  // namespace schedwhy::exports
