#include "report/comparison.hpp"

#include <fmt/core.h>

#include <cmath>

#include "event/names.hpp"
#include "query/warnings.hpp"
#include "render/csv.hpp"
#include "render/figures.hpp"
#include "render/text_table.hpp"
#include "report/findings.hpp"
#include "report/slow_jobs.hpp"
#include "report/trace.hpp"

namespace schedwhy {
namespace {

std::string load_as_percent(double load) {
  return load == 0 ? "0" : load < 1 ? format_percent(load, 1) : fmt::format("{:.0f}%", 100 * load);
}

std::string rate_as_text(double rate) {
  return rate > 0 && rate < 10 ? fmt::format("{:.1f}", rate) : format_count(std::llround(rate));
}

template <class Figure, class ToText>
Column<ThreadChange> before_and_after(std::string_view heading, int spare, Figure RunFigures::* figure,
                                      ToText text_of) {
  return {{.heading = heading, .spare = spare}, [=](const ThreadChange& change) {
            const auto side = [&](const std::optional<RunFigures>& run) -> std::string {
              return !run ? "-" : *run.*figure ? text_of(*(*run.*figure)) : "?";
            };
            return side(change.a) + " → " + side(change.b);
          }};
}

std::string heading_of_change(const FindingChange& change) {
  const std::string what = change.severity() == Severity::problem ? "Problem" : "Note";
  if (!change.is_certain)
    return fmt::format("{} seen only in {}, but the other trace could hide it", what, change.a ? "A" : "B");
  std::string heading = fmt::format("{} {}", what, name_of(change.kind()));
  if (!change.a || !change.b) return heading;
  const std::optional<Nanos> before = change.a->length();
  const std::optional<Nanos> after = change.b->length();
  if (before && after) heading += fmt::format(", {} → {}", format_duration(*before), format_duration(*after));
  if (change.a->severity != change.b->severity)
    heading += change.a->severity == Severity::note ? ", and was a note in A" : ", but is a note in B";
  return heading;
}

Ink ink_of_change(const FindingChange& change) {
  if (change.severity() == Severity::note) return Ink::dim;
  if (!change.is_certain) return Ink::yellow;
  return std::array{Ink::red, Ink::green, Ink::yellow}[static_cast<std::size_t>(change.kind())];
}

void write_finding_changes(Output& out, const Terminal& terminal, const RunComparison& comparison) {
  constexpr std::size_t kIndent = 2;
  if (const std::string text = describe_no_problem(comparison); !text.empty()) {
    out.line();
    write_paragraph(out, terminal, text);
  }
  for (const FindingChange& change : comparison.findings) {
    out.line();
    write_paragraph(out, terminal, describe_change(comparison, change), ink_of_change(change), kIndent);
  }
}

void write_finding_changes(JsonWriter& json, const RunComparison& comparison) {
  json.begin_array("findings");
  for (const FindingChange& change : comparison.findings) {
    json.begin_object();
    json.field("change", std::string(name_of(change.kind())));
    json.field("severity", std::string(name_of(change.severity())));
    json.field("certain", Flag{change.is_certain});
    for (const auto& [key, trace, finding] :
         {std::tuple("a", comparison.a.trace, &change.a), {"b", comparison.b.trace, &change.b}}) {
      if (!*finding) {
        json.field(key, NotApplicable{});
        continue;
      }
      json.begin_object(key);
      write_finding_json(json, *trace, **finding);
      json.end();
    }
    json.end();
  }
  json.end();
}

void write_loop_changes(Output& out, const Terminal& terminal, std::span<const LoopChange> loops) {
  constexpr std::size_t kMostChangedLoops = 3;
  constexpr std::size_t kIndent = 2;
  for (const LoopChange& loop : loops.first(std::min(loops.size(), kMostChangedLoops))) {
    const std::string text = describe_loop_change(loop);
    if (text.empty()) return;
    out.line();
    write_paragraph(out, terminal, text, Ink::plain, kIndent);
  }
}

Columns<RunFigures> run_figure_columns() {
  const auto rate = [](std::string_view key, std::optional<double> RunFigures::* figure) {
    return Column<RunFigures>{{key},
                              [figure](const RunFigures& run) { return or_unseen<Ratio>(run.*figure); }};
  };
  return {
      {{"thread_count"}, [](const RunFigures& run) { return Count{run.threads}; }},
      rate("running", &RunFigures::running),
      rate("queued", &RunFigures::queued),
      rate("sleeping", &RunFigures::sleeping),
      rate("blocked", &RunFigures::blocked),
      rate("voluntary_per_second", &RunFigures::voluntary),
      rate("involuntary_per_second", &RunFigures::involuntary),
      rate("migrations_per_second", &RunFigures::migrations),
      {{"queued_p99_ns"}, [](const RunFigures& run) { return or_unseen<Duration>(run.queued_p99); }},
      {{"queued_max_ns"}, [](const RunFigures& run) { return or_unseen<Duration>(run.queued_max); }},
  };
}

}  // namespace

std::string describe_different_waits(const RunComparison& comparison) {
  return fmt::format(
      "the {} and {} sources see different waits, so those are not compared. Record both the same way.",
      comparison.a.trace->info.source, comparison.b.trace->info.source);
}

std::string_view name_of(FindingChange::Kind kind) {
  return std::array{"came", "went", "stayed"}[static_cast<std::size_t>(kind)];
}

std::string describe_runs(const RunComparison& comparison, const ComparisonLayout& layout) {
  return fmt::format("From A ({}, {}) to B ({}, {}).", layout.path_a,
                     format_duration(comparison.a.window.length()), layout.path_b,
                     format_duration(comparison.b.window.length()));
}

std::string describe_no_problem(const RunComparison& comparison) {
  if (!comparison.findings.empty() && comparison.findings.front().severity() == Severity::problem) return {};
  const bool is_doubtful = could_hide_stall(*comparison.a.trace) || could_hide_stall(*comparison.b.trace);
  return is_doubtful ? "No problem was found in either run, but what the traces lack could hide one."
                     : "No problem was found in either run.";
}

std::string describe_change(const RunComparison& comparison, const FindingChange& change) {
  return heading_of_change(change) + ": " +
         (change.b ? finding_text(*comparison.b.trace, *change.b)
                   : finding_text(*comparison.a.trace, *change.a));
}

std::string describe_largest_change(const ThreadChange& change) {
  if (!change.is_notable()) return "No time that could be compared changed by much.";
  if (!change.largest)
    return fmt::format("The largest change: {} is only in {}.", change.name, change.a ? "A" : "B");
  return fmt::format("The largest change: {} was {} for {} of the time in A, and {} in B.", change.name,
                     name_of(change.largest->state), load_as_percent(change.largest->a),
                     load_as_percent(change.largest->b));
}

Columns<ThreadChange> thread_change_columns() {
  return {{{.heading = "THREAD", .left = true}, [](const ThreadChange& change) { return change.name; }},
          before_and_after("RUNNING", 0, &RunFigures::running, load_as_percent),
          before_and_after("QUEUED", 0, &RunFigures::queued, load_as_percent),
          before_and_after("BLOCKED", 2, &RunFigures::blocked, load_as_percent),
          before_and_after("WORST QUEUE", 1, &RunFigures::queued_max, format_duration),
          before_and_after("PREEMPTED/S", 3, &RunFigures::involuntary, rate_as_text),
          before_and_after("MIGRATIONS/S", 4, &RunFigures::migrations, rate_as_text)};
}

void write_comparison_text(Output& out, const RunComparison& comparison, const ComparisonLayout& layout) {
  const std::vector<ThreadChange>& changes = comparison.changes;
  const std::size_t rows = layout.rows == 0 ? changes.size() : std::min(layout.rows, changes.size());
  const Terminal terminal = Terminal::of(out.fd());
  write_paragraph(out, terminal, describe_runs(comparison, layout));
  if (changes.empty()) return;
  write_finding_changes(out, terminal, comparison);
  write_loop_changes(out, terminal, comparison.loops);
  out.line();
  write_table(thread_change_columns(), std::span(changes).first(rows), TextTable(out, terminal, 0));
  if (rows < changes.size()) {
    write_paragraph(out, terminal, fmt::format("... and {} more. --top 0 shows all.", changes.size() - rows),
                    Ink::dim);
  }
  out.line();
  write_paragraph(out, terminal, describe_largest_change(changes.front()));
}

void write_comparison_json(Output& out, const RunComparison& comparison) {
  const Columns<RunFigures> columns = run_figure_columns();
  JsonWriter json(out);
  json.begin_object();
  for (const auto& [key, run] : {std::pair("a", comparison.a), {"b", comparison.b}}) {
    json.begin_object(key);
    write_trace_json(json, *run.trace, run.window);
    json.end();
  }
  write_finding_changes(json, comparison);
  write_loop_changes_json(json, comparison.loops);
  json.begin_array("threads");
  for (const ThreadChange& change : comparison.changes) {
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

void write_comparison_csv(Output& out, const RunComparison& comparison) {
  const ThreadChange* change = nullptr;
  const Columns<RunFigures> whose{{{"name"}, [&](const RunFigures&) { return change->name; }},
                                  {{"change"}, [&](const RunFigures&) { return Ratio{change->size}; }},
                                  {{"run"}, [&](const RunFigures& run) {
                                     return std::string(change->a && &run == &*change->a ? "a" : "b");
                                   }}};
  CsvTable csv(out);
  Table<RunFigures> table(whose + run_figure_columns(), csv);
  for (const ThreadChange& one : comparison.changes) {
    change = &one;
    if (one.a) table.add(*one.a);
    if (one.b) table.add(*one.b);
  }
}

}  // namespace schedwhy
