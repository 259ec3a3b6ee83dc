#include "report/trace_needs.hpp"

#include "report/recording_advice.hpp"
#include "report/suggest.hpp"

namespace schedwhy {

std::string describe_trace_lack(const TraceInfo& info, TraceLack lack, const std::string& path) {
  if (lack == TraceLack::scheduler_events) {
    return path + " has samples and no scheduler events. For its stacks: " + suggest("report", path) +
           ", or export --to-format svg --flame. " + advise_full_recording(info);
  }
  if (lack == TraceLack::cores) {
    return path +
           " does not say on which cores its threads ran. It serves summary, jobs and report; for more, " +
           (info.source == "perf script" && info.sees.other_threads
                ? "print it with: perf script -F +cpu"
                : "record with: perf record --switch-events --sample-cpu");
  }
  if (info.imported) return "This trace has no switches. " + advise_full_recording(info);
  return "This trace holds sampled totals and no switches, since its source is " + info.source +
         ". It serves a plain summary and cores; for more, record with sudo.";
}

bool is_described_with_path(TraceLack lack) {
  return lack == TraceLack::scheduler_events || lack == TraceLack::cores;
}

}  // namespace schedwhy
