#include "tui/watch/status.hpp"

#include <fmt/format.h>

#include "render/figures.hpp"
#include "report/recording_advice.hpp"
#include "tui/watch/scene.hpp"

namespace schedwhy::tui {

void draw_header(Canvas& canvas, const Footage& footage, std::string_view subject) {
  static constexpr std::array<std::pair<std::string_view, Colour>, 4> kMotions{{{" LIVE ", Colour::green},
                                                                                {" PAUSED ", Colour::yellow},
                                                                                {" ENDED ", Colour::magenta},
                                                                                {" FILE ", Colour::cyan}}};
  const TraceOutline& trace = footage.trace();
  const auto& [motion, colour] = kMotions[static_cast<std::size_t>(footage.motion())];
  int end = canvas.write_right(0, canvas.width(), motion, {.colour = colour, .bold = true, .filled = true});
  end = canvas.write_right(0, end - 1, format_seconds(trace.range.length(), 3) + " s");
  if (end > 45) {
    const auto cores = static_cast<std::int64_t>(trace.cpus.size());
    end = canvas.write_right(
        0, end, fmt::format("{}, {}  ", trace.info.source, format_quantity(cores, "core")), kDim);
  }
  canvas.write(0, canvas.write(0, 0, "schedwhy", kBold, end - 1) + 2, subject, {}, end - 2);
}

std::vector<Paragraph> caveats(const Footage& footage) {
  const TraceOutline& trace = footage.trace();
  std::vector<Paragraph> lines;
  const TraceInfo& info = trace.info;
  if (info.imported && !info.sees.wakeups) {
    lines.push_back({"The file has no wake-ups, so only the waits after a preemption show.", kCaution});
    lines.push_back({advise_full_recording(info), kCaution});
  } else if (!info.sees.switches) {
    lines.push_back(
        {info.source + " only samples totals: no core lanes, no single waits. sudo sees it all.", kCaution});
  } else if (!info.sees.wakeups) {
    lines.push_back(
        {info.source + " sees no wake-ups and no other programs, only preemptions. sudo sees all.",
         kCaution});
  }

  const EventCounts& counts = trace.counts;
  std::vector<std::string> losses;
  if (counts.lost_events > 0)
    losses.push_back(fmt::format("{}{} lost", counts.uncounted_losses > 0 ? "at least " : "",
                                 format_quantity(counts.lost_events, "event")));
  if (!trace.complete && footage.motion() == Footage::Motion::recorded) losses.emplace_back("cut short");
  if (counts.lost_marks > 0) losses.push_back(format_quantity(counts.lost_marks, "mark") + " lost");
  if (!trace.damaged.empty())
    losses.push_back("damaged in " + format_quantity(std::ssize(trace.damaged), "place"));
  if (!losses.empty()) {
    const char* remedy = counts.lost_events > 0 && !info.imported ? " Raise --buffer-size." : "";
    lines.push_back(
        {fmt::format("Incomplete: {}. Unknown time shows as ?.{}", fmt::join(losses, ", "), remedy), kAlarm});
  }
  if (info.sees.lacks_losses) lines.push_back({"The file does not show whether events were lost.", kDim});
  return lines;
}

std::vector<Paragraph> help_text(const Canvas& canvas, StallLimit limit) {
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
  entry("Up Down", "Select a stall or a thread, or scroll the cores.");
  entry("Enter",
        "Explain the selected stall, or the thread's longest on screen. On the cores, list who is who.");
  entry("z", "Zoom to that stall.");
  entry("/", "Filter threads by name, pattern, tid or pid. Esc clears it.");
  entry("a", "All threads, or only the targets.");
  entry("r", "Change the order of the pane's rows.");
  entry("s", "Save what is in memory as a trace.");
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
  entry("!", fmt::format("A stall, at any zoom: queued for {} or blocked for {}.",
                         format_duration(limit.queued), format_duration(limit.blocked())));
  entry(canvas.unicode() ? "│ X" : "| X", "The release of a loop's iteration; the end of one that was late.");
  entry("? ~", "Unknown; off its core for a reason that this source cannot see.");
  heading("Table");
  entry("",
        "It covers the time on screen. WORST is the longest wait for a core, SWITCH and MIGR count switches "
        "and "
        "migrations, and ≈ marks a period that was inferred. ? is what the source cannot see.");
  return text;
}

}  // namespace schedwhy::tui
