#include "report/cores.hpp"

#include <fmt/format.h>

#include "render/csv.hpp"
#include "render/figures.hpp"
#include "render/text_table.hpp"
#include "report/mention.hpp"
#include "report/summary_columns.hpp"
#include "report/thread_fields.hpp"
#include "report/trace.hpp"
#include "report/warnings.hpp"

namespace schedwhy {
namespace {

// A thread or a process, with its use of the cores.
struct CoreUsageRow : CoreUsage {
  CoreUsageRow(const Summary& summary, const SummaryRow& row)
      : CoreUsage(core_usage_of(summary, row)), info(*row.info), unknown(unknown_time(summary, row)) {}

  const ThreadInfo& info;
  Nanos unknown;
};

Value load_or_unseen(const Summary& summary, std::optional<Nanos> running) {
  return running ? load_of(summary, *running) : Unseen{};
}

Columns<CoreUsageRow> core_usage_columns(const Summary& summary) {
  using Row = CoreUsageRow;
  return {
      {{"name"}, [](const Row& row) { return text_or_unseen(row.info.name); }},
      {{"load", "LOAD"}, [&summary](const Row& row) { return load_or_unseen(summary, row.running); }},
      {{.key = "running_ns", .heading = "RUNNING", .spare = 2},
       [](const Row& row) { return or_unseen<Duration>(row.running); }},
      {{.key = "unknown_ns",
        .heading = summary.trace->info.sees.wakeups ? "UNKNOWN" : "",
        .spare = 1,
        .only_if_used = true},
       [](const Row& row) { return Duration{row.unknown}; }},
      {{"migrations", "MIGRATIONS"}, [](const Row& row) { return or_unseen<Count>(row.migrations); }},
  };
}

// The few items with the largest `size`, as "a, b and 3 more".
template <class Item, class Describe>
std::string list_largest(std::vector<Item> items, std::int64_t Item::* size, Describe describe_item) {
  constexpr std::size_t kMostListed = 6;  // about what fits on a line
  std::ranges::stable_sort(items, std::greater(), size);
  std::vector<std::string> words;
  for (const Item& item : std::span(items).first(std::min(items.size(), kMostListed)))
    words.push_back(describe_item(item));
  return fmt::format(
      "{}{}", fmt::join(words, ", "),
      items.size() > kMostListed ? fmt::format(" and {} more", items.size() - kMostListed) : "");
}

std::string list_cores_used(const CoreUsage& usage) {
  return list_largest(usage.cores, &TimeOnCore::running, [](const TimeOnCore& core) {
    return fmt::format("{} ({})", core.cpu, format_duration(core.running));
  });
}

std::string list_core_moves(const CoreUsage& usage) {
  return list_largest(usage.moves, &CoreMoves::count, [](const CoreMoves& moves) {
    return fmt::format("{}→{} ({})", moves.from, moves.to, format_count(moves.count));
  });
}

void write_process_cores(Output& out, const Terminal& terminal, const Summary& summary,
                         const SummaryRow& process, std::size_t rows) {
  using Row = CoreUsageRow;
  const bool sampled = !summary.trace->info.sees.switches;
  const CoreUsage usage = core_usage_of(summary, process);
  // If the main thread has exited, `info` is another thread's, but the line should still give the pid.
  ThreadInfo as_process = *process.info;
  if (as_process.pid != 0) as_process.tid = as_process.pid;
  if (!as_process.title.empty()) as_process.name = as_process.title;
  out.line();
  write_paragraph(out, terminal,
                  fmt::format("{}: load {}, migrations {}", mention(as_process),
                              to_text(load_or_unseen(summary, usage.running), 0),
                              to_text(or_unseen<Count>(usage.migrations), 0)),
                  Ink::bold);
  std::string used = list_cores_used(usage);
  if (usage.unsampled > 0)
    used += fmt::format("{}unknown ({})", used.empty() ? "" : ", ", format_duration(usage.unsampled));
  write_paragraph(out, terminal,
                  fmt::format("{}: {}", sampled ? "Cores (sampled)" : "Cores", used.empty() ? "none" : used),
                  Ink::plain, 2);
  if (!usage.moves.empty()) write_paragraph(out, terminal, "Moves: " + list_core_moves(usage), Ink::plain, 2);

  const Columns<Row> who{
      {{.heading = "THREAD", .left = true}, [](const Row& row) { return display_name(row.info); }},
      {{.heading = "TID"}, [](const Row& row) { return id_or_unseen(row.info.tid); }}};
  const Columns<Row> where{{{.heading = sampled ? "CORES (SAMPLED)" : "CORES", .left = true},
                            [](const Row& row) { return text_or_none(list_cores_used(row)); }},
                           {{.heading = "MOVES", .left = true, .spare = 3, .only_if_used = true},
                            [](const Row& row) { return text_or_none(list_core_moves(row)); }}};
  TextTable text(out, terminal, 0);
  Table<Row> table(who + core_usage_columns(summary) + where, text);
  const std::size_t count = std::min(rows, process.threads.size());
  for (const std::size_t place : std::span(process.threads).first(count))
    table.add({summary, summary.threads[place]});
  table.end();
  if (count < process.threads.size()) {
    write_paragraph(out, terminal,
                    fmt::format("... and {} more. --top 0 shows all.", process.threads.size() - count),
                    Ink::dim);
  }
}

void write_core_usage_json(JsonWriter& json, const Sight& sees, const Columns<CoreUsageRow>& columns,
                           const CoreUsageRow& row) {
  json.fields(columns, row);
  write_table(
      Columns<TimeOnCore>{{{"cpu"}, [](const TimeOnCore& core) { return Id{core.cpu}; }},
                          {{"running_ns"}, [](const TimeOnCore& core) { return Duration{core.running}; }}},
      row.cores, JsonArray(json, "cores"));
  if (!sees.switches) return json.field("moves", Unseen{});
  write_table(Columns<CoreMoves>{{{"from"}, [](const CoreMoves& moves) { return Id{moves.from}; }},
                                 {{"to"}, [](const CoreMoves& moves) { return Id{moves.to}; }},
                                 {{"count"}, [](const CoreMoves& moves) { return Count{moves.count}; }}},
              row.moves, JsonArray(json, "moves"));
}

}  // namespace

void write_cores_text(Output& out, const Summary& summary, std::size_t rows) {
  if (rows == 0) rows = summary.threads.size();
  const Terminal terminal = Terminal::of(out.fd());
  const TraceInfo& info = summary.trace->info;
  write_paragraph(out, terminal,
                  fmt::format("Over {} on {}. A load of 1 is one core busy throughout.",
                              format_duration(summary.selection.window.length()),
                              format_quantity(static_cast<std::int64_t>(info.online.size()), "core")));
  if (!info.sees.switches) write_paragraph(out, terminal, describe_blind_spots(info), Ink::dim);
  if (info.sees.switches && !info.sees.migrations) {
    write_paragraph(out, terminal,
                    "Migrations are changes of core between two runs. The kernel may have counted more.",
                    Ink::dim);
  }
  const std::size_t count = std::min(rows, summary.processes.size());
  for (const SummaryRow& process : std::span(summary.processes).first(count))
    write_process_cores(out, terminal, summary, process, rows);
  if (count == summary.processes.size()) return;
  out.line();
  write_paragraph(
      out, terminal,
      fmt::format("... and {} more processes. --top 0 shows all.", summary.processes.size() - count),
      Ink::dim);
}

void write_cores_json(Output& out, const Summary& summary) {
  const Sight& sees = summary.trace->info.sees;
  const Columns<CoreUsageRow> columns = core_usage_columns(summary);
  JsonWriter json(out);
  json.begin_object();
  write_trace_json(json, *summary.trace, summary.selection.window);
  json.begin_array("processes");
  for (const SummaryRow& process : summary.processes) {
    const CoreUsageRow row(summary, process);
    json.begin_object();
    json.field("pid", id_or_unseen(process.info->pid));
    write_core_usage_json(json, sees, columns, row);
    json.field("unsampled_ns", Duration{row.unsampled});
    json.begin_array("threads");
    for (const std::size_t place : process.threads) {
      json.begin_object();
      json.field("tid", id_or_unseen(summary.threads[place].info->tid));
      write_core_usage_json(json, sees, columns, {summary, summary.threads[place]});
      json.end();
    }
    json.end();
    json.end();
  }
  json.end();
  json.end();
}

void write_cores_csv(Output& out, const Summary& summary) {
  struct Line {
    const CoreUsageRow* thread;
    std::optional<CpuId> cpu;
    std::optional<Nanos> running;
    std::int64_t arrivals;
  };
  const bool sees_moves = summary.trace->info.sees.switches;
  const Columns<Line> columns{
      {{"cpu"}, [](const Line& line) { return line.cpu ? Value(Id{*line.cpu}) : NotApplicable{}; }},
      {{"running_ns"}, [](const Line& line) { return or_unseen<Duration>(line.running); }},
      {{"load"}, [&](const Line& line) { return load_or_unseen(summary, line.running); }},
      {{"migrations_in"},
       [&](const Line& line) { return sees_moves ? Value(Count{line.arrivals}) : Unseen{}; }},
      {{"thread_migrations"}, [](const Line& line) { return or_unseen<Count>(line.thread->migrations); }},
  };
  CsvTable csv(out);
  Table<Line> table(
      identity_columns<Line>("pid", "tid", "name", [](const Line& line) { return &line.thread->info; }) +
          columns,
      csv);
  for (const SummaryRow& thread : summary.threads) {
    const CoreUsageRow row(summary, thread);
    const std::map<CpuId, UsageOfCore> by_core = usage_by_core(row, summary.selection);
    if (by_core.empty()) table.add({&row, std::nullopt, row.running, 0});
    for (const auto& [cpu, core] : by_core)
      table.add({&row, cpu, row.running ? std::optional(core.running) : std::nullopt, core.arrivals});
  }
}

}  // namespace schedwhy
