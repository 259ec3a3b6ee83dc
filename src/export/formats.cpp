#include "export/formats.hpp"

namespace schedwhy::exports {

Result<std::span<const Finding>> Request::findings() const {
  if (!known_findings) {
    const Summary summary = TRY(summarize(file, selection));
    known_findings = TRY(find_findings(file, summary, {profile.jobs}));
  }
  return std::span<const Finding>(*known_findings);
}

std::span<const Format> formats() {
  using enum Format::Holds;
  static constexpr Format kFormats[] = {
      {"html", scheduling, false, write_html},
      {"svg", anything, false, write_svg},
      {"perfetto", scheduling, true, write_perfetto},
      {"chrome", scheduling, false, write_chrome},
      {"ftrace", scheduling, false, write_ftrace},
      {"trace-dat", scheduling, true, write_trace_dat},
      {"folded", stacks, false, write_folded},
      {"pprof", stacks, true, write_pprof},
      {"csv", anything, false, write_csv},
      {"sqlite", anything, true, write_sqlite},
      {"schedwhy", anything, true, write_schedwhy},
  };
  return kFormats;
}

}  // namespace schedwhy::exports
