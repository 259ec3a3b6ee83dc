#include "cli/watch/screen_view.hpp"

#include <fmt/format.h>

#include "cli/arguments.hpp"
#include "query/stalls/rules.hpp"
#include "tui/watch/watch_screen.hpp"

namespace schedwhy::cli {
namespace {

Result<Nanos> parse_limit(const Argument& text) {
  if (!text) return kShortestStall;
  const Nanos limit = TRY(parse_time_limit("--stall", *text));
  if (limit == 0) return usage_error("--stall must be more than 0, like 2ms.");
  return limit;
}

std::string subject_of(const LiveOptions& live) {
  if (!live.pids.empty()) {
    const bool is_number = live.pids.front().find_first_of("0123456789") == 0;
    return fmt::format("{}{}", is_number ? "pid " : "", fmt::join(live.pids, ","));
  }
  for (const auto* names : {&live.groups.cgroups, &live.groups.units, &live.groups.containers}) {
    if (!names->empty()) return fmt::format("{}", fmt::join(*names, " "));
  }
  return live.whole_system || live.command.empty() ? "whole system"
                                                   : fmt::format("{}", fmt::join(live.command, " "));
}

}  // namespace

std::vector<Option> ScreenOptions::options() {
  return {
      {"--stall", "TIME",
       fmt::format("In the terminal view: the shortest wait that is a stall; {:g}ms by default.",
                   1000 * in_seconds(kShortestStall)),
       &stall},
      {"--hold", "", "Keep the terminal view open when the capture has ended.", &hold},
  };
}

bool screen_available() { return tui::Screen::available(); }

Result<int> watch_on_screen(const WatchOptions& watch, const ScreenOptions& options) {
  const Nanos limit = TRY(parse_limit(options.stall));
  const Filter filter = TRY(watch.read.filter());
  tui::WatchView::Options view_options{.cpus = filter.cpus};
  if (!watch.is_live()) {
    const Reading reading = TRY(watch.read.open());
    view_options.subject = *watch.read.file;
    TRY(tui::show_file(*reading.file, reading.selection, std::move(view_options), limit));
    return 0;
  }
  view_options.subject = subject_of(watch.live);
  view_options.filter = fmt::format("{}", fmt::join(filter.threads, ","));
  return tui::show_capture(TRY(watch.live.session_options()), std::move(view_options), limit, options.hold);
}

}  // namespace schedwhy::cli
