#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "cli/arguments.hpp"
#include "cli/reading.hpp"
#include "query/comparison.hpp"
#include "query/summary.hpp"
#include "render/csv.hpp"
#include "render/figures.hpp"
#include "render/text_table.hpp"

namespace schedwhy::cli {
namespace {

std::string as_share(double load) {
  return load == 0 ? "0" : load < 1 ? format_percent(load, 1) : fmt::format("{:.0f}%", 100 * load);
}
std::string as_rate(double rate) {
  return rate > 0 && rate < 10 ? fmt::format("{:.1f}", rate) : format_count(std::llround(rate));
}

template <class Figure, class Format>
Column<Change> before_and_after(std::string_view heading, int spare, Figure RunFigures::*figure,
                                Format format) {
  return {{.heading = heading, .spare = spare}, [=](const Change& change) {
            const auto side = [&](const std::optional<RunFigures>& run) -> std::string {
              return !run ? "-" : *run.*figure ? format(*(*run.*figure)) : "?";
            };
            return side(change.a) + " → " + side(change.b);
          }};
}

std::string describe_largest(const Change& change) {
  // Half a percent of a core.
  if (change.size < 0.005) return "No time that could be compared changed by much.";
  if (!change.a || !change.b)
    return fmt::format("The largest change: {} is only in {}.", change.name, change.a ? "A" : "B");
  std::string text;
  double largest = 0;
  for (const auto& [figure, word] : {std::pair(&RunFigures::running, "running"),
                                     {&RunFigures::queued, "queued"},
                                     {&RunFigures::blocked, "blocked"}}) {
    const std::optional<double> a = *change.a.*figure;
    const std::optional<double> b = *change.b.*figure;
    if (!a || !b || std::abs(*b - *a) <= largest) continue;
    largest = std::abs(*b - *a);
    text = fmt::format("The largest change: {} was {} for {} of the time in A, and {} in B.", change.name,
                       word, as_share(*a), as_share(*b));
  }
  return text;
}

class DiffCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "A B [OPTIONS]",
        .description =
            "Says what changed from run A to run B, largest first. Threads are matched by name, and those of "
            "one name "
            "are summed. Figures are scaled to the length of each run; 100% is one thread all the time.",
        .options = read_.after({{"--top", "N", "Rows in text: 15 by default, 0 for all.", &top_}}),
        .examples = {{"schedwhy diff trace.schedwhy.old trace.schedwhy", "The last two recordings."},
                     {"schedwhy diff before.schedwhy after.schedwhy --from 2s --format json",
                      "Without their start-up, for a script."}},
        .file = &read_.file,
        .second_file = &second_,
        .restrictions = {top_is_for_text(top_, read_.format_name)},
    };
  }

  Result<int> run() override {
    const std::size_t rows = TRY(parse_rows(top_.value_or("15")));
    if (!second_) return usage_error("Name two traces, like: schedwhy diff before.schedwhy after.schedwhy");
    ReadOptions second = read_;
    second.file = second_;
    std::array<Reading, 2> runs{TRY(open(read_)), TRY(open(second))};
    TRY(narrow(runs, TRY(read_.filter())));
    const Summary a = TRY(summarize(*runs[0].file, runs[0].selection));
    const Summary b = TRY(summarize(*runs[1].file, runs[1].selection));
    const std::vector<Change> changes = compare_runs(a, b);
    if (a.trace->info.sees.wakeups != b.trace->info.sees.wakeups ||
        a.trace->info.sees.switches != b.trace->info.sees.switches) {
      say(
          fmt::format("warning: the {} and {} sources see different waits, so those are not compared. Record "
                      "both the same way.",
                      a.trace->info.source, b.trace->info.source));
    }

    Output out(STDOUT_FILENO);
    if (read_.format() == Format::json) {
      write_json(out, runs, changes);
    } else if (read_.format() == Format::csv) {
      write_csv(out, changes);
    } else {
      write_text(out, runs, changes, rows == 0 ? changes.size() : std::min(rows, changes.size()));
    }
    TRY(out.finish());
    return 0;
  }

 private:
  static Result<Reading> open(ReadOptions options) {
    options.threads.clear();
    Result<Reading> reading = options.open();
    if (reading) warn_about_losses(reading->trace());
    if (reading || reading.error().code != 0) return reading;
    const bool names_file = reading.error().message.starts_with(*options.file);
    return Error{(names_file ? "" : *options.file + ": ") + reading.error().message};
  }

  // A thread that is in only one run is a change like any other.
  static Result<> narrow(std::array<Reading, 2>& runs, const Filter& filter) {
    if (filter.threads.empty()) return Ok{};
    for (Reading& run : runs) std::ranges::fill(run.selection.threads, 0);
    for (const std::string& name : filter.threads) {
      Filter one = filter;
      one.threads = {name};
      const std::array found{select(runs[0].trace(), one), select(runs[1].trace(), one)};
      if (!found[0] && !found[1]) return found[0].error();
      for (std::size_t i = 0; i < runs.size(); ++i) {
        std::vector<std::uint8_t>& chosen = runs[i].selection.threads;
        if (found[i]) std::ranges::transform(chosen, found[i]->threads, chosen.begin(), std::bit_or());
      }
    }
    return Ok{};
  }

  void write_text(Output& out, const std::array<Reading, 2>& runs, const std::vector<Change>& changes,
                  std::size_t rows) const {
    const Terminal terminal = Terminal::of(out.fd());
    write_paragraph(out, terminal,
                    fmt::format("From A ({}, {}) to B ({}, {}).", *read_.file,
                                format_duration(runs[0].selection.window.length()), *second_,
                                format_duration(runs[1].selection.window.length())));
    if (changes.empty()) return;
    out.line();
    write_table(Columns<Change>{{{.heading = "THREAD", .left = true},
                                 [](const Change& change) { return change.name; }},
                                before_and_after("RUNNING", 0, &RunFigures::running, as_share),
                                before_and_after("QUEUED", 0, &RunFigures::queued, as_share),
                                before_and_after("BLOCKED", 2, &RunFigures::blocked, as_share),
                                before_and_after("WORST QUEUE", 1, &RunFigures::queued_max, format_duration),
                                before_and_after("PREEMPTED/S", 3, &RunFigures::involuntary, as_rate),
                                before_and_after("MIGRATIONS/S", 4, &RunFigures::migrations, as_rate)},
                std::span(changes).first(rows), TextTable(out, terminal, 0));
    if (rows < changes.size())
      write_paragraph(out, terminal,
                      fmt::format("... and {} more. --top 0 shows all.", changes.size() - rows), Ink::dim);
    out.line();
    write_paragraph(out, terminal, describe_largest(changes.front()));
  }

  static void write_json(Output& out, const std::array<Reading, 2>& runs,
                         const std::vector<Change>& changes) {
    const Columns<RunFigures> columns = figure_columns();
    JsonWriter json(out);
    json.begin_object();
    for (const Reading& run : runs) {
      json.begin_object(&run == runs.data() ? "a" : "b");
      write_trace_json(json, run.trace(), run.selection.window);
      json.end();
    }
    json.begin_array("threads");
    for (const Change& change : changes) {
      json.begin_object();
      json.field("name", change.name);
      json.field("change", Ratio{change.size});
      for (const auto& [key, run] : {std::pair("a", &change.a), {"b", &change.b}}) {
        if (!*run) {
          json.field(key, NotApplicable{});
          continue;
        }
        json.begin_object(key);
        json.fields(columns, **run);
        json.end();
      }
      json.end();
    }
    json.end();
    json.end();
  }

  static void write_csv(Output& out, const std::vector<Change>& changes) {
    const Change* change = nullptr;
    const Columns<RunFigures> whose{{{"name"}, [&](const RunFigures&) { return change->name; }},
                                    {{"change"}, [&](const RunFigures&) { return Ratio{change->size}; }},
                                    {{"run"}, [&](const RunFigures& run) {
                                       return std::string(change->a && &run == &*change->a ? "a" : "b");
                                     }}};
    CsvTable csv(out);
    Table<RunFigures> table(whose + figure_columns(), csv);
    for (const Change& one : changes) {
      change = &one;
      if (one.a) table.add(*one.a);
      if (one.b) table.add(*one.b);
    }
  }

  ReadOptions read_;
  Argument second_;
  Argument top_;
};

}  // namespace

std::unique_ptr<Command> make_diff() { return std::make_unique<DiffCommand>(); }

}  // namespace schedwhy::cli
