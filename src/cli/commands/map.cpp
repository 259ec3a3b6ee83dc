#include <fmt/core.h>
#include <unistd.h>

#include "cli/reading.hpp"
#include "render/figures.hpp"
#include "report/listings/core_map.hpp"

namespace schedwhy::cli {
namespace {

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
    Output out(STDOUT_FILENO);
    TRY(read_.format() == Format::text
            ? draw(out, reading, step)
            : write_core_slices(out, read_.format(), *reading.file, reading.selection));
    TRY(out.finish());
    return 0;
  }

 private:
  static Result<> draw(Output& out, const Reading& reading, std::optional<Nanos> wanted_step) {
    const Terminal terminal = Terminal::of(out.fd());
    const Nanos step =
        wanted_step.value_or(round_map_step(reading.selection.window.length(), map_cells_per_line(terminal)));
    if (map_is_too_large(reading.trace(), reading.selection, step)) {
      return usage_error(fmt::format(
          "--step: a map has at most {} cells. Take a longer step, or narrow it with --from and --to.",
          format_count(kMostMapCells)));
    }
    const CoreMap map = TRY(map_cores(*reading.file, reading.selection, step));
    write_core_map(out, terminal, reading.trace(), map);
    return Ok{};
  }

  ReadOptions read_;
  Argument step_;
};

}  // namespace

std::unique_ptr<Command> make_map() { return std::make_unique<MapCommand>(); }

}  // namespace schedwhy::cli
