#include "report/sched/script.hpp"

#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/sched/perf_options.hpp"

namespace schedwhy::cli {
namespace {

class ScriptCommand final : public Command {
 public:
  Interface interface() override {
    return perf_.added_to({
        .usage = "[-i FILE] [OPTIONS]",
        .description = "Prints the scheduler's events and the stack samples as perf script does. A filter "
                       "goes by the task "
                       "that was on the core. What the trace does not show is '-', or -1 for an id.",
        .options =
            {
                {"-F,--fields", "FIELD,...",
                 "Of comm, pid, tid, cpu, time, period, event, trace, ip, sym and dso. +pid adds one, and "
                 "-cpu "
                 "takes one away.",
                 &fields_},
                {"--ns", "", "Times with nine decimals.", &layout_.nanoseconds},
                {"-G,--hide-call-graph", "", "Only the innermost frame of a sample.", &layout_.hide_stacks},
                {"-C,--cpu", "LIST", "Only these cores, like 0-2,5.", &perf_.read.cpus},
                {"-p,--pid", "PID,...", "Only these processes.", &perf_.read.pids},
                {"-t,--tid", "TID,...", "Only these threads.", &perf_.tids},
                {"-c,--comms", "NAME,...", "Only tasks that have one of these names at the time.", &names_},
            },
        .examples = {{"schedwhy script --ns -F +pid", "With nanoseconds, and each task's process."},
                     {"schedwhy script -C 0 -i perf.data", "One core in a file of perf."}},
        .lacking = {{"-s,--script,-g,--gen-script,-l,--list,--dlfilter",
                     "For a program's input, use 'schedwhy events --format json'."},
                    {"--header,--header-only,-I,--show-info",
                     "The recording is described in 'schedwhy summary --format json'."},
                    {"--show-task-events,--show-switch-events",
                     "Those are printed as the scheduler's events."},
                    {"--show-lost-events", "Losses are in the warnings, and in 'schedwhy sched timehist'."},
                    {"--reltime,--deltatime", "For times from the trace's start, use 'schedwhy events'."},
                    {"-S,--symbols,--dsos,--max-stack,--inline", "For stacks, use 'schedwhy report'."}},
    });
  }

  Result<int> run() override {
    layout_.fields = TRY(value_of("-F", ScriptFields::parse(split_lists(fields_))));
    const Reading reading = TRY(perf_.open(TraceNeeds::anything));
    if (!reading.trace().info.sampling.has_stacks()) TRY(reading.require_switches());
    Output out(STDOUT_FILENO);
    TRY(write_script(out, *reading.file, reading.selection, split_lists(names_), layout_));
    TRY(out.finish());
    return 0;
  }

 private:
  PerfReadOptions perf_;
  ScriptLayout layout_;
  std::vector<std::string> fields_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<Command> make_script() { return std::make_unique<ScriptCommand>(); }

}  // namespace schedwhy::cli
