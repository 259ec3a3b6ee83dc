#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/indexing.hpp"
#include "cli/live/flight_options.hpp"
#include "cli/output_files.hpp"
#include "cli/reading.hpp"
#include "cli/sched/commands.hpp"
#include "query/summary.hpp"
#include "record/saving/record_to_file.hpp"
#include "render/figures.hpp"
#include "report/summary.hpp"
#include "store/trace_output.hpp"

namespace schedwhy::cli {
namespace {

class Record : public Command {
 public:
  Interface interface() override {
    return flight_.added_to(live_.stacks.added_to({
        .usage = "[-o FILE] [-d TIME] [-g] [-p PID|NAME,... | --unit NAME | --container NAME | -a] [[--] "
                 "COMMAND...]",
        .description =
            "Records every scheduling event, then prints the summary on stderr. It ends when the command "
            "or the processes exit, when the time is up, or on Ctrl-C. Beside -p, --cgroup or -a, a command "
            "only sets the duration. The exit status is the command's.",
        .options =
            {
                {"-o,--output", "FILE",
                 "The trace; trace.schedwhy by default. An earlier trace is kept as FILE.old, and any other "
                 "file is refused.",
                 &output_},
                {"-d,--duration", "TIME",
                 "Stop after this long, like 10s or 500ms. A command is then ended with SIGTERM.",
                 &live_.duration},
                {"-p,--pid", "PID|NAME,...",
                 "Running processes, with their descendants: those that exist and later ones.", &live_.pids},
                live_.no_inherit_option(),
                {"--cgroup", "PATH", "Every thread in or below this cgroup.", &live_.groups.cgroups},
                live_.groups.unit_option(),
                live_.groups.container_option(),
                {"-a,--all", "", "The whole system.", &live_.whole_system},
                live_.events.option(),
                live_.probes.function_option(),
                live_.probes.usdt_option(),
                live_.probes.syscall_option(),
                live_.probes.ftrace_option(),
                {"--irq", "", "Also when each interrupt begins and ends, so that explain can name them.",
                 &live_.interrupts},
                live_.source_option(),
                live_.buffer_option(),
                live_.no_paths_option(),
                live_.no_sites_option(),
                {"--keep-root", "", "Under sudo, run the command as root, not as the calling user.",
                 &live_.keep_root},
                {"--no-index", "", "No index in a large trace: it ends sooner, and reads slower.",
                 &no_index_},
                {"-q,--quiet", "", "No progress line and no summary.", &live_.quiet},
            },
        .examples = {{"sudo schedwhy record -- ./game --level 3",
                      "A command and all its children, from the first instruction."},
                     {"sudo schedwhy record -p 4121 -d 10s",
                      "A running process, for ten seconds. -p nginx works too."},
                     {"schedwhy record --mark-function Game::update -- ./game",
                      "With a frame for each call of that function."},
                     {"sudo schedwhy record -a -o night.schedwhy", "The whole system, until Ctrl-C."}},
        .command = &live_.command,
        .restrictions = live_.restrictions({}, &flight_.exec),
        .lacking = {{"-m,--mmap-pages", "The size of the buffers is --buffer-size."},
                    {"-C,--cpu", "Every core is recorded, and the commands that read can choose some."},
                    {"-t,--tid", "-p takes a thread's id, and records its process."},
                    {"-k,--clockid", "The clock is always CLOCK_MONOTONIC."},
                    {"-c,--count,-R,--raw-samples,--filter", "Every event is recorded, so leave it out."},
                    {"-z,--compression-level", "A trace is always compressed."}},
    }));
  }

  Result<int> run() override {
    const bool names_targets = !live_.pids.empty() || !live_.groups.empty();
    if (!names_targets && defaults_to_whole_system()) live_.whole_system = true;
    if (live_.whole_system && names_targets)
      return usage_error("-a records everything: leave out the targets, or -a.");
    if (!live_.whole_system && !names_targets && live_.command.empty() && !live_.duration && !flight_.last) {
      return usage_error(
          "Say what to record: -- COMMAND, -p PID, or -a for the whole system. See: schedwhy record --help");
    }
    const std::string path = output_.value_or(std::string(kDefaultTrace));
    if (path == "-")
      return usage_error("-o: the trace cannot go to stdout, which is the command's. Name a file.");
    if (flight_.wanted() && live_.stacks.wanted())
      return usage_error("The flight recorder keeps no profile: leave out -g, or --last.");
    if (flight_.wanted()) return record_flight(flight_, live_, path);

    const OutputRules rules = rules_for(path, recording_rules(), paths_in(live_.command));
    SessionOptions options = TRY(live_.session_options());
    options.index = !no_index_;
    const RecordedFile recorded = TRY(record_to_file(options, path, rules));
    if (recorded.complete && !(live_.quiet && no_index_)) {
      if (const Result<> shown = read_again(recorded); !shown) say(shown.error().message);
    }
    return recorded.status;
  }

 protected:
  LiveOptions& live() { return live_; }

 private:
  // perf and trace-cmd record the whole system when they get events and no target.
  virtual bool defaults_to_whole_system() const {
    return !live_.events.lists.empty() && live_.command.empty();
  }

  // Prints the summary, and then completes the index.
  Result<> read_again(const RecordedFile& recorded) const {
    const OutputFile& file = recorded.file;
    const std::string& path = file.path();
    if (const Result<> dropped = drop_privileges(); !dropped)
      return Error{"Saved " + path + ", but it was not read again. " + dropped.error().message,
                   dropped.error().code};
    store::TraceFile trace = TRY(reopen_trace(file));
    if (live_.quiet) {
      IndexCompletion completion(trace);
      complete_index(completion, file, recording_rules().writer, true, recorded.status);
      return Ok{};
    }
    if (no_index_) trace.ignore_index();
    const Reading reading = TRY(start_reading(std::move(trace), {}, LossWarnings::left_out));
    IndexCompletion completion(*reading.file);
    TRY(show_summary(reading, file));
    complete_index(completion, file, recording_rules().writer, false, recorded.status);
    return Ok{};
  }

  static Result<> show_summary(const Reading& reading, const OutputFile& file) {
    const std::string& path = file.path();
    struct stat status{};
    fstat(file.fd(), &status);
    Summary summary = TRY(summarize(*reading.file, reading.selection));
    Output err(STDERR_FILENO);
    write_summary_text(err, summary, TRY(find_findings(*reading.file, summary)),
                       {.path = path, .saved = "Saved " + path + " (" + format_bytes(status.st_size) + ")."});
    return err.finish();
  }

  LiveOptions live_;
  FlightOptions flight_;
  Argument output_;
  bool no_index_ = false;
};

class SchedRecord final : public Record {
 public:
  Interface interface() override {
    Interface record = Record::interface();
    record.usage = "[-o FILE] [OPTIONS] [[--] COMMAND...]";
    record.description =
        "Records the whole system until the command exits, or until Ctrl-C, as perf sched record does. It is "
        "'schedwhy record -a -e sched', and has all options of that. A target replaces -a.";
    record.examples = {
        {"sudo schedwhy sched record -- sleep 1", "A second, for 'schedwhy sched latency' to read."},
        {"sudo schedwhy sched record -o night.schedwhy", "Until Ctrl-C."}};
    return record;
  }

  Result<int> run() override {
    live().events.lists.emplace_back("sched");
    return Record::run();
  }

 private:
  bool defaults_to_whole_system() const override { return true; }
};

}  // namespace

std::unique_ptr<Command> make_record() { return std::make_unique<Record>(); }
std::unique_ptr<Command> make_sched_record() { return std::make_unique<SchedRecord>(); }

}  // namespace schedwhy::cli
