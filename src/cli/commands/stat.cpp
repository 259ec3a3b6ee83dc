#include <sys/resource.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "capture/counters/event_names.hpp"
#include "cli/arguments.hpp"
#include "cli/output_files.hpp"
#include "cli/stat/counting_run.hpp"

namespace schedwhy::cli {
namespace {

// Of all the children that we have reaped, less what they had `before`.
ExitUsage usage_of_children(const ExitUsage& before = {}) {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto nanos = [](timeval time) { return time.tv_sec * kSecond + time.tv_usec * kMicrosecond; };
  return {nanos(usage.ru_utime) - before.user,   nanos(usage.ru_stime) - before.system,
          usage.ru_minflt - before.minor_faults, usage.ru_majflt - before.major_faults,
          usage.ru_nvcsw - before.voluntary,     usage.ru_nivcsw - before.involuntary};
}

std::string joined_words(const std::vector<std::string>& words, char separator) {
  std::string text;
  for (const std::string& word : words) (text.empty() ? text : text += separator) += word;
  return text;
}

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
                {"-p,--pid", "PID,...", "Running processes, with all that they start from now on.",
                 &live_.pids},
                {"-a,--all,--all-cpus", "", "The whole system.", &live_.whole_system},
                {"-d,--duration", "TIME",
                 "Stop after this long, like 10s or 500ms. A command is then ended with SIGTERM.",
                 &live_.duration},
                {"-r,--repeat", "N", "Run N times, and give the means and their standard errors.", &repeat_},
                {"-I,--interval-print", "MS", "The counts of each interval: milliseconds, or a time like 2s.",
                 &interval_},
                {"--per-thread", "", "A line for each thread.", &plan_.layout.per_thread},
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
    TRY(open_output());

    int status = 0;
    for (std::size_t run = 0; run < runs && !stopped_; ++run) {
      const Result<int> outcome = run_once();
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
    for (const std::string& line : list_events()) out.line(line);
    out.line("rHEX, a raw hardware event, like r01c2");
    out.line("SYSTEM:NAME, a tracepoint, like sched:sched_switch or 'sched:*'");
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
    CountLayout& layout = plan_.layout;
    if (separator_ && format_) return usage_error("-x is a format of its own: leave out --format, or -x.");
    if (separator_ == "") return usage_error("-x needs a separator, like -x,");
    if (runs > 1 && (interval_ || layout.per_thread))
      return usage_error("-r gives the means of whole runs: leave out -I and --per-thread, or -r.");
    if (runs > 1 && live_.command.empty() && !live_.duration)
      return usage_error("-r needs runs that end: give a command, or -d.");
    if (interval_) {
      const bool bare = interval_->find_first_not_of("0123456789.") == std::string::npos;
      plan_.interval = TRY(value_of("-I", parse_duration(*interval_ + (bare ? "ms" : ""))));
      if (plan_.interval < kMillisecond) return usage_error("-I: the shortest interval is 1 ms.");
    }
    layout.intervals = interval_.has_value();
    layout.whole_system = live_.whole_system;
    layout.subject = live_.whole_system    ? "'system wide'"
                     : !live_.pids.empty() ? "process id '" + joined_words(split_lists(live_.pids), ',') + "'"
                                           : "'" + joined_words(live_.command, ' ') + "'";
    auto events = events_.empty() ? default_events(live_.whole_system && !layout.per_thread)
                                  : find_events(split_lists(events_));
    if (!events) return events.error().code == EINVAL ? value_of("-e", events).error() : events.error();
    layout.events = std::move(*events);
    const auto is_counter_only = [](const CountedEvent& event) {
      return event.measure == Measure::counter_only;
    };
    if ((live_.source.value_or("auto") != "auto" || live_.buffer_size) && !layout.per_thread &&
        std::ranges::all_of(layout.events, is_counter_only)) {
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
    // A script must find nothing there but what it asked for.
    if (fd == STDOUT_FILENO) plan_.command_streams.out = STDERR_FILENO;
    Output& out = out_.emplace(fd);
    const CountLayout& layout = plan_.layout;
    writer_ = separator_ ? separated_count_writer(out, layout, separator_ == "\\t" ? "\t" : *separator_)
              : format == "json" ? json_count_writer(out, layout)
              : format == "csv"  ? csv_count_writer(out, layout)
                                 : text_count_writer(out, layout);
    return Ok{};
  }

  // An earlier file is replaced only once there are counts to put in its place.
  Result<> flush() {
    TRY(out_->finish());
    return file_ && has_counts_ ? publish_and_tell(*file_) : Ok{};
  }

  Counts count(const Readings& readings) const {
    return count_up(plan_.layout.events, readings, plan_.layout.per_thread);
  }

  Result<int> run_once() {
    CountingRun counting(plan_, [this](const Readings& readings) -> Result<bool> {
      writer_->write(count(readings));
      has_counts_ = true;
      TRY(flush());
      return !out_->failed();
    });
    live_.open_source = [&](CaptureOptions& capture) {
      return counting.open(live_.source.value_or("auto"), capture);
    };
    live_.descendants = Descendants::born_later;  // as in perf stat
    const std::unique_ptr<Session> session = TRY(Session::prepare(live_));
    TRY(session->start(counting));
    const Result<> outcome = session->run();

    const ExitUsage before = usage_of_children();
    const int status = session->conclude(outcome);
    stopped_ = !outcome || session->interrupted();
    // A run that was cut short would spoil the means.
    if (!outcome || plan_.interval != 0 || (stopped_ && !counts_.empty())) return status;
    if (counting.saw_command_end()) counting.readings().exit = usage_of_children(before);
    counts_.push_back(count(counting.readings()));
    has_counts_ = true;
    return status;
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
