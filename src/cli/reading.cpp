#include "cli/reading.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/live/progress.hpp"
#include "import/import.hpp"
#include "render/csv.hpp"
#include "render/figures.hpp"
#include "render/text_table.hpp"
#include "report/recording_advice.hpp"

namespace schedwhy::cli {
namespace {

void warn_about_file(const TraceOutline& trace) {
  constexpr std::size_t kMostWarnings = 3;
  const auto at = [&](Nanos time) { return format_seconds(time - trace.range.start, 3); };
  for (std::size_t i = 0; i < std::min(trace.damaged.size(), kMostWarnings); ++i) {
    const TimeRange& hole = trace.damaged[i];
    say(hole.length() > 0
            ? fmt::format(
                  "warning: the file is damaged from {} s to {} s. That time is unknown; the rest is sound.",
                  at(hole.start), at(hole.end))
            : "warning: the file has damaged bytes, but none of the recorded time is lost.");
  }
  if (trace.damaged.size() > kMostWarnings) {
    say(fmt::format("warning: it is damaged in {} places in all.", trace.damaged.size()));
  }
  for (const StoredWarning& warning : trace.info.warnings) say("warning: " + warning.with_example());
  if (!trace.complete) {
    say(fmt::format("warning: the trace was cut short, or is still being recorded. It holds the first {}.",
                    format_duration(trace.range.length())));
  }
}

Result<store::TraceFile> open_with_progress(const std::string& path) {
  Progress line(false);
  return imports::open_any_trace(path, [&line, start = monotonic_now()](std::optional<double> done) {
    if (monotonic_now() - start < kSecond / 2 || !line.is_due()) return;
    line.draw(done ? fmt::format("Reading: {:.0f}%", 100 * *done)
                   : "Reading: " + format_duration(monotonic_now() - start));
  });
}

}  // namespace

std::vector<Option> ReadOptions::after(std::vector<Option> own) {
  own.insert(
      own.end(),
      {
          {"--thread", "NAME|TID", "Only this thread; a name may have wildcards. Can be repeated.", &threads},
          {"--pid", "PID,...", "Only these processes.", &pids},
          {"--cgroup", "PATH", "Only threads in or below this cgroup.", &cgroups},
          {"--cpu", "LIST", "Only these cores, like 0-2,5.", &cpus},
          {"--from", "TIME", "Start this long after the trace's start, like 1.5s or 250ms.", &from},
          {"--to", "TIME", "End this long after the trace's start.", &to},
          {"--all", "", "Every thread, not only the recorded targets.", &all},
          {"--format", "FORMAT", "The form of the output.", &format_name, {"text", "json", "csv"}},
      });
  return own;
}

Format ReadOptions::format() const {
  return format_name == "json" ? Format::json : format_name == "csv" ? Format::csv : Format::text;
}

Result<Filter> ReadOptions::filter() const {
  Filter filter;
  filter.threads = threads;
  filter.pids = TRY(parse_pids("--pid", pids));
  filter.all = all;
  for (const std::string& path : cgroups) filter.cgroups.push_back(cgroup_name(path));
  for (const std::string& list : cpus) {
    filter.cpus.add(TRY(value_of("--cpu", CpuSet::parse(list))));
  }
  if (from) filter.from = TRY(value_of("--from", parse_duration(*from)));
  if (to) filter.to = TRY(value_of("--to", parse_duration(*to)));
  if (filter.to && *filter.to <= filter.from.value_or(0))
    return usage_error("--to must be later than --from.");
  return filter;
}

Result<Reading> ReadOptions::open(Needs needs) const {
  const Filter wanted = TRY(filter());
  const std::string path = file.value_or(std::string(kDefaultTrace));
  store::TraceFile trace = TRY(open_with_progress(path));
  const TraceInfo& info = trace.outline().info;
  if (needs <= Needs::totals && info.imported && !info.sees.switches) {
    return Error{path + " has samples and no scheduler events. For its stacks: " + suggest("report", path) +
                 ", or export --to-format svg --flame. " + advise_full_recording(info)};
  }
  if (info.sees.lacks_cores && (needs == Needs::scheduling || needs == Needs::events || !cpus.empty())) {
    return Error{
        path +
        " does not say on which cores its threads ran. It serves summary, jobs and report; for more, " +
        (info.source == "perf script" && info.sees.other_threads
             ? "print it with: perf script -F +cpu"
             : "record with: perf record --switch-events --sample-cpu")};
  }
  return start_reading(std::move(trace), wanted);
}

Result<Reading> start_reading(store::TraceFile file, const Filter& filter) {
  Reading reading{std::make_unique<store::TraceFile>(std::move(file)), {}};
  warn_about_file(reading.trace());
  reading.selection = TRY(select(reading.trace(), filter));
  return reading;
}

Result<> Reading::require_switches() const {
  if (trace().info.sees.switches) return Ok{};
  if (trace().info.imported)
    return Error{"This trace has no switches. " + advise_full_recording(trace().info)};
  return Error{"This trace holds sampled totals and no switches, since its source is " + trace().info.source +
               ". It serves a plain summary and cores; for more, record with sudo."};
}

void warn_about_losses(const TraceOutline& trace) {
  if (trace.counts.lost_marks != 0) {
    say(fmt::format("warning: the recording lost {}. events --kind marks_lost shows where.",
                    format_quantity(trace.counts.lost_marks, "marker")));
  }
  if (trace.counts.lost_events == 0) return;
  say(fmt::format("warning: the recording lost {}{}. timeline --states shows where.",
                  trace.counts.uncounted_losses > 0 ? "at least " : "",
                  format_quantity(trace.counts.lost_events, "event")));
}

Result<int> write_listing(const Reading& reading, Format format, std::string_view key,
                          const std::function<Result<>(TableSink&, const Output&)>& list,
                          const std::function<Result<>(JsonWriter&, const Output&)>& more) {
  warn_about_losses(reading.trace());
  Output out(STDOUT_FILENO);
  JsonWriter json(out);
  const bool document = format == Format::json && !key.empty();
  std::unique_ptr<TableSink> sink;
  if (document) {
    json.begin_object();
    write_trace_json(json, reading.trace(), reading.selection.window);
    sink = std::make_unique<JsonArray>(json, key);
  } else if (format == Format::json) {
    sink = std::make_unique<JsonLines>(out);
  } else if (format == Format::csv) {
    sink = std::make_unique<CsvTable>(out);
  } else {
    sink = std::make_unique<TextTable>(out, Terminal::of(out.fd()), reading.trace().range.start,
                                       TextTable::Mode::streamed);
  }
  TRY(list(*sink, out));
  sink->end();
  if (document && more) TRY(more(json, out));
  if (document) json.end();
  TRY(out.finish());
  return 0;
}

}  // namespace schedwhy::cli
