#include "cli/sched/perf_options.hpp"

#include <sys/stat.h>

#include <ctime>

#include "base/quantities.hpp"
#include "base/strings.hpp"
#include "cli/arguments.hpp"
#include "report/sched/forms.hpp"

namespace schedwhy::cli {
namespace {

std::optional<std::time_t> time_of_last_change(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status.st_mtime) : std::nullopt;
}

Result<std::string> default_perf_input() {
  const std::string ours(kDefaultTrace);
  const std::string perfs = "perf.data";
  const auto our_time = time_of_last_change(ours);
  const auto perfs_time = time_of_last_change(perfs);
  if (!our_time && !perfs_time) {
    return Error{"There is neither " + ours +
                 " nor perf.data here. Name a file with -i, or record one: sudo " +
                 suggest("sched record -- sleep 1", ours)};
  }
  if (our_time && perfs_time && *perfs_time > *our_time)
    say("warning: this is " + ours + ", although perf.data is newer. For that, add: -i perf.data");
  return our_time ? ours : perfs;
}

// A double would lose the last digits of a time on a machine that has been up for months.
std::optional<Nanos> parse_timestamp(std::string_view text) {
  constexpr std::size_t kDecimals = 9;
  const auto [whole, decimals] = split_once(text, '.');
  if (decimals.size() > kDecimals) return std::nullopt;
  const auto seconds = parse_number<std::uint32_t>(whole);
  const auto rest =
      parse_number<std::uint32_t>(std::string(decimals).append(kDecimals - decimals.size(), '0'));
  if (!seconds || !rest) return std::nullopt;
  return *seconds * kSecond + *rest;
}

// As in perf, both ends belong to the window, and a stop of 0 is none.
Result<TimeRange> parse_perf_window(const std::string& text) {
  const auto [from, to] = split_once(text, ',');
  const std::optional<Nanos> start = from.empty() ? 0 : parse_timestamp(from);
  const std::optional<Nanos> stop = to.empty() ? 0 : parse_timestamp(to);
  if (!start || !stop) {
    return usage_error(
        "--time cannot be '" + text +
        "'. Give one START,STOP in seconds, as the output shows them. Either may be left out.");
  }
  if (*stop != 0 && *stop < *start) return usage_error("--time: the stop is before the start.");
  return TimeRange{*start, *stop == 0 ? kEndOfTime : *stop + 1};
}

}  // namespace

Interface PerfReadOptions::added_to(Interface command) {
  command.options.insert(
      command.options.end(),
      {{"--time", "START,STOP",
        "Only this span, in seconds as the output shows them. Either end may be left out.", &time},
       {"-i,--input", "FILE",
        "The trace, ours or another tool's. The default is trace.schedwhy, or else perf.data.", &read.file},
       {"-f,--force", "", "Changes nothing: a file is read whoever owns it.", &force}});
  command.file = &read.file;
  command.lacking.insert(command.lacking.end(), {{"-D,--dump-raw-trace,-v,--verbose",
                                                  "For all that a trace holds, use 'schedwhy events'."},
                                                 {"-k,--vmlinux,--kallsyms,--symfs", "Leave it out."}});
  return command;
}

Result<Reading> PerfReadOptions::open(TraceNeeds needs) {
  const TimeRange wanted = TRY(parse_perf_window(time.value_or("")));
  read.all = true;
  read.threads = split_lists(tids);
  if (!read.file) read.file = TRY(default_perf_input());
  Reading reading = TRY(read.open(needs));
  const TimeRange range = reading.trace().range;
  reading.selection.window = range.clip(wanted.start, wanted.end);
  if (time && reading.selection.window.length() == 0) {
    return Error{fmt::format("--time is outside the trace, which lasts from {} to {}.",
                             perf_form::seconds(range.start), perf_form::seconds(range.end))};
  }
  return reading;
}

Result<Reading> PerfReadOptions::open_with_cores() {
  Reading reading = TRY(open(TraceNeeds::scheduling));
  TRY(reading.require_switches());
  return reading;
}

void warn_of_unseen_times(const TraceOutline& trace, std::string_view without_wakeups) {
  if (!trace.info.sees.wakeups)
    say(fmt::format("warning: this trace has no wake-ups, so {}.", without_wakeups));
  if (trace.counts.gaps == 0) return;
  say(fmt::format(
      "warning: this trace has {}, where an event is missing. A run or wait at a gap is in no sum.",
      format_quantity(trace.counts.gaps, "gap")));
}

}  // namespace schedwhy::cli
