#include "report/listings/events.hpp"

#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/reading.hpp"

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
    const TraceInfo& info = reading.trace().info;
    if (const auto unseen = find_unseen_events(kinds, info.sees); unseen && !kinds_.empty())
      say("warning: " + describe_unseen_events(info, *unseen));
    EventList events(*reading.file, reading.selection, kinds);
    Output out(STDOUT_FILENO);
    TRY(write_events(out, read_.format(), events));
    TRY(out.finish());
    return 0;
  }

 private:
  ReadOptions read_;
  std::vector<std::string> kinds_;
};

}  // namespace

std::unique_ptr<Command> make_events() { return std::make_unique<EventsCommand>(); }

}  // namespace schedwhy::cli
