#include "capture/sources.hpp"

#include <array>
#include <optional>

#include "capture/bpf/bpf_source.hpp"
#include "capture/ftrace/ftrace_source.hpp"
#include "capture/perf/perf_source.hpp"
#include "capture/proc/proc_source.hpp"

namespace schedwhy {

std::span<const SourceKind> source_kinds() {
  static constexpr std::array kKinds{
      SourceKind{"bpf", open_bpf_source},
      SourceKind{"ftrace", open_ftrace_source},
      SourceKind{"perf", open_perf_source},
      SourceKind{"proc", open_proc_source},
  };
  return kKinds;
}

Result<std::unique_ptr<Source>> open_source(std::string_view name, const CaptureOptions& options) {
  std::optional<Error> first_error;
  for (const SourceKind& kind : source_kinds()) {
    if (name != "auto" && name != kind.name) continue;
    auto source = kind.open(options);
    if (source) return source;
    if (!first_error) first_error = source.error();
  }
  return first_error.value_or(Error{"There is no source named '" + std::string(name) + "'.", EINVAL});
}

}  // namespace schedwhy
