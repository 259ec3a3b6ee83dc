#include "tui/watch/view.hpp"

#include <fmt/core.h>

#include "render/figures.hpp"
#include "report/thread_fields.hpp"
#include "tui/watch/status.hpp"

namespace schedwhy::tui {
namespace {

constexpr Nanos kLiveStep = 50 * kMillisecond;
constexpr int kLeastWidth = 24;
constexpr int kLeastHeight = 8;

// At 80 columns, 64 are left for the lanes.
int label_width(int width) { return width >= 100 ? 18 : width >= 60 ? 16 : 10; }

}  // namespace

WatchView::WatchView(Footage& footage, Options options)
    : footage_(footage), options_(std::move(options)), viewport_(footage.trace().range.start, kLiveStep) {
  choice_.all = options_.all || !footage.trace().info.has_targets;
  choice_.set_filter(options_.filter);
  viewport_.fit(footage.available(), 1);
  if (!footage.trace().info.sees.switches) focus_ = Pane::threads;
}

Result<> WatchView::show_on(Screen& screen) {
  Canvas canvas = screen.blank();
  TRY(draw(canvas));
  screen.show(canvas);
  return Ok{};
}

void WatchView::note_end() {
  if (footage_.motion() == Footage::Motion::ended) options_.window = footage_.available();
  tell("The capture has ended. ? lists the keys, and q quits.");
}

void WatchView::refresh_panes(Picture& picture) {
  const Nanos now = monotonic_now();
  // A first stall shows at once; a flood of them changes the feed no faster than it can be read.
  const bool news = footage_.stalls().version() != feed_version_ && now >= next_feed_;
  const bool figures_due = moving() && now >= next_figures_;
  if (stale_ || figures_due) {
    picture.tidy();
    cores_.refresh(footage_.trace(), picture, options_.cpus);
    threads_.refresh(footage_.trace(), picture, footage_.loops(), !stale_);
    // Sooner at the start, while the threads appear. With thousands of them, as seldom as it takes.
    const Nanos pause = footage_.trace().range.length() < kSecond / 2 ? 0 : kSecond / 2;
    next_figures_ = now + std::clamp(100 * (monotonic_now() - now), pause, 4 * pause);
  }
  if (stale_ || news || (figures_due && now >= next_feed_)) {
    feed_.refresh(footage_, choice_);
    if (news) next_feed_ = now + kSecond / 4;
    feed_version_ = footage_.stalls().version();
  }
  stale_ = false;
}

Result<> WatchView::draw(Canvas& canvas) {
  unfinished_ = false;
  const int left = label_width(canvas.width());
  if (canvas.width() < kLeastWidth || canvas.height() < kLeastHeight) {
    canvas.write(0, 0, "Too small.");
    canvas.write(1, 0, fmt::format("Needs {}x{}.", kLeastWidth, kLeastHeight));
    canvas.write(2, 0, "q quits.");
    return Ok{};
  }
  viewport_.fit(footage_.available(), canvas.width() - left);
  if (options_.window) viewport_.frame(*std::exchange(options_.window, std::nullopt));
  if (moving()) viewport_.go_to_end();
  Picture& picture = *TRY(footage_.picture(viewport_.grid(), choice_));
  refresh_panes(picture);

  draw_header(canvas, footage_, options_.subject);
  if (std::exchange(wants_help_, false)) page_.emplace("Help", help_text(canvas, footage_.stall_limit()));
  if (page_) {
    if (moving()) feed_.explain_some(footage_, 0);
    page_->draw(canvas, {1, canvas.height() - 2});
    drawn_grid_ = {};
    return Ok{};
  }
  int row = 1;
  for (const Paragraph& caveat : caveats(footage_)) canvas.write(row++, 0, caveat.text, caveat.style);
  draw_panes(canvas, picture, {row, canvas.height() - 1 - row});
  draw_footer(canvas);
  return Ok{};
}

void WatchView::draw_panes(Canvas& canvas, const Picture& picture, Band room) {
  const TraceOutline& trace = footage_.trace();
  const Grid& grid = picture.grid();
  const Layout layout = lay_out({room.top + 1, room.height - 1}, cores_.wanted_height(),
                                threads_.wanted_height(), focus_, alone_);
  std::vector<Lettering::Claim> claims = threads_.arrange(trace, layout.threads);
  for (const Lettering::Claim& claim : cores_.arrange(picture, layout.cores, grid.count))
    claims.push_back(claim);
  std::ranges::stable_sort(claims, {}, &Lettering::Claim::minor);
  lettering_.assign(trace, claims);
  feed_.arrange(layout.stalls);
  unfinished_ =
      feed_.explain_some(footage_, monotonic_now() + (moving() ? 5 : 50) * kMillisecond) && !moving();

  const Slot moved =
      grid.step == drawn_grid_.step && grid.count == drawn_grid_.count ? grid.first - drawn_grid_.first : 0;
  drawn_grid_ = grid;
  const Scene scene{canvas,
                    trace,
                    picture,
                    footage_.loops(),
                    lettering_,
                    canvas.width() - grid.count,
                    moved > 0 && moved < grid.count / 2 ? static_cast<int>(moved) : 0};
  draw_ruler(scene, room.top, feed_.items(), moving() ? nullptr : feed_.selected());
  cores_.draw(scene, layout.cores, focus_ == Pane::cores);
  threads_.draw(scene, layout.threads, focus_ == Pane::threads);
  feed_.draw(scene, layout.stalls, footage_.stall_limit(), focus_ == Pane::stalls);
}

void WatchView::draw_footer(Canvas& canvas) const {
  if (prompt_) return prompt_->draw(canvas);
  if (message_) {
    canvas.write(canvas.height() - 1, 0, message_->text, message_->style);
    return;
  }
  std::vector<KeyHint> hints{{"?", "help"}, {"q", "quit"}};
  if (moving() || footage_.motion() == Footage::Motion::paused)
    hints.push_back({"Space", moving() ? "pause" : "go on"});
  if (options_.output != nullptr && options_.output->size() > 0) hints.push_back({"o", "output"});
  hints.insert(hints.end(), {{"+-", "zoom"},
                             {"←→", "scroll"},
                             {"↑↓", "select"},
                             {"Enter", "explain"},
                             {"z", "zoom to stall"},
                             {"Tab", "pane"},
                             {"/", "filter"},
                             {"s", "save"}});
  draw_hints(canvas, hints);
}

std::vector<std::string> WatchView::worst_stalls(std::size_t count) {
  footage_.set_paused(false);
  feed_.refresh(footage_, choice_);
  FeedItems items = feed_.items();
  std::ranges::stable_sort(items, std::greater(), [](const auto& item) { return item->range.length(); });
  items.resize(std::min(items.size(), count));
  std::vector<std::string> lines;
  for (const auto& stall : items) {
    lines.push_back(fmt::format("{} {} at {} s: {}", display_name(stall->thread), describe(*stall),
                                format_seconds(stall->range.start - footage_.trace().range.start, 3),
                                FeedPane::explain(footage_, *stall).cause));
  }
  return lines;
}

}  // namespace schedwhy::tui
