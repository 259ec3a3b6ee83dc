#include "report/listings/timeline.hpp"

#include "cli/reading.hpp"
#include "replay/replay.hpp"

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
    const ChunkSpan chunks = chunks_from(*reading.file, reading.selection.window.start);
    const bool has_marks = reading.trace().counts.marks > 0;
    const auto list_rows = [&](TableSink& sink, const Output& out) {
      Timeline timeline(reading.trace(), reading.selection,
                        states_ ? Timeline::Rows::states : Timeline::Rows::runs,
                        has_marks && read_.format() == Format::text, sink, out);
      return replay(*reading.file, chunks, timeline);
    };
    // A pass of their own, so that neither array is held in memory.
    const auto list_marks = [&](JsonWriter& json, const Output& out) -> Result<> {
      if (!has_marks) return Ok{};
      JsonArray array(json, "marks");
      MarkListing marks(reading.trace(), reading.selection, array, out);
      TRY(replay(*reading.file, chunks, marks));
      array.end();
      return Ok{};
    };
    return write_listing(reading, read_.format(), states_ ? "intervals" : "runs", list_rows, list_marks);
  }

 private:
  ReadOptions read_;
  bool states_ = false;
};

}  // namespace

std::unique_ptr<Command> make_timeline() { return std::make_unique<TimelineCommand>(); }

}  // namespace schedwhy::cli
