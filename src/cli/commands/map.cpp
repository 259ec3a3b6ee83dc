#include <fmt/core.h>
#include <unistd.h>

#include "cli/reading.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"
#include "replay/replay.hpp"
#include "report/listings/core_map.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::cli {
namespace {

constexpr std::size_t kLabelWidth = 11;
constexpr Nanos kMostCells = 2'000'000;

// The shortest round step that covers the window in so many cells.
Nanos round_step(Nanos window, Nanos cells) {
  for (Nanos decade = 10;; decade *= 10) {
    for (const Nanos tenths : {10, 15, 20, 25, 40, 50, 80}) {
      if (decade / 10 * tenths >= (window + cells - 1) / cells) return decade / 10 * tenths;
    }
  }
}

class MapPage {
 public:
  MapPage(Output& out, const Terminal& terminal, const Reading& reading, const CoreMap& map, Nanos step)
      : out_(out),
        terminal_(terminal),
        reading_(reading),
        map_(map),
        step_(step),
        cores_(cores_to_map(reading.trace(), reading.selection).list()) {
    const std::vector<Nanos>& running = map.running_by_thread();
    for (ThreadId id = kFirstThread; id < running.size(); ++id) {
      if (running[id] > 0) lettered_.push_back(id);
    }
    std::ranges::stable_sort(lettered_, std::greater(), [&](ThreadId id) { return running[id]; });
    unlettered_ = lettered_.size() - std::min<std::size_t>(lettered_.size(), 26);
    lettered_.resize(lettered_.size() - unlettered_);
  }

  void write(std::size_t cells_a_line) {
    const std::size_t cells = cores_.empty() ? 0 : map_.cells(cores_.front()).size();
    for (std::size_t first = 0; first < cells && !out_.failed(); first += cells_a_line) {
      const std::size_t end = std::min(first + cells_a_line, cells);
      write_ruler(first, end);
      for (const CpuId cpu : cores_) {
        out_ << fmt::format("{:{}}", fmt::format("core {}", cpu), kLabelWidth);
        for (std::size_t i = first; i < end; ++i) out_ << symbol(map_.cells(cpu)[i], length_of(i));
        out_.end_line();
      }
      out_.line();
    }
    write_legend();
  }

 private:
  Nanos length_of(std::size_t cell) const {
    return std::min(step_, reading_.selection.window.length() - static_cast<Nanos>(cell) * step_);
  }

  std::string letter(std::size_t place, bool capital) const {
    static constexpr std::array kInks{Ink::green, Ink::yellow, Ink::cyan, Ink::magenta, Ink::blue, Ink::red};
    return terminal_.paint(kInks[place % kInks.size()],
                           std::string(1, static_cast<char>((capital ? 'A' : 'a') + place)));
  }

  std::string symbol(const CoreMap::Cell& cell, Nanos length) const {
    if (cell.selected > 0) {
      const auto place =
          static_cast<std::size_t>(std::ranges::find(lettered_, cell.thread) - lettered_.begin());
      return place < lettered_.size() ? letter(place, 2 * cell.thread_time >= length) : "*";
    }
    if (2 * cell.offline > length) return "_";
    const Nanos idle = length - cell.others - cell.unknown - cell.offline;
    if (cell.unknown > std::max(idle, cell.others)) return "?";
    return terminal_.paint(Ink::dim, cell.others > idle ? "+" : ".");
  }

  void write_ruler(std::size_t first, std::size_t end) {
    constexpr std::size_t kTickEvery = 20;
    const int decimals = step_ >= kMillisecond / 20 ? 3 : step_ >= kMicrosecond / 20 ? 6 : 9;
    const Nanos origin = reading_.selection.window.start - reading_.trace().range.start;
    std::string ruler = "seconds";
    for (std::size_t cell = first; cell < end; cell += kTickEvery) {
      const std::string tick = "|" + format_seconds(origin + static_cast<Nanos>(cell) * step_, decimals);
      if (kLabelWidth + cell - first + tick.size() > terminal_.width) break;
      ruler.resize(kLabelWidth + cell - first, ' ');
      ruler += tick;
    }
    out_.line(terminal_.paint(Ink::bold, ruler));
  }

  void write_legend() {
    std::size_t used = 0;
    for (std::size_t place = 0; place < lettered_.size(); ++place) {
      const std::string name =
          shorten(printable(label(reading_.trace().threads, lettered_[place])), terminal_.width - 2);
      if (used > 0 && used + 5 + display_width(name) > std::min<std::size_t>(terminal_.width, 110)) {
        out_.end_line();
        used = 0;
      }
      out_ << (used > 0 ? "   " : "") << letter(place, true) << ' ' << name;
      used += (used > 0 ? 5 : 2) + display_width(name);
    }
    if (used > 0) out_.end_line();
    write_paragraph(
        out_, terminal_,
        fmt::format(
            "A cell is {}. A letter is the thread that ran longest in it: a capital if for half or more. "
            "{}{}'.' is idle, '_' offline, '?' unknown. Zoom in with --from and --to.",
            format_duration(step_),
            unlettered_ > 0 ? fmt::format("'*' is one of {} more threads, ", unlettered_) : "",
            reading_.selection.every_thread || !reading_.trace().info.sees.other_threads
                ? ""
                : "'+' is other threads (--all names them), "),
        Ink::dim);
  }

  Output& out_;
  Terminal terminal_;
  const Reading& reading_;
  const CoreMap& map_;
  Nanos step_;
  std::vector<CpuId> cores_;
  std::vector<ThreadId> lettered_;
  std::size_t unlettered_ = 0;
};

class MapCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] [OPTIONS]",
        .description =
            "Draws the cores side by side over time, with a letter for each thread. JSON and CSV give every "
            "slice of each core's time, exactly.",
        .options = read_.after(
            {{"--step", "TIME", "The length of a cell. By default the window fits on one line.", &step_}}),
        .examples = {{"schedwhy map", "The whole recording at a glance."},
                     {"schedwhy map --all --from 7.4s --to 7.5s", "Who had which core around a stall."},
                     {"schedwhy map --step 1ms | less",
                      "A millisecond to a cell, over as many lines as it takes."}},
        .file = &read_.file,
        .restrictions = {{"--step", [this] { return read_.format() != Format::text; },
                          "is for text: JSON and CSV give every slice exactly."}},
    };
  }

  Result<int> run() override {
    const std::optional<Nanos> step =
        step_ ? std::optional(TRY(value_of("--step", parse_duration(*step_)))) : std::nullopt;
    if (step == 0) return usage_error("--step must be more than 0, like 1ms.");
    const Reading reading = TRY(read_.open());
    TRY(reading.require_switches());
    const ChunkSpan chunks = chunks_for_cores_from(*reading.file, reading.selection.window.start);
    if (read_.format() == Format::text) return draw(reading, chunks, step);
    return write_listing(reading, read_.format(), "slices", [&](TableSink& sink, const Output& out) {
      SliceListing listing(reading.trace(), reading.selection, sink, out);
      return replay(*reading.file, chunks, listing);
    });
  }

 private:
  static Result<int> draw(const Reading& reading, ChunkSpan chunks, std::optional<Nanos> wanted_step) {
    const Terminal terminal = Terminal::of(STDOUT_FILENO);
    const std::size_t cells_a_line = terminal.limited() ? terminal.width - kLabelWidth : 100;
    const Nanos window = reading.selection.window.length();
    const Nanos step = wanted_step.value_or(round_step(window, static_cast<Nanos>(cells_a_line)));
    const auto cores = static_cast<Nanos>(cores_to_map(reading.trace(), reading.selection).size());
    if (cores > 0 && window / step > kMostCells / cores) {
      return usage_error(
          "--step: a map has at most 2,000,000 cells. Take a longer step, or narrow it with --from and "
          "--to.");
    }
    warn_about_losses(reading.trace());
    CoreMap map(reading.trace(), reading.selection, step);
    TRY(replay(*reading.file, chunks, map));
    Output out(STDOUT_FILENO);
    MapPage(out, terminal, reading, map, step).write(cells_a_line);
    TRY(out.finish());
    return 0;
  }

  ReadOptions read_;
  Argument step_;
};

}  // namespace

std::unique_ptr<Command> make_map() { return std::make_unique<MapCommand>(); }

}  // namespace schedwhy::cli
