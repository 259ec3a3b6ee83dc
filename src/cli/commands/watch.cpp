#include "cli/watch/lines.hpp"
#include "cli/watch/metrics.hpp"
#include "cli/watch/screen_view.hpp"

namespace schedwhy::cli {
namespace {

class Watch final : public Command {
 public:
  Interface interface() override {
    std::vector<Option> options = watch_.options();
    for (Option& option : screen_.options()) options.push_back(std::move(option));
    for (Option& option : lines_.options()) options.push_back(std::move(option));
    for (Option& option : metrics_.options()) options.push_back(std::move(option));
    return {
        .usage = "[OPTIONS] [FILE | -p PID,... | --cgroup PATH | -- COMMAND...]",
        .description =
            "Shows scheduling as it happens, or as it did in a file. Without a terminal it prints a line "
            "when a thread is released, starts, is preempted, sleeps or exits. With no target it watches "
            "the whole system. The exit status is the command's.",
        .options = std::move(options),
        .examples = {{"sudo schedwhy watch -- ./game",
                      "Lanes, threads and stalls in the terminal; ? lists the keys."},
                     {"schedwhy watch --queued --reason preempted -- ./game",
                      "Each preemption of a program; this needs no root."},
                     {"sudo schedwhy watch --queued --longer-than 5ms --format json",
                      "Every thread that waits 5 ms for a core, while it still waits."},
                     {"sudo schedwhy watch -p 4121 --longer-than 50ms --exec 'logger \"$SCHEDWHY_NAME\"'",
                      "A command on each long wait."}},
        .file = &watch_.read.file,
        .command = &watch_.live.command,
    };
  }

  Result<int> run() override {
    TRY(watch_.settle());
    const bool wants_other =
        lines_.wants_queue() || lines_.exec_every || watch_.read.format_name || metrics_.wanted();
    if (!wants_other && screen_available()) return watch_on_screen(watch_, screen_);
    if (screen_.any())
      return usage_error(
          "--stall and --hold are for the terminal view, which needs a terminal, and no option that asks for "
          "lines or metrics.");
    if (metrics_.wanted()) {
      if (lines_.wants_queue() || lines_.exec_every)
        return usage_error("--metrics prints no lines: run a second watch for those.");
      return watch_metrics(watch_, metrics_);
    }
    return watch_lines(watch_, lines_);
  }

 private:
  WatchOptions watch_;
  ScreenOptions screen_;
  LineOptions lines_;
  MetricsOptions metrics_;
};

}  // namespace

std::unique_ptr<Command> make_watch() { return std::make_unique<Watch>(); }

}  // namespace schedwhy::cli
