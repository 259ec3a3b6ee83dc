#include "tui/watch/watch_screen.hpp"

#include "query/browse/browsable_file.hpp"
#include "record/session/session.hpp"
#include "tui/watch/screen_consumer.hpp"

namespace schedwhy::tui {
namespace {

Result<> browse(Screen& screen, WatchView& view) {
  // After a capture, the signals that ask us to stop are still blocked, so this loop has to look for them.
  constexpr Nanos kSignalCheckPeriod = 200 * kMillisecond;
  for (bool changed = true; !view.closed() && !stop_is_pending();) {
    if (changed || view.unfinished()) TRY(view.show_on(screen));
    const std::vector<Key> keys = screen.wait_for_keys(view.unfinished() ? 0 : kSignalCheckPeriod);
    for (const Key key : keys) view.press(key);
    changed = !keys.empty();
  }
  return Ok{};
}

}  // namespace

Result<> show_file(const store::TraceFile& file, const Selection& selection, WatchView::Options options,
                   Nanos limit) {
  const std::unique_ptr<Screen> screen = TRY(Screen::open());
  Canvas waiting = screen->blank();
  waiting.write(0, 0, "Reading " + options.subject + "…");
  screen->show(waiting);

  const auto trace = TRY(BrowsableFile::open(file, selection, limit));
  options.all = selection.every_thread;
  options.window = selection.window;
  WatchView view(*trace, std::move(options));
  return browse(*screen, view);
}

Result<int> show_capture(SessionOptions capture, WatchView::Options options, Nanos limit, bool hold) {
  capture.reuse_ids_after = RecentTrace::id_reuse_delay(SavableCapture::kSpan);
  ScreenConsumer consumer(std::move(options), limit, TRY(prepare_window_saving()), capture.tell);
  const std::unique_ptr<Session> session = TRY(Session::prepare(std::move(capture), Session::Root::given_up));
  TRY(session->start(consumer));
  Result<> outcome = session->run();
  if (outcome && !session->interrupted() && (hold || consumer.view().in_use())) {
    consumer.view().note_end();
    outcome = browse(consumer.screen(), consumer.view());
  }
  consumer.close();
  return session->conclude(outcome);
}

}  // namespace schedwhy::tui
