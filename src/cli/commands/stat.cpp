#include <unistd.h>

#include <algorithm>

#include "cli/arguments.hpp"
#include "cli/live/live_options.hpp"
#include "cli/output_files.hpp"
#include "record/stat/countable_events.hpp"
#include "record/stat/counting_run.hpp"
#include "report/stat/count_writer.hpp"

namespace schedwhy::cli {
namespace {

class Stat final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[-e EVENT,...] [-d TIME] [-p PID,... | -a] [OPTIONS] [[--] COMMAND...]",
        .description =
            "Counts events as perf stat does, and adds the time spent waiting for a core. Text and -x go to "
            "stderr. JSON and CSV go to stdout, and the command's own stdout then goes to stderr. Beside -p "
            "or -a, a command only sets the duration. The exit status is the command's.",
        .options =
            {
                {"-e,--event", "EVENT,...",
                 "What to count, like cs,migrations,cycles:u or 'sched:*'. Can be repeated.", &events_},
                {"-p,--pid", "PID|NAME,...", "Running processes, with all that they start from now on.",
                 &live_.pids},
                {"-a,--all,--all-cpus", "", "The whole system.", &live_.whole_system},
                {"-d,--duration", "TIME",
                 "Stop after this long, like 10s or 500ms. A command is then ended with SIGTERM.",
                 &live_.duration},
                {"-r,--repeat", "N", "Run N times, and give the means and their standard errors.", &repeat_},
                {"-I,--interval-print", "MS", "The counts of each interval: milliseconds, or a time like 2s.",
                 &interval_},
                {"--per-thread", "", "A line for each thread.", &layout_.per_thread},
                {"-x,--field-separator", "SEP", "The fields of perf stat -x, with this between them.",
                 &separator_},
                {"--format", "FORMAT", "The form of the output.", &format_, {"text", "json", "csv"}},
                {"-o,--output", "FILE", "Write to this file instead, or with - to stdout.", &output_},
                {"--list", "", "List the names of events, and count nothing.", &list_},
                live_.source_option(),
                live_.buffer_option(),
                {"--keep-root", "", "Under sudo, run the command as root, not as the calling user.",
                 &live_.keep_root},
            },
        .examples = {{"schedwhy stat -- make -j8", "A command and all its children."},
                     {"schedwhy stat -e cs,migrations -p 4121 sleep 5",
                      "A running process, for five seconds."},
                     {"sudo schedwhy stat -a -I 1000 -e 'sched:*'",
                      "The scheduler's tracepoints, each second."},
                     {"schedwhy stat -r 10 --format json ./bench", "The means of ten runs, for a script."}},
        .command = &live_.command,
        .restrictions = live_.restrictions(),
        .alone = "--list",
    };
  }

  Result<int> run() override {
    if (list_) return list();
    TRY(check_targets());
    const std::size_t runs = TRY(parse_count("-r", repeat_.value_or("1"), 1, 1'000'000));
    TRY(make_plan(runs));
    live_.takes_existing_descendants = false;
    const SessionOptions session = TRY(live_.session_options());
    layout_.pids = session.pids;
    TRY(open_output());

    int status = 0;
    for (std::size_t run = 0; run < runs && !stopped_; ++run) {
      const Result<int> outcome = run_once(session);
      if (!outcome && counts_.empty()) return outcome;
      if (!outcome) say(outcome.error().message);
      if (!outcome || *outcome != 0) status = outcome ? *outcome : 1;
      stopped_ = stopped_ || !outcome;
    }
    if (!counts_.empty()) writer_->write(mean_of(counts_));
    writer_->finish();
    if (const Result<> written = flush(); !written && status == 0) return written.error();
    return status;
  }

 private:
  static Result<int> list() {
    Output out(STDOUT_FILENO);
    for (const std::string& line : countable_event_names()) out.line(line);
    TRY(out.finish());
    return 0;
  }

  Result<> check_targets() {
    if (live_.whole_system && !live_.pids.empty())
      return usage_error("-a counts everything: leave out -p, or -a.");
    if (const Result<Nanos> duration = parse_duration(live_.duration.value_or("1")); !duration) {
      return usage_error("-d: " + duration.error().message +
                         " Unlike perf's, this -d is the duration: name more events with -e.");
    }
    if (live_.whole_system || !live_.pids.empty() || !live_.command.empty()) return Ok{};
    if (!live_.duration && !interval_) {
      return usage_error(
          "Say what to count: -- COMMAND, -p PID, or -a for the whole system. See: schedwhy stat --help");
    }
    live_.whole_system = true;
    return Ok{};
  }

  Result<> make_plan(std::size_t runs) {
    if (separator_ && format_) return usage_error("-x is a format of its own: leave out --format, or -x.");
    if (separator_ == "") return usage_error("-x needs a separator, like -x,");
    if (runs > 1 && (interval_ || layout_.per_thread))
      return usage_error("-r gives the means of whole runs: leave out -I and --per-thread, or -r.");
    if (runs > 1 && live_.command.empty() && !live_.duration)
      return usage_error("-r needs runs that end: give a command, or -d.");
    if (interval_) {
      const bool bare = interval_->find_first_not_of("0123456789.") == std::string::npos;
      plan_.interval = TRY(value_of("-I", parse_duration(*interval_ + (bare ? "ms" : ""))));
      if (plan_.interval < kMillisecond) return usage_error("-I: the shortest interval is 1 ms.");
    }
    layout_.intervals = interval_.has_value();
    layout_.whole_system = live_.whole_system;
    layout_.command = live_.command;
    auto events = choose_events(split_lists(events_), live_.whole_system && !layout_.per_thread);
    if (!events) return events.error().code == EINVAL ? value_of("-e", events).error() : events.error();
    plan_.events = layout_.events = std::move(*events);
    plan_.per_thread = layout_.per_thread;
    plan_.on_interval = [this](const Readings& readings) { return write_interval(readings); };
    const auto is_counter_only = [](const CountedEvent& event) {
      return event.measure == Measure::counter_only;
    };
    if ((live_.source.value_or("auto") != "auto" || live_.buffer_size) && !layout_.per_thread &&
        std::ranges::all_of(layout_.events, is_counter_only)) {
      return usage_error("These events come from counters alone: leave out --source and --buffer-size.");
    }
    return Ok{};
  }

  Result<> open_output() {
    const std::string format = format_.value_or("text");
    int fd = format == "text" ? STDERR_FILENO : STDOUT_FILENO;
    if (output_ == "-" || output_ == "/dev/stdout") {
      fd = STDOUT_FILENO;
    } else if (output_ == "/dev/stderr") {
      fd = STDERR_FILENO;
    } else if (output_) {
      const OutputRules rules{.writer = "stat", .earlier = OutputRules::Earlier::replaced};
      file_.emplace(TRY(
          OutputFile::create(*output_, sudo_user(), rules_for(*output_, rules, paths_in(live_.command)))));
      fd = file_->fd();
    }
    // A script that reads our stdout must not find the command's output there.
    if (fd == STDOUT_FILENO) plan_.command_streams.out = STDERR_FILENO;
    Output& out = out_.emplace(fd);
    writer_ = separator_ ? separated_count_writer(out, layout_, separator_ == "\\t" ? "\t" : *separator_)
              : format == "json" ? json_count_writer(out, layout_)
              : format == "csv"  ? csv_count_writer(out, layout_)
                                 : text_count_writer(out, layout_);
    return Ok{};
  }

  // An earlier file is replaced only once there are counts to put in its place.
  Result<> flush() {
    TRY(out_->finish());
    return file_ && has_counts_ ? publish_and_tell(*file_) : Ok{};
  }

  Counts count(const Readings& readings) const {
    return count_up(layout_.events, readings, layout_.per_thread);
  }

  // Returns whether anyone still reads the output.
  Result<bool> write_interval(const Readings& readings) {
    writer_->write(count(readings));
    has_counts_ = true;
    TRY(flush());
    return !out_->failed();
  }

  Result<int> run_once(const SessionOptions& session) {
    const CountedRun run = TRY(count_one_run(session, plan_));
    stopped_ = run.cut_short;
    // A run that was cut short would spoil the means, so it counts only if it is the first.
    if (run.readings && (!run.cut_short || counts_.empty())) {
      counts_.push_back(count(*run.readings));
      has_counts_ = true;
    }
    return run.status;
  }

  LiveOptions live_;
  std::vector<std::string> events_;
  Argument repeat_;
  Argument interval_;
  Argument separator_;
  Argument format_;
  Argument output_;
  bool list_ = false;

  CountingPlan plan_;
  CountLayout layout_;
  std::optional<OutputFile> file_;
  std::optional<Output> out_;
  std::unique_ptr<CountWriter> writer_;
  std::vector<Counts> counts_;  // by run
  bool has_counts_ = false;     // of a run or of an interval
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Command> make_stat() { return std::make_unique<Stat>(); }

}  // namespace schedwhy::cli
