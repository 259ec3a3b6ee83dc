#include "report/explain.hpp"

#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/job_options.hpp"
#include "cli/reading.hpp"
#include "report/mention.hpp"

namespace schedwhy::cli {
namespace {

class ExplainCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] [--thread NAME|TID] [--job N | --at TIME] [OPTIONS]",
        .description =
            "Says why threads were late. Each of the worst stalls or slowest jobs gets a verdict, the causes "
            "that add up "
            "to its time, followed back through the threads that it waited for, and what to try.",
        .options = read_.after(jobs_.after({
            {"--job", "N", "This job, as numbered by the jobs command.", &job_},
            {"--at", "TIME", "What was going on this long after the trace's start, or at a time of day.",
             &at_},
            read_.wall_clock_option(),
            {"--top", "N",
             "How many stalls: 3 by default in text, otherwise 10; 1000 at most, which 0 also means.", &top_},
        })),
        .examples = {{"schedwhy explain", "The worst stalls of the last recording."},
                     {"schedwhy explain --thread render --job 412", "One slow frame, beside a typical one."},
                     {"schedwhy explain --at 7.42s",
                      "One moment. A time from a log, like 14:03:27.412, works too."}},
        .file = &read_.file,
        .restrictions = {{"--cpu", [this] { return job_.has_value(); },
                          "does not go with --job: a job is not tied to a core."}},
    };
  }

  Result<int> run() override {
    constexpr std::size_t kMostStalls = 1000;
    const bool text = read_.format() == Format::text;
    const std::size_t top = TRY(parse_count("--top", top_.value_or(text ? "3" : "10"), 0, kMostStalls));
    ExplainQuestion question{.jobs = TRY(jobs_.options()),
                             .most = top == 0 ? kMostStalls : top,
                             .only_notable = text && !top_,
                             .with_findings = read_.format() == Format::json};
    if (job_ && at_) return usage_error("--job and --at each pick what to explain: give one of them.");
    if (job_) question.job = TRY(parse_job_number(*job_));
    const TraceTime at = TRY(value_of("--at", parse_trace_time(at_.value_or("0"))));
    if (std::holds_alternative<WallTime>(at)) tell_times_of_day();

    const Reading reading = TRY(read_.open());
    const TraceOutline& trace = reading.trace();
    TRY(reading.require_switches());
    if (at_) question.at = TRY(find_moment(*reading.file, reading.selection, question.jobs, at));
    Explanation explanation = TRY(Explanation::ask(*reading.file, reading.selection, question));

    Output out(STDOUT_FILENO);
    TRY(text ? write_explanation_text(out, trace, explanation)
        : read_.format() == Format::json
            ? write_explanation_json(out, trace, reading.selection.window, explanation)
            : write_explanation_csv(out, trace, explanation));
    TRY(out.finish());
    return 0;
  }

 private:
  ReadOptions read_;
  JobArguments jobs_;
  Argument job_;
  Argument at_;
  Argument top_;
};

}  // namespace

std::unique_ptr<Command> make_explain() { return std::make_unique<ExplainCommand>(); }

}  // namespace schedwhy::cli
