#include "tui/watch/drawing.hpp"

#include "render/figures.hpp"

namespace schedwhy::tui {
namespace {

// Leaves out trailing zeros, so that "50.0 ms" becomes "50 ms".
std::string format_step(Nanos step) {
  std::string text = format_duration(step);
  std::size_t space = text.find(' ');
  while (text.find('.') != std::string::npos && (text[space - 1] == '0' || text[space - 1] == '.'))
    text.erase(--space, 1);
  return text;
}

}  // namespace

void draw_key(Canvas& canvas, int row, std::pair<int, int> room, const std::vector<KeyEntry>& entries) {
  int column = room.first + 2;
  for (const KeyEntry& entry : entries) {
    const int end = column + 4 + width_of(entry.meaning);
    if (end > room.second) return;
    canvas.fill(row, column, end, {});
    canvas.put(row, column + 1, entry.symbol);
    canvas.write(row, column + 3, entry.meaning, kDim);
    column = end;
  }
}

char32_t bar(const Canvas& canvas, Nanos part, Nanos whole) {
  // A full block would join the lane above.
  static constexpr std::u32string_view kBlocks = U"▁▂▃▄▅▆▇";
  static constexpr std::u32string_view kPlain = U"_-=#";
  const std::u32string_view bars = canvas.unicode() ? kBlocks : kPlain;
  const double share = static_cast<double>(part) / static_cast<double>(std::max<Nanos>(whole, 1));
  return bars[std::min(static_cast<std::size_t>(share * static_cast<double>(bars.size())), bars.size() - 1)];
}

void draw_ruler(const DrawContext& context, int row, const LoggedStalls& stalls,
                std::optional<TimeRange> selected) {
  Canvas& canvas = context.canvas;
  const SlotGrid& grid = context.slots.grid();
  const auto column_of = [&](Nanos time) {
    return context.left + static_cast<int>(grid.slot_of(time) - grid.first);
  };
  canvas.write(row, 0, format_step(grid.step) + "/cell", kDim, context.left);
  canvas.fill(row, context.left, canvas.width(), {canvas.unicode() ? U'─' : U' ', kDim});

  const Nanos spacing = round_up_to_step(14 * grid.step);
  int decimals = 0;
  for (Nanos unit = kSecond; unit > spacing; unit /= 10) ++decimals;
  std::vector<std::pair<int, std::string>> labels;
  for (Nanos time = (grid.first * grid.step + spacing - 1) / spacing * spacing; time < grid.end() * grid.step;
       time += spacing) {
    canvas.put(row, column_of(grid.origin + time), {canvas.unicode() ? U'┬' : U'|', kDim});
    labels.emplace_back(
        column_of(grid.origin + time) + 1,
        (decimals > 0 ? format_seconds(time, decimals) : std::to_string(time / kSecond)) + " s");
  }

  std::vector<bool> marked(canvas.width());
  const auto mark = [&](TimeRange stall, Style style) {
    if (stall.end <= context.slots.window().start || stall.start >= grid.range().end ||
        stall.end <= grid.range().start)
      return;
    const int column = column_of(std::max(stall.start, grid.range().start));
    canvas.put(row, column, {canvas.unicode() ? U'▼' : U'v', style});
    marked[column] = true;
  };
  for (const auto& stall : stalls) mark(stall->range, kAlarm);
  if (selected) mark(*selected, kStallStyle);

  // A label with a stall's mark in it would be misread, so it is left out. If that leaves none, the first is
  // drawn over the marks.
  std::erase_if(labels,
                [&](const auto& label) { return label.first + width_of(label.second) > canvas.width(); });
  bool any = false;
  for (const auto& [column, text] : labels) {
    const auto end = marked.begin() + column + width_of(text);
    if (std::find(marked.begin() + column, end, true) != end) continue;
    canvas.write(row, column, text);
    any = true;
  }
  if (!any && !labels.empty()) canvas.write(row, labels.front().first, labels.front().second);
  context.end_lane(row);
}

}  // namespace schedwhy::tui
