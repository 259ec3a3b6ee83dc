#include "report/jobs.hpp"

#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/job_options.hpp"
#include "cli/reading.hpp"

namespace schedwhy::cli {
namespace {

class JobsCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] [OPTIONS]",
        .description =
            "Finds each thread's jobs: the iterations of its loop, or its work between two waits for more. "
            "It "
            "gives each job's release, start and end, and says what sets the slow ones apart. The boundaries "
            "are the marks in the trace, or else come from the sleeps. Text shows a table of all loops, then "
            "the distribution and the worst few jobs. JSON and CSV have every job. Another name for it is "
            "frames.",
        .options = read_.after(jobs_.after(
            {{"--top", "N", "The worst jobs of each loop in text: 5 by default, 0 for all.", &top_},
             {"--missed", "", "List only the jobs that missed their deadline, and all of those.",
              &missed_}})),
        .examples = {{"schedwhy jobs", "The loops of the last recording."},
                     {"schedwhy frames --thread render --deadline 16.7ms",
                      "The frames that were too slow for 60 Hz."},
                     {"schedwhy jobs --format csv > jobs.csv", "Every iteration, for a spreadsheet."}},
        .file = &read_.file,
        .restrictions = {top_is_for_text(top_, read_.format_name)},
    };
  }

  Result<int> run() override {
    const std::size_t rows = TRY(parse_rows(top_.value_or(missed_ ? "0" : "5")));
    const JobOptions options = TRY(jobs_.options());
    if (!read_.cpus.empty())
      return usage_error("--cpu: a job is not tied to a core. Pick threads with --thread or --pid.");
    const Reading reading = TRY(read_.open(TraceNeeds::totals));
    const TraceOutline& trace = reading.trace();
    if (jobs_need_switches(trace, options)) TRY(reading.require_switches());
    const bool text = read_.format() == Format::text;
    const std::size_t loops =
        text && !reading.selection.named && !missed_ ? JobsQuestion::kLoopsInText : SIZE_MAX;
    const JobList list = TRY(JobList::ask(*reading.file, reading.selection,
                                          {.jobs = options,
                                           .worst = text ? rows : 1,
                                           .every_job = !text,
                                           .only_missed = missed_,
                                           .contrasted = read_.format() == Format::csv ? 0 : loops}));

    Output out(STDOUT_FILENO);
    if (text) {
      write_jobs_text(out, trace, list, {read_.path(), jobs_.as_typed(), loops, missed_});
    } else if (read_.format() == Format::json) {
      TRY(write_jobs_json(out, trace, reading.selection.window, list));
    } else {
      TRY(write_jobs_csv(out, trace, list));
    }
    TRY(out.finish());
    return 0;
  }

 private:
  ReadOptions read_;
  JobArguments jobs_;
  Argument top_;
  bool missed_ = false;
};

}  // namespace

std::unique_ptr<Command> make_jobs() { return std::make_unique<JobsCommand>(); }

}  // namespace schedwhy::cli
