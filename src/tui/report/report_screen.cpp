#include "tui/report/report_screen.hpp"

#include "tui/report/report_view.hpp"
#include "tui/screen.hpp"

namespace schedwhy::tui {

Result<> show_report(const CallGraph& graph, const ReportOptions& options) {
  const std::unique_ptr<Screen> screen = TRY(Screen::open());
  for (ReportView view(graph, options); !view.closed();) {
    Canvas canvas = screen->blank();
    view.draw(canvas);
    screen->show(canvas);
    for (const Key key : screen->wait_for_keys(60 * kSecond)) view.press(key);
  }
  return Ok{};
}

}  // namespace schedwhy::tui
