#include "cli/watch/screen_view.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "cli/arguments.hpp"
#include "cli/watch/screen_consumer.hpp"
#include "cli/watch/screen_saving.hpp"
#include "query/browse/browsable_file.hpp"
#include "query/stalls/rules.hpp"

namespace schedwhy::cli {
namespace {

Result<Nanos> parse_limit(const Argument& text) {
  if (!text) return kShortestStall;
  const Nanos limit = TRY(parse_time_limit("--stall", *text));
  if (limit == 0) return usage_error("--stall must be more than 0, like 2ms.");
  return limit;
}

std::string subject_of(const LiveOptions& live) {
  if (!live.pids.empty()) return fmt::format("pid {}", fmt::join(live.pids, ","));
  if (!live.cgroups.empty()) return fmt::format("{}", fmt::join(live.cgroups, " "));
  return live.whole_system || live.command.empty() ? "whole system"
                                                   : fmt::format("{}", fmt::join(live.command, " "));
}

// A session keeps these blocked.
bool asked_to_stop() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1 ||
         sigismember(&pending, SIGHUP) == 1;
}

Result<> browse(tui::Screen& screen, tui::WatchView& view) {
  for (bool changed = true; !view.closed() && !asked_to_stop();) {
    if (changed || view.unfinished()) TRY(view.show_on(screen));
    const std::vector<tui::Key> keys = screen.wait_for_keys(view.unfinished() ? 0 : 200 * kMillisecond);
    for (const tui::Key key : keys) view.press(key);
    changed = !keys.empty();
  }
  return Ok{};
}

Result<int> watch_file(const ReadOptions& read, tui::WatchView::Options view_options, Nanos limit) {
  const Reading reading = TRY(read.open());
  const std::unique_ptr<tui::Screen> screen = TRY(tui::Screen::open());
  tui::Canvas waiting = screen->blank();
  waiting.write(0, 0, "Reading " + *read.file + "…");
  screen->show(waiting);

  const auto footage = TRY(BrowsableFile::open(*reading.file, reading.selection, limit));
  view_options.subject = *read.file;
  view_options.all = reading.selection.every_thread;
  view_options.window = reading.selection.window;
  tui::WatchView view(*footage, std::move(view_options));
  TRY(browse(*screen, view));
  return 0;
}

Result<int> watch_live(LiveOptions live, tui::WatchView::Options view_options, Nanos limit, bool hold) {
  live.reuse_ids_after = RecentTrace::id_reuse_delay(tui::SavableCapture::kSpan);
  view_options.subject = subject_of(live);
  ScreenConsumer consumer(std::move(view_options), limit, TRY(prepare_saving()));
  const std::unique_ptr<Session> session = TRY(Session::prepare(live, Session::Root::given_up));
  TRY(session->start(consumer));
  Result<> outcome = session->run();
  if (outcome && !session->interrupted() && (hold || consumer.view().in_use())) {
    consumer.view().note_end();
    outcome = browse(consumer.screen(), consumer.view());
  }
  consumer.close();
  return session->conclude(outcome);
}

}  // namespace

std::vector<Option> ScreenOptions::options() {
  return {
      {"--stall", "TIME",
       fmt::format("In the terminal view: the shortest wait that is a stall; {:g}ms by default.",
                   1000 * in_seconds(kShortestStall)),
       &stall},
      {"--hold", "", "Keep the terminal view open when the capture has ended.", &hold},
  };
}

bool screen_available() { return tui::Screen::available(); }

Result<int> watch_on_screen(const WatchOptions& watch, const ScreenOptions& options) {
  const Nanos limit = TRY(parse_limit(options.stall));
  const Filter filter = TRY(watch.read.filter());
  tui::WatchView::Options view_options{.cpus = filter.cpus};
  if (!watch.is_live()) return watch_file(watch.read, std::move(view_options), limit);
  view_options.filter = fmt::format("{}", fmt::join(filter.threads, ","));
  return watch_live(watch.live, std::move(view_options), limit, options.hold);
}

}  // namespace schedwhy::cli
