#include "report/sched/latency.hpp"

#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/sched/commands.hpp"
#include "cli/sched/perf_options.hpp"

namespace schedwhy::cli {
namespace {

class SchedLatencyCommand final : public Command {
 public:
  Interface interface() override {
    return perf_.added_to({
        .usage = "[-i FILE] [OPTIONS]",
        .description =
            "Prints the table of perf sched latency: for each task its running time, how often it came onto "
            "a "
            "core, and its average and longest wait for one. A figure that the trace does not show is '-'.",
        .options = {{"-s,--sort", "KEY,...",
                     "Sort by avg, max, switch, runtime or pid. The default is the first four.", &keys_},
                    {"-p,--pids", "", "A row for each thread, and not for each name.", &question_.per_thread},
                    {"-C,--CPU,--cpu", "LIST", "Only the runs on these cores, and the waits before them.",
                     &perf_.read.cpus}},
        .examples = {{"schedwhy sched latency -s max", "The longest wait first."},
                     {"schedwhy sched latency -p -i perf.data",
                      "Each thread in a file of perf sched record."}},
    });
  }

  Result<int> run() override {
    if (!keys_.empty()) question_.order = TRY(value_of("--sort", parse_latency_keys(split_lists(keys_))));
    const Reading reading = TRY(perf_.open(TraceNeeds::switches));
    warn_of_unseen_times(reading.trace(), "the delays are unknown");
    const Latencies latencies = TRY(find_latencies(*reading.file, reading.selection, question_));
    if (latencies.rows.empty())
      return Error{"No thread is seen to come onto a core there, so there are no delays."};
    Output out(STDOUT_FILENO);
    write_latencies(out, latencies);
    TRY(out.finish());
    return 0;
  }

 private:
  PerfReadOptions perf_;
  LatencyQuestion question_;
  std::vector<std::string> keys_;
};

}  // namespace

std::unique_ptr<Command> make_sched_latency() { return std::make_unique<SchedLatencyCommand>(); }

}  // namespace schedwhy::cli
