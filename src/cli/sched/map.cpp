#include <unistd.h>

#include "cli/sched/commands.hpp"
#include "cli/sched/perf_options.hpp"
#include "report/sched/switch_map.hpp"

namespace schedwhy::cli {
namespace {

class SchedMapCommand final : public Command {
 public:
  Interface interface() override {
    return perf_.added_to({
        .usage = "[-i FILE] [OPTIONS]",
        .description = "Prints the lines of perf sched map: one for each switch, with a column for each "
                       "core. '*' marks the "
                       "core that switched, '.' an idle one, and '?' one whose task the trace does not show.",
        .options = {{"--compact", "", "Only the cores that have switched.", &compact_},
                    {"-C,--cpus", "LIST", "Only these cores, like 0-2,5.", &perf_.read.cpus}},
        .examples = {{"schedwhy sched map --compact", "For a machine with many idle cores."},
                     {"schedwhy sched map --cpus 0 -i perf.data",
                      "One core in a file of perf sched record."}},
        .lacking = {{"--color-cpus,--color-pids", "For a map in colour, use 'schedwhy map'."},
                    {"--task-name,--fuzzy-name",
                     "For the map of one thread, use 'schedwhy map --thread NAME'."}},
    });
  }

  Result<int> run() override {
    const Reading reading = TRY(perf_.open_with_cores());
    Output out(STDOUT_FILENO);
    TRY(write_switch_map(out, *reading.file, reading.selection, compact_));
    TRY(out.finish());
    return 0;
  }

 private:
  PerfReadOptions perf_;
  bool compact_ = false;
};

}  // namespace

std::unique_ptr<Command> make_sched_map() { return std::make_unique<SchedMapCommand>(); }

}  // namespace schedwhy::cli
