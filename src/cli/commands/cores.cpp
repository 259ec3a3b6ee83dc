#include "report/cores.hpp"

#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/live/live_options.hpp"
#include "cli/reading.hpp"
#include "record/saving/record_and_open.hpp"

namespace schedwhy::cli {
namespace {

class CoresCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE | -p PID,... [-d TIME]] [OPTIONS]",
        .description =
            "Says which cores a process and each of its threads used, for how long, how often they moved "
            "from where to where, and their load. With -p it watches running processes, and changes nothing "
            "about them.",
        .options = read_.after({
            {"-p", "PID|NAME,...",
             "Watch these running processes and their descendants instead of reading a trace.", &live_.pids},
            live_.no_inherit_option(),
            {"-d,--duration", "TIME", "How long to watch; 1s by default.", &live_.duration},
            live_.source_option(),
            live_.buffer_option(),
            {"--top", "N", "Processes in text, and threads of each: 20 by default, 0 for all.", &top_},
        }),
        .examples = {{"schedwhy cores -p 4121 -d 1s", "A running process, over the next second."},
                     {"schedwhy cores trace.schedwhy --format json",
                      "The targets of a recording, for a script."}},
        .file = &read_.file,
        .restrictions = live_.restrictions(
            {top_is_for_text(top_, read_.format_name),
             {"-d,--source,--buffer-size,--no-inherit", [this] { return read_.file.has_value(); },
              "is for watching live: leave it out, or the file."}}),
    };
  }

  Result<int> run() override {
    const std::size_t rows = TRY(parse_rows(top_.value_or("20")));
    const bool live = !read_.file && (live_.duration || live_.source || live_.buffer_size ||
                                      live_.no_inherit || !live_.pids.empty());
    // -p and --pid mean the same: the processes to watch, or those to show of a trace.
    std::vector<std::string>& pids = live ? live_.pids : read_.pids;
    for (std::string& pid : std::exchange(live ? read_.pids : live_.pids, {})) pids.push_back(std::move(pid));

    const Reading reading = TRY(live ? watch() : read_.open());
    const Summary summary = TRY(summarize(*reading.file, reading.selection));
    Output out(STDOUT_FILENO);
    if (read_.format() == Format::json) {
      write_cores_json(out, summary);
    } else if (read_.format() == Format::csv) {
      write_cores_csv(out, summary);
    } else {
      write_cores_text(out, summary, rows);
    }
    TRY(out.finish());
    return 0;
  }

 private:
  Result<Reading> watch() {
    live_.groups = std::exchange(read_.groups, {});
    if (live_.pids.empty() && live_.groups.empty() && !read_.all) {
      return usage_error("Say what to watch: -p PID, --cgroup PATH, or --all for the whole system.");
    }
    if (!live_.duration) live_.duration = "1s";
    live_.no_sites = true;
    const Filter filter = TRY(read_.filter());
    return start_reading(TRY(record_and_open(TRY(live_.session_options()))).file, filter);
  }

  ReadOptions read_;
  LiveOptions live_;
  Argument top_;
};

}  // namespace

std::unique_ptr<Command> make_cores() { return std::make_unique<CoresCommand>(); }

}  // namespace schedwhy::cli
