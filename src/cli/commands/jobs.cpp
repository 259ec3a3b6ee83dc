#include "query/jobs.hpp"

#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/job_options.hpp"
#include "cli/jobs_text.hpp"
#include "render/csv.hpp"
#include "report/job_columns.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::cli {
namespace {

std::vector<ThreadId> threads_without_loop(const Reading& reading, const std::vector<LoopReport>& reports) {
  std::vector<std::uint8_t> left = reading.selection.threads;
  for (const LoopReport& report : reports) left[report.loop.thread] = 0;
  std::vector<ThreadId> threads;
  for (ThreadId id = kFirstThread; id < left.size(); ++id) {
    if (left[id] != 0) threads.push_back(id);
  }
  return threads;
}

void write_json(Output& out, const Reading& reading, const std::vector<LoopReport>& reports) {
  const TraceOutline& trace = reading.trace();
  const Columns<LoopReport> loop = loop_columns(trace);
  JsonWriter json(out);
  json.begin_object();
  write_trace_json(json, reading.trace(), reading.selection.window);
  json.begin_array("threads");
  for (const LoopReport& report : reports) {
    json.begin_object();
    json.fields(loop, report);
    json.begin_array("caveats");
    for (const std::string& caveat : caveats_of(trace, report, true)) json.field({}, caveat);
    json.end();
    write_table(job_columns(trace), report.jobs, JsonArray(json, "jobs"));
    json.end();
  }
  for (const ThreadId id : threads_without_loop(reading, reports)) {
    LoopReport none;
    none.loop = {.thread = id, .confidence = 0};
    json.begin_object();
    json.fields(loop, none);
    for (const char* key : {"caveats", "jobs"}) {
      json.begin_array(key);
      json.end();
    }
    json.end();
  }
  json.end();
  json.end();
}

void write_csv(Output& out, const TraceOutline& trace, const std::vector<LoopReport>& reports) {
  const LoopReport* current = nullptr;
  const Columns<NumberedJob> whose =
      identity_columns<NumberedJob>(
          "pid", "tid", "name", [&](const NumberedJob&) { return &trace.threads[current->loop.thread]; }) +
      Columns<NumberedJob>{{{"boundaries"}, [&](const NumberedJob&) {
                              return std::string(name_of(current->loop.boundaries));
                            }}};
  CsvTable csv(out);
  Table<NumberedJob> table(whose + job_columns(trace), csv);
  for (const LoopReport& report : reports) {
    current = &report;
    for (const NumberedJob& job : report.jobs) table.add(job);
  }
}

class JobsCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] [OPTIONS]",
        .description =
            "Finds each iteration of each thread's loop: its release, start and end, and where its time "
            "went. The "
            "boundaries are the marks in the trace; without marks they are inferred from the sleeps. Text "
            "shows the "
            "distribution and the worst few jobs, JSON and CSV every job. Another name for it is frames.",
        .options = read_.after(jobs_.after(
            {{"--top", "N", "The worst jobs of each loop in text: 5 by default, 0 for all.", &top_}})),
        .examples = {{"schedwhy jobs", "The loops of the last recording."},
                     {"schedwhy frames --thread render --deadline 16.7ms",
                      "The frames that were too slow for 60 Hz."},
                     {"schedwhy jobs --format csv > jobs.csv", "Every iteration, for a spreadsheet."}},
        .file = &read_.file,
        .restrictions = {top_is_for_text(top_, read_.format_name)},
    };
  }

  Result<int> run() override {
    const std::size_t rows = TRY(parse_rows(top_.value_or("5")));
    const JobOptions options = TRY(jobs_.options());
    if (!read_.cpus.empty())
      return usage_error("--cpu: a job is not tied to a core. Pick threads with --thread or --pid.");
    const Reading reading = TRY(read_.open(ReadOptions::Needs::totals));
    const TraceOutline& trace = reading.trace();
    if (trace.counts.marks == 0 || options.ignore_marks) TRY(reading.require_switches());
    warn_about_losses(trace);
    const bool text = read_.format() == Format::text;
    std::vector<LoopReport> reports =
        TRY(find_jobs(*reading.file, reading.selection, options,
                      {.worst = rows == 0 ? 1 : rows, .all = !text || rows == 0}));

    Output out(STDOUT_FILENO);
    if (text) {
      for (LoopReport& report : reports) {
        if (rows != 0) continue;
        report.worst = std::move(report.jobs);
        std::ranges::stable_sort(report.worst, std::greater(),
                                 [](const NumberedJob& one) { return one.job.response(); });
      }
      constexpr std::size_t kMostLoops = 5;
      write_jobs_text(out, reading, reports, threads_without_loop(reading, reports),
                      {read_.file.value_or(std::string(kDefaultTrace)), jobs_.as_typed(),
                       read_.threads.empty() ? kMostLoops : reports.size()});
    } else if (read_.format() == Format::json) {
      write_json(out, reading, reports);
    } else {
      write_csv(out, trace, reports);
    }
    TRY(out.finish());
    return 0;
  }

 private:
  ReadOptions read_;
  JobArguments jobs_;
  Argument top_;
};

}  // namespace

std::unique_ptr<Command> make_jobs() { return std::make_unique<JobsCommand>(); }

}  // namespace schedwhy::cli
