#include "report/sched/timehist.hpp"

#include <unistd.h>

#include "cli/sched/commands.hpp"
#include "cli/sched/perf_options.hpp"

namespace schedwhy::cli {
namespace {

class SchedTimehistCommand final : public Command {
 public:
  Interface interface() override {
    return perf_.added_to({
        .usage = "[-i FILE] [OPTIONS]",
        .description =
            "Prints the rows of perf sched timehist. Each is a run that ends, with the time off the cores "
            "before "
            "it, the wait for a core in that, and its length. A figure that the trace does not show is '-'.",
        .options =
            {
                {"-s,--summary", "", "Only the summary by thread.", &layout_.summary_only},
                {"-S,--with-summary", "", "The rows, and then the summary.", &question_.summary},
                {"-w,--wakeups", "", "Also the wake-ups.", &question_.wakeups},
                {"-M,--migrations", "", "Also the migrations.", &question_.migrations},
                {"-n,--next", "", "Also the task that comes on.", &layout_.next},
                {"--state", "", "Also the state in which a task leaves. The summary is then of the waits.",
                 &layout_.state},
                {"-V,--cpu-visual", "", "Also a column for each core, with a letter at the event's.",
                 &layout_.cpu_visual},
                {"-C,--cpu", "LIST", "Only these cores, like 0-2,5.", &perf_.read.cpus},
                {"-p,--pid", "PID,...", "Only these processes.", &perf_.read.pids},
                {"-t,--tid", "TID,...", "Only these threads.", &perf_.tids},
                {"--no-call-graph", "", "Changes nothing: the rows have no stacks.", &no_stacks_},
            },
        .examples = {{"schedwhy sched timehist -wM --state", "With wake-ups, migrations and states."},
                     {"schedwhy sched timehist -s -i perf.data",
                      "The summary of a file of perf sched record."}},
        .restrictions = {{"-w,-n", [this] { return layout_.summary_only; },
                          "is about the rows, which -s leaves out. Use -S for both."}},
        .lacking = {{"-g,--call-graph,--max-stack", "For the stacks of waits, use 'schedwhy waits'."},
                    {"-I,--idle-hist", "The summary of -s has each core's idle time."},
                    {"--show-prio,--prio", "The priorities are in 'schedwhy script'."},
                    {"-P,--pre-migrations", "-M shows when each thread was moved."}},
    });
  }

  Result<int> run() override {
    question_.summary = question_.summary || layout_.summary_only;
    const Reading reading = TRY(perf_.open_with_cores());
    const TraceInfo& info = reading.trace().info;
    warn_of_unseen_times(reading.trace(), "the delay after a sleep is unknown");
    if (question_.migrations && !info.sees.migrations)
      say("warning: this trace has no events of migrations, so none are listed.");
    Output out(STDOUT_FILENO);
    TRY(write_timehist(out, *reading.file, reading.selection, question_, layout_));
    TRY(out.finish());
    return 0;
  }

 private:
  PerfReadOptions perf_;
  TimehistQuestion question_;
  TimehistLayout layout_;
  bool no_stacks_ = false;
};

}  // namespace

std::unique_ptr<Command> make_sched_timehist() { return std::make_unique<SchedTimehistCommand>(); }

}  // namespace schedwhy::cli
