#include "report/listings/timeline.hpp"

#include <unistd.h>

#include "cli/reading.hpp"

namespace schedwhy::cli {
namespace {

class TimelineCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] [OPTIONS]",
        .description =
            "Lists each run of a thread on a core: when it was released (became runnable), started and "
            "ended, "
            "why it ended, and what had woken it. Rows come in the order in which the runs ended, with the "
            "program's markers between them. Times are "
            "seconds from the trace's start.",
        .options =
            read_.after({{"--states", "",
                          "List the intervals of every state, with the reason for unknown time.", &states_}}),
        .examples = {{"schedwhy timeline --thread render --from 7.4s --to 7.5s",
                      "One thread's runs around a stall."},
                     {"schedwhy timeline --all --cpu 0", "Everything that ran on core 0."},
                     {"schedwhy timeline --states --format csv > states.csv",
                      "Every nanosecond of each target, for a spreadsheet."}},
        .file = &read_.file,
    };
  }

  Result<int> run() override {
    const Reading reading = TRY(read_.open());
    TRY(reading.require_switches());
    Output out(STDOUT_FILENO);
    TRY(write_timeline(out, read_.format(), *reading.file, reading.selection, states_));
    TRY(out.finish());
    return 0;
  }

 private:
  ReadOptions read_;
  bool states_ = false;
};

}  // namespace

std::unique_ptr<Command> make_timeline() { return std::make_unique<TimelineCommand>(); }

}  // namespace schedwhy::cli
