#include "tui/top/top_screen.hpp"

#include <unistd.h>

#include "process/top_listing.hpp"
#include "record/session/signals.hpp"
#include "render/terminal.hpp"
#include "tui/screen.hpp"
#include "tui/top/top_view.hpp"

namespace schedwhy::tui {

Result<> show_top(process::Monitor& monitor, std::size_t refreshes, const WatchProcess& watch_process) {
  constexpr Nanos kShortestDelay = 20 * kMillisecond;  // -d 0 must leave time to read keys
  Signals signals = TRY(Signals::take_over());
  std::unique_ptr<Screen> screen;
  TopView view(monitor);
  for (Nanos due = 0; !view.closed();) {
    if (view.take_wish_to_refresh() || monotonic_now() >= due) {
      TRY(view.refresh());
      if (--refreshes == 0) break;
      due = monotonic_now() + std::max(monitor.settings.delay, kShortestDelay);
    }
    if (!screen) screen = TRY(Screen::open());
    Canvas canvas = screen->blank();
    view.draw(canvas);
    screen->show(canvas);

    std::vector<pollfd> descriptors;
    for (const int fd : screen->descriptors()) descriptors.push_back({fd, POLLIN, 0});
    if (signals.wait(due - monotonic_now(), descriptors)) break;
    for (const Key key : screen->take_keys()) TRY(view.press(key));

    if (const std::optional<std::uint32_t> pid = view.take_process_to_watch()) {
      screen.reset();
      monitor.close_files();
      if (const Result<> watched = watch_process(*pid); !watched) view.tell(watched.error().message);
      due = 0;
    }
  }
  screen.reset();
  if (refreshes > 0) return Ok{};
  // As with top, the last refresh of -n stays on the terminal.
  Output out(STDOUT_FILENO);
  process::write_refresh(out, monitor, OutputFormat::text, Terminal::of(STDOUT_FILENO).width, true);
  return out.finish();
}

}  // namespace schedwhy::tui
