#include "cli/jobs_text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "cli/arguments.hpp"
#include "render/figures.hpp"
#include "render/text_table.hpp"
#include "report/job_columns.hpp"
#include "report/mention.hpp"
#include "report/recording_advice.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::cli {
namespace {

std::string describe_loop(const TraceOutline& trace, const LoopReport& report) {
  const Loop& loop = report.loop;
  const std::string how =
      loop.boundaries == Boundaries::inferred
          ? fmt::format("inferred with {:.0f}% confidence", std::floor(100 * loop.confidence))
      : loop.boundaries == Boundaries::marker   ? "by its markers"
      : loop.boundaries == Boundaries::function ? "by the calls of a function"
                                                : "by a system call";
  std::string text = fmt::format("{}: {}, {}.", mention(trace.threads[loop.thread]),
                                 format_quantity(report.count, "job"), how);
  if (loop.period > 0) {
    const double rate = static_cast<double>(kSecond) / static_cast<double>(loop.period);
    text += fmt::format(" Period {} ({} Hz), jitter {}.", format_duration(loop.period),
                        rate < 1000 ? fmt::format("{:.3g}", rate) : format_count(std::llround(rate)),
                        format_duration(loop.jitter));
  }
  return text;
}

std::string describe_misses(const LoopReport& report, const Sight& sees) {
  const std::string deadline = format_duration(report.deadline);
  std::string text = report.misses > 0 ? fmt::format("{} missed the deadline of {}.",
                                                     format_quantity(report.misses, "job"), deadline)
                     : report.undecided > 0 || !sees.wakeups
                         ? fmt::format("No job is known to have missed the deadline of {}.", deadline)
                         : fmt::format("No job missed the deadline of {}.", deadline);
  if (report.undecided > 0)
    text += fmt::format(" The trace cannot tell for {}.", format_count(report.undecided));
  return text;
}

void write_percentiles(TextTable table, const TraceOutline& trace, const LoopReport& report) {
  using Row = std::pair<std::string, const Histogram*>;
  const auto at = [](int percent) {
    return [percent](const Row& row) { return or_unseen<Duration>(row.second->percentile(percent)); };
  };
  std::vector<Row> rows{{"response", &report.response}};
  if (trace.info.sees.switches) rows.emplace_back("execution", &report.execution);
  if (report.latency.count() > 0) rows.emplace_back("release to start", &report.latency);
  write_table(
      Columns<Row>{{{.heading = "TIME", .left = true}, [](const Row& row) { return row.first; }},
                   {{.heading = "P50"}, at(50)},
                   {{.heading = "P99"}, at(99)},
                   {{.heading = "WORST"}, [](const Row& row) { return Duration{row.second->max()}; }}},
      rows, std::move(table));
}

void write_distribution(TextTable table, const Histogram& response) {
  using Bar = Histogram::Bar;
  std::vector<Bar> bars = response.bars();
  std::erase_if(bars, [](const Bar& bar) { return bar.count == 0; });
  const std::int64_t tallest = std::ranges::max(bars, {}, &Bar::count).count;
  write_table(Columns<Bar>{{{.heading = "RESPONSE FROM"}, [](const Bar& bar) { return Duration{bar.from}; }},
                           {{.heading = "BELOW"}, [](const Bar& bar) { return Duration{bar.to}; }},
                           {{.heading = "JOBS"}, [](const Bar& bar) { return Count{bar.count}; }},
                           {{.heading = " ", .left = true},
                            [tallest](const Bar& bar) { return bar_of(bar.count, tallest); }}},
              bars, std::move(table));
}

std::string describe_loopless(const TraceOutline& trace, const std::vector<ThreadId>& loopless) {
  constexpr std::size_t kMostNamed = 6;
  std::map<std::string, std::vector<ThreadId>> by_name;
  for (const ThreadId id : loopless) by_name[display_name(trace.threads[id])].push_back(id);
  std::vector<std::string> names;
  std::size_t named = 0;
  for (const auto& [name, ids] : by_name) {
    if (names.size() == kMostNamed) break;
    names.push_back(mention(trace, {ids.front(), ids.size()}));
    named += ids.size();
  }
  return fmt::format(
      "{}{}: no loop found.", fmt::join(names, ", "),
      named < loopless.size()
          ? " and " + format_quantity(std::ssize(loopless) - static_cast<std::int64_t>(named), "more thread")
          : "");
}

}  // namespace

void write_jobs_text(Output& out, const Reading& reading, const std::vector<LoopReport>& reports,
                     const std::vector<ThreadId>& loopless, const JobsText& options) {
  const TraceOutline& trace = reading.trace();
  const Terminal terminal = Terminal::of(out.fd());
  const auto table = [&] {
    out.line();
    return TextTable(out, terminal, trace.range.start);
  };
  const std::size_t shown = std::min(reports.size(), options.loops);
  for (const LoopReport& report : std::span(reports).first(shown)) {
    write_paragraph(out, terminal, describe_loop(trace, report), Ink::bold);
    if (report.deadline > 0)
      write_paragraph(out, terminal, describe_misses(report, trace.info.sees),
                      report.misses > 0 ? Ink::yellow : Ink::plain);
    for (const std::string& caveat : caveats_of(trace, report, report.deadline > 0))
      write_paragraph(out, terminal, caveat, Ink::yellow);
    if (report.response.count() > 0) {
      write_percentiles(table(), trace, report);
      write_distribution(table(), report.response);
    }
    if (!report.worst.empty()) write_table(job_columns(trace), report.worst, table());
    out.line();
  }
  if (shown < reports.size()) {
    write_paragraph(
        out, terminal,
        fmt::format("... and {}. Pick one with --thread.",
                    format_quantity(static_cast<std::int64_t>(reports.size() - shown), "more loop")),
        Ink::dim);
  }
  if (!loopless.empty()) write_paragraph(out, terminal, describe_loopless(trace, loopless));
  if (trace.info.imported && !trace.info.sees.wakeups) {
    write_paragraph(out, terminal,
                    "The file has no wake-ups, so it cannot tell when a job was released, or whether it "
                    "waited for a core before its start. " +
                        advise_full_recording(trace.info));
  }
  if (reports.empty()) {
    write_paragraph(out, terminal,
                    "A loop with no steady period needs marks: SCHEDWHY_FRAME in the program, or record "
                    "--mark-function NAME.",
                    Ink::dim);
    return;
  }
  if (!trace.info.imported && !trace.info.sees.wakeups) {
    write_paragraph(out, terminal,
                    fmt::format("The {} source sees no wake-ups, so a response time leaves out any wait for "
                                "a core before the job's start.",
                                trace.info.source),
                    Ink::dim);
  }
  const LoopReport& first = reports.front();
  if (first.worst.empty() || !trace.info.sees.switches) return;
  write_paragraph(
      out, terminal,
      fmt::format("Next: {} --thread {} --job {}{}", suggest("explain", options.path),
                  trace.threads[first.loop.thread].tid, first.worst.front().number, options.job_arguments),
      Ink::plain, 8);
}

}  // namespace schedwhy::cli
