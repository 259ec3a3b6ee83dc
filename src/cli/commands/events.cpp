#include "cli/arguments.hpp"
#include "cli/reading.hpp"
#include "replay/replay.hpp"
#include "report/listings/event_listing.hpp"

namespace schedwhy::cli {
namespace {

class EventsCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] [OPTIONS]",
        .description =
            "Lists the raw events in time order: switches, wake-ups, migrations, births, execs, renames, "
            "exits, markers, snapshots, losses and gaps. JSON is one object a line.",
        .options = read_.after(
            {{"--kind", "KIND,...",
              "Only these, such as switch, waking, migrate, fork, exec, exit, mark or gap.", &kinds_}}),
        .examples = {{"schedwhy events --kind fork,exec,exit", "The lifetimes of the recorded processes."},
                     {"schedwhy events --all --from 7.41s --to 7.42s",
                      "All that happened in ten milliseconds."},
                     {"schedwhy events --format json | jq .event", "A stream for a script."}},
        .file = &read_.file,
    };
  }

  Result<int> run() override {
    const EventKinds kinds = TRY(value_of("--kind", parse_event_kinds(split_lists(kinds_))));
    const Reading reading = TRY(read_.open());
    if (const std::string unseen(unseen_kinds(kinds, reading.trace().info.sees));
        !kinds_.empty() && !unseen.empty()) {
      say("warning: the " + reading.trace().info.source + " source cannot see " + unseen +
          ", so none are listed.");
    }
    return write_listing(reading, read_.format(), {}, [&](TableSink& sink, const Output& out) {
      std::vector<ThreadInfo> threads = reading.trace().threads;
      EventListing listing(reading.trace(), reading.selection, threads, kinds, sink, out);
      // From the start whatever the window, to know each thread's name at the time.
      return replay(*reading.file, chunks_from(*reading.file, 0), listing);
    });
  }

 private:
  ReadOptions read_;
  std::vector<std::string> kinds_;
};

}  // namespace

std::unique_ptr<Command> make_events() { return std::make_unique<EventsCommand>(); }

}  // namespace schedwhy::cli
