#include "tui/watch/view.hpp"

#include <fmt/core.h>

#include "tui/watch/status.hpp"

namespace schedwhy::tui {
namespace {

constexpr Nanos kLiveStep = 50 * kMillisecond;
constexpr int kLeastWidth = 24;
constexpr int kLeastHeight = 8;

// At 80 columns, 64 are left for the lanes.
int label_width(int width) { return width >= 100 ? 18 : width >= 60 ? 16 : 10; }

}  // namespace

WatchView::WatchView(BrowsableTrace& browsed, Options options)
    : browsed_(browsed), options_(std::move(options)), viewport_(browsed.trace().range.start, kLiveStep) {
  choice_.all = options_.all || !browsed.trace().info.has_targets;
  choice_.set_filter(options_.filter);
  viewport_.fit(browsed.available(), 1);
  if (!browsed.trace().info.sees.switches) focus_ = Pane::threads;
}

WatchView::WatchView(SavableCapture& capture, Options options)
    : WatchView(static_cast<BrowsableTrace&>(capture), std::move(options)) {
  capture_ = &capture;
}

WatchView::WatchView(BrowsableFile& file, Options options)
    : WatchView(static_cast<BrowsableTrace&>(file), std::move(options)) {
  findings_ = FindingPane(file);
  if (findings_.selected() != nullptr) focus_ = Pane::findings;
}

Result<> WatchView::show_on(Screen& screen) {
  Canvas canvas = screen.blank();
  TRY(draw(canvas));
  screen.show(canvas);
  return Ok{};
}

void WatchView::note_end() {
  if (browsed_.mode() == BrowsableTrace::Mode::ended) options_.window = browsed_.available();
  tell("The capture has ended. ? lists the keys, and q quits.");
}

void WatchView::refresh_panes(SlotTotals& slots) {
  const Nanos now = monotonic_now();
  // A first stall shows at once; a flood of them changes the list no faster than it can be read.
  const bool news = browsed_.stalls().version() != stalls_version_ && now >= next_stalls_;
  const bool figures_due = moving() && now >= next_figures_;
  if (stale_ || figures_due) {
    slots.tidy();
    cores_.refresh(browsed_.trace(), slots, options_.cpus);
    threads_.refresh(browsed_.trace(), slots, browsed_.loops(), !stale_);
    // In the first half second the threads appear, so each frame refreshes. Later, a refresh that is slow
    // makes the pause longer, so that it takes about a hundredth of the time.
    const Nanos pause = browsed_.trace().range.length() < kSecond / 2 ? 0 : kSecond / 2;
    next_figures_ = now + std::clamp(100 * (monotonic_now() - now), pause, 4 * pause);
  }
  if (stale_ || news || (figures_due && now >= next_stalls_)) {
    stalls_.refresh(browsed_, choice_);
    if (news) next_stalls_ = now + kSecond / 4;
    stalls_version_ = browsed_.stalls().version();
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
  viewport_.fit(browsed_.available(), canvas.width() - left);
  if (options_.window) viewport_.frame(*std::exchange(options_.window, std::nullopt));
  if (moving()) viewport_.go_to_end();
  SlotTotals& slots = *TRY(browsed_.slots(viewport_.grid(), choice_));
  refresh_panes(slots);

  draw_header(canvas, browsed_, options_.subject);
  if (std::exchange(wants_help_, false)) page_.emplace("Help", help_text(canvas, browsed_.shortest_stall()));
  if (page_) {
    if (moving()) stalls_.explain_some(browsed_, 0);
    page_->draw(canvas, {1, canvas.height() - 2});
    drawn_grid_ = {};
    return Ok{};
  }
  int row = 1;
  for (const Paragraph& caveat : caveats(browsed_)) canvas.write(row++, 0, caveat.text, caveat.style);
  draw_panes(canvas, slots, {row, canvas.height() - 1 - row});
  draw_footer(canvas);
  return Ok{};
}

void WatchView::draw_panes(Canvas& canvas, const SlotTotals& slots, Band room) {
  const TraceOutline& trace = browsed_.trace();
  const SlotGrid& grid = slots.grid();
  const Layout layout = lay_out(
      room, {findings_.wanted_height(canvas.width()), cores_.wanted_height(), threads_.wanted_height()},
      focus_, alone_);
  findings_.arrange(layout.findings);
  std::vector<BadgeRequest> requests = threads_.arrange(trace, layout.threads);
  for (const BadgeRequest& request : cores_.arrange(slots, layout.cores, grid.count))
    requests.push_back(request);
  std::ranges::stable_sort(requests, {}, &BadgeRequest::minor);
  badges_.assign(trace, requests);
  stalls_.arrange(layout.stalls);
  unfinished_ =
      stalls_.explain_some(browsed_, monotonic_now() + (moving() ? 5 : 50) * kMillisecond) && !moving();

  const SlotNumber moved =
      grid.step == drawn_grid_.step && grid.count == drawn_grid_.count ? grid.first - drawn_grid_.first : 0;
  drawn_grid_ = grid;
  const DrawContext context{canvas,
                            trace,
                            slots,
                            browsed_.loops(),
                            badges_,
                            canvas.width() - grid.count,
                            moved > 0 && moved < grid.count / 2 ? static_cast<int>(moved) : 0};
  findings_.draw(canvas, layout.findings, focus_ == Pane::findings);
  if (layout.ruler)
    draw_ruler(context, *layout.ruler, stalls_.items(), moving() ? std::nullopt : selected_range());
  cores_.draw(context, layout.cores, focus_ == Pane::cores);
  threads_.draw(context, layout.threads, focus_ == Pane::threads);
  stalls_.draw(context, layout.stalls, browsed_.shortest_stall(), focus_ == Pane::stalls);
}

void WatchView::draw_footer(Canvas& canvas) const {
  if (prompt_) return prompt_->draw(canvas);
  if (message_) {
    canvas.write(canvas.height() - 1, 0, message_->text, message_->style);
    return;
  }
  std::vector<KeyHint> hints{{"?", "help"}, {"q", "quit"}};
  if (moving() || browsed_.mode() == BrowsableTrace::Mode::paused)
    hints.push_back({"Space", moving() ? "pause" : "go on"});
  if (options_.output != nullptr && options_.output->size() > 0) hints.push_back({"o", "output"});
  if (capture_ == nullptr && !browsed_.warnings().empty()) hints.push_back({"o", "warnings"});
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
  browsed_.set_paused(false);
  stalls_.refresh(browsed_, choice_);
  LoggedStalls items = stalls_.items();
  std::ranges::stable_sort(items, std::greater(), [](const auto& item) { return item->range.length(); });
  items.resize(std::min(items.size(), count));
  std::vector<std::string> lines;
  for (const auto& stall : items)
    lines.push_back(title_of(browsed_.trace(), *stall) + ": " + stalls_.explain(browsed_, *stall).cause);
  return lines;
}

}  // namespace schedwhy::tui
