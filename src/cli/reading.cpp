#include "cli/reading.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "cli/arguments.hpp"
#include "cli/live/progress.hpp"
#include "import/import.hpp"
#include "report/mention.hpp"
#include "report/trace_needs.hpp"
#include "report/warnings.hpp"

namespace schedwhy::cli {
namespace {

// A file that opens faster than this shows no progress, which would only flicker.
constexpr Nanos kReadingProgressDelay = kSecond / 2;

Result<store::TraceFile> open_with_progress(const std::string& path) {
  Progress line(false);
  return imports::open_any_trace(path, [&line, start = monotonic_now()](std::optional<double> done) {
    if (monotonic_now() - start < kReadingProgressDelay || !line.is_due()) return;
    line.draw(done ? fmt::format("Reading: {:.0f}%", 100 * *done)
                   : "Reading: " + format_duration(monotonic_now() - start));
  });
}

}  // namespace

std::vector<Option> ReadOptions::after(std::vector<Option> own) {
  const bool has_p =
      std::ranges::any_of(own, [](const Option& one) { return split(one.names, ',').front() == "-p"; });
  own.insert(
      own.end(),
      {
          {"--thread", "NAME|TID", "Only this thread; a name may have wildcards. Can be repeated.", &threads},
          {has_p ? "--pid" : "-p,--pid", "PID|NAME,...", "Only these processes.", &pids},
          {"--cgroup", "PATH", "Only threads in or below this cgroup.", &groups.cgroups},
          groups.unit_option(),
          groups.container_option(),
          {"--cpu", "LIST", "Only these cores, like 0-2,5.", &cpus},
          {"--from", "TIME",
           "Start this long after the trace's start, like 1.5s, or at a time of day, like 14:03:27.", &from},
          {"--to", "TIME", "End there.", &to},
          {"--all", "", "Every thread, not only the recorded targets.", &all},
          {"--no-index", "", "Read every event, and not a large trace's index. The answer is the same.",
           &no_index},
          {"--format", "FORMAT", "The form of the output.", &format_name, {"text", "json", "csv"}},
      });
  return own;
}

Option ReadOptions::wall_clock_option() {
  return {"--wall-clock", "", "Give times of day in sentences, not seconds from the start.", &wall_clock};
}

Format ReadOptions::format() const {
  return format_name == "json" ? Format::json : format_name == "csv" ? Format::csv : Format::text;
}

Result<Filter> ReadOptions::filter() const {
  Filter filter;
  filter.threads = threads;
  ProcessChoice processes = TRY(parse_processes("--pid", pids));
  filter.pids = std::move(processes.pids);
  filter.processes = std::move(processes.names);
  filter.units = groups.units;
  filter.containers = groups.containers;
  filter.all = all;
  for (const std::string& path : groups.cgroups) filter.cgroups.push_back(cgroup_name(path));
  for (const std::string& list : cpus) {
    filter.cpus.add(TRY(value_of("--cpu", CpuSet::parse(list))));
  }
  if (from) filter.from = TRY(value_of("--from", parse_trace_time(*from)));
  if (to) filter.to = TRY(value_of("--to", parse_trace_time(*to)));
  const auto count_of = [](const std::optional<TraceTime>& time, Nanos otherwise) {
    return time && std::holds_alternative<Nanos>(*time) ? std::get<Nanos>(*time) : otherwise;
  };
  if (count_of(filter.to, kEndOfTime) <= count_of(filter.from, 0))
    return usage_error("--to must be later than --from.");
  return filter;
}

Result<Reading> ReadOptions::open(TraceNeeds needs) const {
  const Filter wanted = TRY(filter());
  store::TraceFile trace = TRY(open_with_progress(path()));
  if (no_index) trace.ignore_index();
  const TraceInfo& info = trace.outline().info;
  const std::string which = is_one_of_several ? path() + ": " : "";
  if (const auto lack = find_trace_lack(info, needs, wanted))
    return Error{(is_described_with_path(*lack) ? "" : which) + describe_trace_lack(info, *lack, path())};
  if (wall_clock) TRY(require_wall_clock(trace.outline(), "--wall-clock"));
  // Who asks in times of day is answered in them.
  if (wall_clock || WallTime::is_meant(from.value_or("") + to.value_or(""))) tell_times_of_day();
  Result<Reading> reading = start_reading(std::move(trace), wanted);
  if (!reading) return Error{which + reading.error().message, reading.error().code};
  return reading;
}

Result<Reading> start_reading(store::TraceFile file, const Filter& filter, LossWarnings losses) {
  Reading reading{std::make_unique<store::TraceFile>(std::move(file)), {}};
  for (const Warning& warning : find_warnings(reading.trace())) {
    if (losses == LossWarnings::printed || !warning.is_loss())
      say("warning: " + warning_text(reading.trace(), warning));
  }
  reading.selection = TRY(select(reading.trace(), filter));
  return reading;
}

Result<> Reading::require_switches() const {
  const auto lack = find_trace_lack(trace().info, TraceNeeds::switches);
  if (!lack) return Ok{};
  return Error{describe_trace_lack(trace().info, *lack, {})};
}

}  // namespace schedwhy::cli
