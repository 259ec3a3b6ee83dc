#include "capture/sources.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "capture/auxiliary_source.hpp"
#include "capture/bpf/bpf_source.hpp"
#include "capture/ftrace/ftrace_source.hpp"
#include "capture/perf/perf_source.hpp"
#include "capture/proc/proc_source.hpp"
#include "sys/lockdown.hpp"

namespace schedwhy {

std::span<const SourceKind> source_kinds() {
  static constexpr std::array kKinds{
      SourceKind{"bpf", "everything, at the lowest cost", "", open_bpf_source},
      SourceKind{"ftrace", "switches, wake-ups and migrations of the whole system",
                 "cannot tell I/O from other blocking, and costs more", open_ftrace_source},
      SourceKind{"perf", "each switch of your own processes, its core, and whether it was a preemption",
                 "sees no wake-ups, sleep or other processes", open_perf_source},
      SourceKind{"proc", "sampled totals of running and queued time, switches and migrations",
                 "samples totals and sees no single switch", open_proc_source},
  };
  return kKinds;
}

Result<OpenedSource> open_source(std::string_view name, const CaptureOptions& options) {
  std::optional<Error> best_refusal;
  Error last_refusal{"There is no source named '" + std::string(name) + "'.", EINVAL};
  for (const SourceKind& kind : source_kinds()) {
    if (name != "auto" && name != kind.name) continue;
    auto source = kind.open(options);
    if (!source) {
      last_refusal = source.error();
      if (!best_refusal) best_refusal = last_refusal;
      continue;
    }
    std::unique_ptr<Source> whole = std::move(*source);
    if (options.auxiliary_sources) whole = TRY(add_auxiliary_sources(std::move(whole), options));
    if (!best_refusal) return OpenedSource{std::move(whole), {}};
    const std::string more = geteuid() == 0 || !check_not_locked_down("")
                                 ? best_refusal->message
                                 : "For more, use sudo, or see: schedwhy doctor";
    return OpenedSource{std::move(whole),
                        fmt::format("using the {} source, which {}. {}", kind.name, kind.misses, more)};
  }
  // The last source needs the least privilege, so its refusal is the easiest for the user to fix.
  return last_refusal;
}

}  // namespace schedwhy
