#include <unistd.h>

#include <cstdlib>
#include <limits>

#include "base/strings.hpp"
#include "cli/arguments.hpp"
#include "cli/command.hpp"
#include "cli/reading.hpp"
#include "cli/watch/screen_view.hpp"
#include "process/ps_listing.hpp"
#include "process/top_listing.hpp"
#include "record/session/signals.hpp"
#include "render/terminal.hpp"
#include "tui/top/top_screen.hpp"

namespace schedwhy::cli {
namespace {

// The longest line that procps's top prints.
constexpr std::size_t kTopsWidest = 512;

Result<int> parse_unit(std::string_view option, const Argument& text, int usual) {
  constexpr std::string_view kUnits = "kmgtpe";
  if (!text) return usual;
  if (text->size() == 1 && kUnits.find(*text) != std::string_view::npos)
    return static_cast<int>(kUnits.find(*text));
  return usage_error(std::string(option) + " cannot be '" + *text + "'. Choose from k, m, g, t, p, e.");
}

Result<> watch_process(std::uint32_t pid) {
  WatchOptions watch;
  watch.live.pids = {std::to_string(pid)};
  (void)TRY(watch_on_screen(watch, {}));
  return Ok{};
}

class Top final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[-b] [-n COUNT] [-d SECONDS] [-p PID,...] [OPTIONS]",
        .description =
            "Shows the machine and its processes as top does, and also how long each waited for a "
            "core. On a terminal, h lists the keys, and Enter shows a process's scheduling live.",
        .options =
            {{"-b,--batch,--batch-mode", "", "Print each refresh, in top's layout.", &batch_},
             {"-n,--iterations", "COUNT", "End after so many refreshes.", &count_},
             {"-d,--delay", "SECONDS", "The time between refreshes; 3 by default.", &delay_},
             {"-p,--pid", "PID|NAME,...", "Only these processes, however many.", &pids_},
             {"-u,--filter-only-euser", "USER", "Only this effective user's; !USER for all others.", &user_},
             {"-U,--filter-any-user", "USER", "The same, by any of a process's user ids.", &any_user_},
             {"-H,--threads-show", "", "A row for each thread.", &settings_.threads},
             {"-o,--sort-override", "[+|-]COLUMN", "Sort by it; a minus puts the smallest first.", &order_},
             {"-O,--list-fields", "", "List the columns, and what each means.", &lists_columns_},
             {"-c,--cmdline-toggle", "", "Command lines, not names.", &command_lines_},
             {"-i,--idle-toggle", "", "Leave out what neither ran nor waited to.", &settings_.hide_idle},
             {"-S,--accum-time-toggle", "", "TIME+ with that of children that have ended.", &cumulative_},
             {"-1,--single-cpu-toggle", "", "A line for each core.", &settings_.each_core},
             {"-E,--scale-summary-mem", "UNIT", "k, m, g, t, p or e, for the lines above.", &summary_unit_},
             {"-e,--scale-task-mem", "UNIT", "The same for the rows.", &task_unit_},
             {"-w,--width",
              "[N]",
              "The width of batch lines; 80 without -w, and 512 without N.",
              &width_,
              {},
              [](std::string_view word) { return !word.starts_with('-'); },
              std::to_string(width_or(kTopsWidest))},
             {"--sched", "", "In batch mode too: %QUEUED, PRE/s, MIG/s and CORES.", &scheduling_},
             {"--columns", "COLUMN,...", "These columns instead of the usual ones.", &columns_},
             {"--format", "NAME", "JSON is a line for each refresh.", &format_, {"text", "json", "csv"}}},
        .examples = {{"schedwhy top", "Everything, with %QUEUED beside %CPU."},
                     {"schedwhy top -b -n 2 -d 1 -H -p 4121 --sched",
                      "The threads of a process, for a script."}},
        .restrictions = {{"-u", [this] { return any_user_.has_value(); },
                          "and -U each pick a user: give one of them."},
                         {"-w", [this] { return is_on_screen() || format_.value_or("text") != "text"; },
                          "is for the text of batch mode, which -b gives."},
                         {"-E,-e", [this] { return format_.value_or("text") != "text"; },
                          "is for text: JSON and CSV give bytes."},
                         {"-1", [this] { return format_ == "csv"; },
                          "is for text and JSON: CSV has no row for a core."}},
        .alone = "-O,--list-fields",
    };
  }

  Result<int> run() override {
    if (lists_columns_) {
      Output out(STDOUT_FILENO);
      process::write_column_list(out);
      TRY(out.finish());
      return 0;
    }
    const bool on_screen = is_on_screen();
    const Format format = format_ == "json" ? Format::json : format_ == "csv" ? Format::csv : Format::text;
    TRY(settle(scheduling_ || (!columns_ && (on_screen || format != Format::text))));
    constexpr std::size_t kEndless = std::numeric_limits<std::size_t>::max();
    const std::size_t count = count_ ? TRY(parse_count("-n", *count_, 1, kEndless)) : kEndless;
    process::Monitor monitor(settings_);
    TRY(on_screen ? tui::show_top(monitor, count, watch_process) : print(monitor, format, count));
    return 0;
  }

 private:
  bool is_on_screen() const { return !batch_ && !format_ && screen_available(); }

  // Whether one of these columns is shown, or sorted by.
  bool uses_column(std::string_view names) const {
    return std::ranges::any_of(process::columns_named(names), [this](const process::TaskColumn& column) {
      return settings_.order.field == column.field ||
             std::ranges::count(settings_.columns, column.field, &process::TaskColumn::field) > 0;
    });
  }

  static std::size_t width_or(std::size_t usual) {
    const Terminal terminal = Terminal::of(STDOUT_FILENO);
    return terminal.limited() ? terminal.width : usual;
  }

  Result<> settle(bool adds_scheduling) {
    std::vector<std::string> pids = split_lists(pids_);
    std::ranges::replace(pids, std::string("0"), std::to_string(getpid()));
    for (const std::uint32_t pid : TRY(find_live_processes(pids, Namesakes::all)))
      settings_.pids.push_back(pid);
    if (delay_) settings_.delay = TRY(value_of("-d", process::parse_delay(*delay_)));
    if (user_ || any_user_)
      settings_.user =
          TRY(value_of(user_ ? "-u" : "-U", process::UserFilter::parse(user_ ? *user_ : *any_user_, !user_)));
    if (columns_) settings_.columns = TRY(value_of("--columns", process::parse_columns(*columns_)));
    if (adds_scheduling)
      process::insert_columns(settings_.columns,
                              process::columns_named(process::TopSettings::kSchedulingColumns));
    if (order_) {
      const bool has_sign = order_->starts_with('+') || order_->starts_with('-');
      settings_.order = {TRY(value_of("-o", process::find_column(order_->substr(has_sign ? 1 : 0)))).field,
                         !order_->starts_with('-')};
    }
    if (command_lines_ && !uses_column("COMMAND,CMDLINE"))
      return usage_error("-c changes the column COMMAND: add it to --columns, or leave out -c.");
    if (cumulative_ && !uses_column("TIME+,CUMTIME+"))
      return usage_error("-S changes the column TIME+: add it to --columns, or leave out -S.");
    if (command_lines_) settings_.toggle_command_line();
    if (cumulative_) settings_.toggle_cumulative_time();
    settings_.summary_unit = TRY(parse_unit("-E", summary_unit_, settings_.summary_unit));
    settings_.task_unit = TRY(parse_unit("-e", task_unit_, settings_.task_unit));
    return Ok{};
  }

  Result<> print(process::Monitor& monitor, Format format, std::size_t count) const {
    const std::size_t width = width_ ? TRY(parse_count("-w", *width_, 3, 1 << 16))
                                     : width_or(scheduling_ || columns_ ? kTopsWidest : 80);
    Signals signals = TRY(Signals::take_over());
    Output out(STDOUT_FILENO);
    for (std::size_t done = 0; done < count && !out.failed(); ++done) {
      if (done > 0 && signals.wait(settings_.delay)) break;
      TRY(monitor.refresh());
      process::write_refresh(out, monitor, format, width, done == 0);
      TRY(out.finish());
    }
    return Ok{};
  }

  process::TopSettings settings_;
  std::vector<std::string> pids_;
  Argument count_, delay_, user_, any_user_, order_, summary_unit_, task_unit_, width_, columns_, format_;
  bool batch_ = false;
  bool lists_columns_ = false;
  bool command_lines_ = false;
  bool cumulative_ = false;
  bool scheduling_ = false;
};

}  // namespace

std::unique_ptr<Command> make_top() { return std::make_unique<Top>(); }

}  // namespace schedwhy::cli
