#include <unistd.h>

#include "cli/job_options.hpp"
#include "cli/reading.hpp"
#include "cli/view/baseline.hpp"
#include "cli/view/live_view.hpp"
#include "record/session/signals.hpp"
#include "sys/privileges.hpp"
#include "web/server.hpp"

namespace schedwhy::cli {
namespace {

class View final : public Command {
 public:
  Interface interface() override {
    std::vector<Option> options = read_.after(jobs_.after({
        {"--port", "N", "The port to listen on: 7341 by default, or any if that is in use or N is 0.",
         &port_},
        {"--listen", "ADDRESS", "The address to listen on; 127.0.0.1 by default.", &listen_},
        {"--no-browser,--no-open", "", "Only print the address.", &no_browser_},
        {"--compare", "FILE", "An earlier trace, to show what changed since, as diff does.", &compare_},
        {"--live", "", "Follow a capture: of -p, --cgroup or a command, or else of the whole system.",
         &is_live_},
        {"-p", "PID|NAME,...", "With --live: running processes, with their descendants.", &live_.pids},
        live_.no_inherit_option(),
        {"-a", "", "With --live: the whole system.", &live_.whole_system},
        {"-d,--duration", "TIME", "With --live: stop capturing after this long.", &live_.duration},
        {"--last", "TIME", "With --live: how much of the past is kept; 20s by default.", &last_},
        live_.probes.function_option(),
        live_.probes.usdt_option(),
        live_.probes.syscall_option(),
        live_.probes.ftrace_option(),
        {"--irq", "", "With --live: also when each interrupt begins and ends.", &live_.interrupts},
        live_.source_option(),
        live_.buffer_option(),
        live_.no_paths_option(),
        live_.no_sites_option(),
        {"--keep-root", "", "Under sudo, run the command as root, not as the calling user.",
         &live_.keep_root},
    }));
    std::erase_if(options, [](const Option& option) { return option.names == "--format"; });
    return {
        .usage = "[FILE | --live [-p PID,... | --cgroup PATH | -a] [-- COMMAND...]] [OPTIONS]",
        .description =
            "Shows a trace in a browser, starting at what went wrong. It prints the address, which holds a "
            "secret token, and "
            "serves the page until Ctrl-C.",
        .options = std::move(options),
        .examples = {{"schedwhy view", "The last recording."},
                     {"schedwhy view perf.data --no-browser",
                      "Another tool's file, on a machine that you reach by ssh."},
                     {"schedwhy view --compare trace.schedwhy.old",
                      "What changed since the recording before."},
                     {"sudo schedwhy view --live -- ./game", "A program while it runs."}},
        .file = &read_.file,
        .command = &live_.command,
        .restrictions =
            live_.restrictions({{"-p,-a,-d,--last,--irq,--source,--buffer-size,--mark-function,--mark-usdt,--"
                                 "mark-syscall,--mark-ftrace,--no-inherit",
                                 [this] { return !is_live_; }, "is for a capture: add --live."},
                                {"--from,--to", [this] { return is_live_; },
                                 "is for a file. To keep more or less of a capture, use --last."}}),
    };
  }

  Result<int> run() override {
    if (is_live_) return run_live();
    if (!live_.command.empty()) return usage_error("A command is for a capture: add --live.");
    JobOptions jobs = TRY(jobs_.options());
    const ViewAddress address = TRY(ViewAddress::open(listen_, port_));
    const Reading reading = TRY(read_.open());
    TRY(reading.require_switches());
    const std::string path = read_.file.value_or(std::string(kDefaultTrace));
    if (reading.selection.window.length() == 0 || reading.trace().threads.size() == kFirstThread)
      return Error{path + " is empty: it holds no thread's time. Record again, for longer."};
    const std::shared_ptr<const ViewerBaseline> baseline = TRY(open_baseline(read_, compare_));
    Signals signals = TRY(Signals::take_over());
    address.announce(!no_browser_);
    TRY(drop_privileges());

    web::FileModelProvider models(std::make_shared<ViewerModel>(
        *reading.file, reading.selection, path.substr(path.rfind('/') + 1), std::move(jobs), baseline));
    web::start_server(address.listener, models, address.token, address.ticket);
    for (std::optional<Signals::Received> signal; !signal || !signal->asks_to_stop();)
      signal = signals.wait(60 * kSecond);
    _exit(0);  // the server's threads hold nothing that needs cleaning up
  }

 private:
  Result<int> run_live() {
    // Without a --, the command's first word looks like a file.
    if (read_.file) return usage_error("--live takes no file. Put -- before a command.");
    // Here these name what is captured. They are no filter, and say nothing about the earlier run.
    live_.groups = std::exchange(read_.groups, {});
    for (std::string& pid : std::exchange(read_.pids, {})) live_.pids.push_back(std::move(pid));
    LiveView view{live_, TRY(read_.filter()), TRY(jobs_.options()),
                  TRY(value_of("--last", parse_duration(last_.value_or("20s")))), !no_browser_};
    if (view.span < kSecond || view.span > 3600 * kSecond)
      return usage_error("--last: give a time from 1s to 60m.");
    if (live_.whole_system && (!view.live.pids.empty() || !view.live.groups.empty()))
      return usage_error("-a captures everything: leave out the targets, or -a.");
    view.baseline = TRY(open_baseline(read_, compare_));
    return run_live_view(view, TRY(ViewAddress::open(listen_, port_)));
  }

  ReadOptions read_;
  JobArguments jobs_;
  LiveOptions live_;
  Argument port_;
  Argument listen_;
  Argument last_;
  Argument compare_;
  bool no_browser_ = false;
  bool is_live_ = false;
};

}  // namespace

std::unique_ptr<Command> make_view() { return std::make_unique<View>(); }

}  // namespace schedwhy::cli
