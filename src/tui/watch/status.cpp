#include "tui/watch/status.hpp"

#include <fmt/core.h>

#include "render/figures.hpp"
#include "report/warnings.hpp"
#include "tui/watch/drawing.hpp"

namespace schedwhy::tui {
namespace {

Paragraph warning_paragraph(const BrowsableTrace& browsed, const Warning& warning) {
  const std::string text = browsed.mode() == BrowsableTrace::Mode::file
                               ? warning_text(browsed.trace(), warning)
                               : live_warning_text(browsed.trace(), warning);
  return {"Warning: " + text, warning.rank() == Warning::Rank::remark ? kCaution : kAlarm};
}

}  // namespace

void draw_header(Canvas& canvas, const BrowsableTrace& browsed, std::string_view subject) {
  static constexpr std::array<std::pair<std::string_view, Colour>, 4> kModes{{{" LIVE ", Colour::green},
                                                                              {" PAUSED ", Colour::yellow},
                                                                              {" ENDED ", Colour::magenta},
                                                                              {" FILE ", Colour::cyan}}};
  const TraceOutline& trace = browsed.trace();
  const auto& [mode, colour] = kModes[static_cast<std::size_t>(browsed.mode())];
  int end = canvas.write_right(0, canvas.width(), mode, {.colour = colour, .bold = true, .filled = true});
  end = canvas.write_right(0, end - 1, format_seconds(trace.range.length(), 3) + " s");
  if (end > 45) {
    const auto cores = static_cast<std::int64_t>(trace.cpus.size());
    end = canvas.write_right(
        0, end, fmt::format("{}, {}  ", trace.info.source, format_quantity(cores, "core")), kDim);
  }
  canvas.write(0, canvas.write(0, 0, "schedwhy", kBold, end - 1) + 2, subject, {}, end - 2);
}

std::vector<Paragraph> warning_paragraphs(const BrowsableTrace& browsed) {
  std::vector<Paragraph> lines;
  for (const Warning& warning : browsed.warnings()) lines.push_back(warning_paragraph(browsed, warning));
  return lines;
}

std::vector<Paragraph> caveats(const BrowsableTrace& browsed) {
  // More would take too many rows from the panes.
  constexpr std::size_t kMostWarningRows = 3;
  const TraceInfo& info = browsed.trace().info;
  std::vector<Paragraph> lines;
  for (std::string& text : brief_blind_spots(info)) lines.push_back({std::move(text), kCaution});

  std::vector<Warning> warnings = browsed.warnings();
  const std::size_t count = warnings.size();
  if (count > kMostWarningRows) {
    std::ranges::stable_sort(warnings, std::greater(), &Warning::rank);
    warnings.resize(kMostWarningRows - 1);
  }
  for (const Warning& warning : warnings) lines.push_back(warning_paragraph(browsed, warning));
  if (count > warnings.size())
    lines.push_back(
        {fmt::format("There are {} more warnings. o lists them all.", count - warnings.size()), kCaution});
  if (info.sees.lacks_losses) lines.push_back({"The file does not show whether events were lost.", kDim});
  return lines;
}

std::vector<Paragraph> help_text(const Canvas& canvas, Nanos shortest_stall) {
  constexpr int kIndent = 16;
  std::vector<Paragraph> text;
  const auto heading = [&](const char* title) {
    if (!text.empty()) text.push_back({});
    text.push_back({title, kBold});
  };
  const auto entry = [&](std::string_view term, std::string_view meaning) {
    text.push_back(
        {"  " + std::string(term) + std::string(kIndent - 2 - width_of(term), ' ') + std::string(meaning),
         {},
         kIndent});
  };
  heading("Keys");
  entry("Space", "Pause, or go on. The capture never stops.");
  entry("+ -", "Zoom in and out, down to 1 µs a cell. 0 shows everything.");
  entry("Left Right", "Scroll in time. Home goes to the oldest, End to the newest.");
  entry("Tab", "Go to the next pane. f gives it the whole screen.");
  entry("Up Down", "Select a finding, a stall or a thread, or scroll the cores.");
  entry("Enter",
        "Explain the selected finding or stall, or the thread's longest stall on screen. On the cores, list "
        "who is who.");
  entry("z", "Zoom to that finding or stall.");
  entry("/", "Filter threads by name, pattern, tid or pid. Esc clears it.");
  entry("a", "All threads, or only the targets.");
  entry("r", "Change the order of the pane's rows.");
  entry("s", "Save what is in memory as a trace. Only a saved trace has findings.");
  entry("o", "The command's output, and our warnings.");
  entry("q", "Quit. Ctrl-Z suspends, and Ctrl-L redraws.");
  heading("Core lanes");
  entry("A a", "Who ran longest in a cell: a capital for half or more.");
  entry("*", "A thread for which no letter is left.");
  entry("· + _", "Idle; threads outside the filter; offline.");
  entry("? ~", "Unknown; idle or another program, which this source cannot see.");
  heading("Thread lanes");
  entry(canvas.unicode() ? "▁▃▅▇" : "_-=#",
        "Running, by its share of the cell. Yellow if also queued for a tenth.");
  entry(canvas.unicode() ? "▒ b t ·" : "q b t .", "Queued; blocked; stopped; asleep.");
  entry("!", fmt::format("A stall, at any zoom: queued or blocked for {}.", format_duration(shortest_stall)));
  entry(canvas.unicode() ? "│ X" : "| X", "The release of a loop's job; the end of one that was late.");
  entry("? ~", "Unknown; off its core for a reason that this source cannot see.");
  heading("Table");
  entry("",
        "It covers the time on screen. WORST is the longest wait for a core, SWITCH and MIGR count switches "
        "and "
        "migrations, and ≈ marks a period that was inferred. ? is what the source cannot see.");
  return text;
}

}  // namespace schedwhy::tui
