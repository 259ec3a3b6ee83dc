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
                     {"sudo schedwhy watch -p 4121 --freezes", "Each freeze of a server, with its cause."},
                     {"sudo schedwhy watch -p 4121 --longer-than 50ms --exec 'logger \"$SCHEDWHY_NAME\"'",
                      "A command on each long wait."}},
        .file = &watch_.read.file,
        .command = &watch_.live.command,
        .restrictions = restrictions(),
    };
  }

  Result<int> run() override {
    TRY(watch_.settle());
    if (shows_view()) return watch_on_screen(watch_, screen_);
    return metrics_.path ? watch_metrics(watch_, metrics_) : watch_lines(watch_, lines_);
  }

 private:
  bool shows_view() const {
    return !lines_.any() && !watch_.read.format_name && !metrics_.path && screen_available();
  }

  Restrictions restrictions() const {
    const std::string marks = "--mark-function,--mark-usdt,--mark-syscall,--mark-ftrace";
    return watch_.live.restrictions(
        {{"--stall,--hold", [this] { return !shows_view(); },
          "is for the terminal view, which needs a terminal, and no option that asks for lines or metrics."},
         {"--by,--every,--max-series,--deadline", [this] { return !metrics_.path; }, "needs --metrics FILE."},
         {"--queued,--reason,--longer-than,--freezes,--exec,--exec-on,--exec-every,--format",
          [this] { return metrics_.path.has_value(); },
          "is for lines, and --metrics prints no lines: run a second watch for those."},
         {"--queued,--reason,--longer-than", [this] { return lines_.freezes.has_value(); },
          "is for waits for a core, and --freezes prints only freezes: run a second watch for those."},
         {"--cpu", [this] { return lines_.freezes.has_value(); },
          "does not go with --freezes, since a freeze is tied to no core."},
         {"--exec-on,--exec-every", [this] { return !lines_.exec; }, "needs --exec."},
         {"--from,--to", [this] { return watch_.is_live(); }, "is for a file. To end a watch, use -d."},
         {"-d,--no-inherit,--source,--buffer-size,--keep-root,--hold,--exec,--metrics,--no-paths,--no-"
          "sites," +
              marks,
          [this] { return !watch_.is_live(); },
          "is for watching live: leave it out, or the file. A command goes after --."},
         {marks, [this] { return !shows_view() && !metrics_.path; },
          "is for the terminal view and --metrics: lines show no marks."}},
        &lines_.exec);
  }

  WatchOptions watch_;
  ScreenOptions screen_;
  LineOptions lines_;
  MetricsOptions metrics_;
};

}  // namespace

std::unique_ptr<Command> make_watch() { return std::make_unique<Watch>(); }

}  // namespace schedwhy::cli
