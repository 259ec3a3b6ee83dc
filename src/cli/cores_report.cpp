#include "cli/cores_report.hpp"

#include <fmt/format.h>

#include <map>

#include "base/unseen_share.hpp"
#include "render/csv.hpp"
#include "render/figures.hpp"
#include "render/text_table.hpp"
#include "report/mention.hpp"
#include "report/summary.hpp"
#include "report/summary_columns.hpp"
#include "report/thread_fields.hpp"
#include "report/warnings.hpp"

namespace schedwhy::cli {
namespace {

using Item = SmallSums::Item;
using Row = SummaryRow;

// With --cpu, only the time on those cores counts, and the moves to or from them.
class Usage {
 public:
  explicit Usage(const Summary& summary) : summary_(summary) {}

  std::vector<Item> cores(const Row& row) const {
    std::vector<Item> cores = row.totals->running_by_core.items();
    std::erase_if(cores, [this](const Item& core) {
      return !summary_.selection.has_cpu(static_cast<CpuId>(core.key));
    });
    return cores;
  }

  std::vector<Item> moves(const Row& row) const {
    std::vector<Item> moves = row.totals->moves.items();
    std::erase_if(moves, [this](const Item& move) {
      const auto [from, to] = Totals::cores_of_move(move.key);
      return !summary_.selection.has_cpu(from) && !summary_.selection.has_cpu(to);
    });
    return moves;
  }

  std::optional<Nanos> running_time(const Row& row) const {
    if (!has_running_time(summary_, row)) return std::nullopt;
    const Nanos unsampled = unsampled_time(summary_, row);
    if (summary_.selection.cpus.empty()) return sum(cores(row)) + unsampled;
    if (too_much_unseen(unsampled, row.totals->in(State::running))) return std::nullopt;
    return sum(cores(row));
  }
  Value running(const Row& row) const { return or_unseen<Duration>(running_time(row)); }
  Value load(const Row& row) const {
    const std::optional<Nanos> time = running_time(row);
    return time ? load_of(summary_, *time) : Unseen{};
  }
  Value migrations(const Row& row) const {
    return sees_moves() && has_running_time(summary_, row) ? Count{sum(moves(row))}
                                                           : migrations_of(summary_, row);
  }
  bool sees_moves() const { return summary_.trace->info.sees.switches; }

  Columns<Row> columns() const {
    return {
        {{"name"}, [](const Row& row) { return text_or_unseen(row.info->name); }},
        {{"load", "LOAD"}, [this](const Row& row) { return load(row); }},
        {{.key = "running_ns", .heading = "RUNNING", .spare = 2},
         [this](const Row& row) { return running(row); }},
        {{.key = "unknown_ns",
          .heading = summary_.trace->info.sees.wakeups ? "UNKNOWN" : "",
          .spare = 1,
          .only_if_used = true},
         [](const Row& row) { return Duration{row.totals->in(State::unknown)}; }},
        {{"migrations", "MIGRATIONS"}, [this](const Row& row) { return migrations(row); }},
    };
  }

 private:
  static std::int64_t sum(const std::vector<Item>& items) {
    std::int64_t total = 0;
    for (const Item& item : items) total += item.sum;
    return total;
  }

  const Summary& summary_;
};

// The largest few, as "a, b and 3 more".
std::string list_largest(std::vector<Item> items, const std::function<std::string(const Item&)>& describe) {
  constexpr std::size_t kMost = 6;
  std::ranges::stable_sort(items, std::greater(), &Item::sum);
  std::vector<std::string> words;
  for (const Item& item : std::span(items).first(std::min(items.size(), kMost)))
    words.push_back(describe(item));
  return fmt::format("{}{}", fmt::join(words, ", "),
                     items.size() > kMost ? fmt::format(" and {} more", items.size() - kMost) : "");
}

std::string describe_cores(const std::vector<Item>& cores) {
  return list_largest(
      cores, [](const Item& core) { return fmt::format("{} ({})", core.key, format_duration(core.sum)); });
}

std::string describe_moves(const std::vector<Item>& moves) {
  return list_largest(moves, [](const Item& move) {
    const auto [from, to] = Totals::cores_of_move(move.key);
    return fmt::format("{}→{} ({})", from, to, format_count(move.sum));
  });
}

void write_process_text(Output& out, const Terminal& terminal, const Summary& summary, const Row& process,
                        std::size_t rows) {
  const Usage usage(summary);
  ThreadInfo as_process = *process.info;  // which is another thread's, if the main one has exited
  if (as_process.pid != 0) as_process.tid = as_process.pid;
  out.line();
  write_paragraph(out, terminal,
                  fmt::format("{}: load {}, migrations {}", mention(as_process),
                              to_text(usage.load(process), 0), to_text(usage.migrations(process), 0)),
                  Ink::bold);
  const char* cores = usage.sees_moves() ? "Cores" : "Cores (sampled)";
  std::string used = describe_cores(usage.cores(process));
  if (const Nanos unsampled = unsampled_time(summary, process); unsampled > 0)
    used += fmt::format("{}unknown ({})", used.empty() ? "" : ", ", format_duration(unsampled));
  write_paragraph(out, terminal, fmt::format("{}: {}", cores, used.empty() ? "none" : used), Ink::plain, 2);
  if (const auto moves = usage.moves(process); !moves.empty()) {
    write_paragraph(out, terminal, "Moves: " + describe_moves(moves), Ink::plain, 2);
  }

  const Columns<Row> who{
      {{.heading = "THREAD", .left = true}, [](const Row& row) { return display_name(*row.info); }},
      {{.heading = "TID"}, [](const Row& row) { return id_or_unseen(row.info->tid); }}};
  const Columns<Row> where{{{.heading = usage.sees_moves() ? "CORES" : "CORES (SAMPLED)", .left = true},
                            [&](const Row& row) { return text_or_none(describe_cores(usage.cores(row))); }},
                           {{.heading = "MOVES", .left = true, .spare = 3, .only_if_used = true},
                            [&](const Row& row) { return text_or_none(describe_moves(usage.moves(row))); }}};
  TextTable text(out, terminal, 0);
  Table<Row> table(who + usage.columns() + where, text);
  const std::size_t count = std::min(rows, process.threads.size());
  for (const std::size_t place : std::span(process.threads).first(count)) table.add(summary.threads[place]);
  table.end();
  if (count < process.threads.size()) {
    write_paragraph(out, terminal,
                    fmt::format("... and {} more. --top 0 shows all.", process.threads.size() - count),
                    Ink::dim);
  }
}

void write_text(Output& out, const Summary& summary, std::size_t rows) {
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
  for (const Row& process : std::span(summary.processes).first(count))
    write_process_text(out, terminal, summary, process, rows);
  if (count == summary.processes.size()) return;
  out.line();
  write_paragraph(
      out, terminal,
      fmt::format("... and {} more processes. --top 0 shows all.", summary.processes.size() - count),
      Ink::dim);
}

void write_usage_json(JsonWriter& json, const Usage& usage, const Columns<Row>& columns, const Row& row) {
  json.fields(columns, row);
  write_table(Columns<Item>{{{"cpu"}, [](const Item& core) { return Id{core.key}; }},
                            {{"running_ns"}, [](const Item& core) { return Duration{core.sum}; }}},
              usage.cores(row), JsonArray(json, "cores"));
  if (!usage.sees_moves()) return json.field("moves", Unseen{});
  write_table(
      Columns<Item>{{{"from"}, [](const Item& move) { return Id{Totals::cores_of_move(move.key).first}; }},
                    {{"to"}, [](const Item& move) { return Id{Totals::cores_of_move(move.key).second}; }},
                    {{"count"}, [](const Item& move) { return Count{move.sum}; }}},
      usage.moves(row), JsonArray(json, "moves"));
}

void write_json(Output& out, const Reading& reading, const Summary& summary) {
  const Usage usage(summary);
  const Columns<Row> columns = usage.columns();
  JsonWriter json(out);
  json.begin_object();
  write_trace_json(json, reading.trace(), reading.selection.window);
  json.begin_array("processes");
  for (const Row& process : summary.processes) {
    json.begin_object();
    json.field("pid", id_or_unseen(process.info->pid));
    write_usage_json(json, usage, columns, process);
    json.field("unsampled_ns", Duration{unsampled_time(summary, process)});
    json.begin_array("threads");
    for (const std::size_t place : process.threads) {
      json.begin_object();
      json.field("tid", id_or_unseen(summary.threads[place].info->tid));
      write_usage_json(json, usage, columns, summary.threads[place]);
      json.end();
    }
    json.end();
    json.end();
  }
  json.end();
  json.end();
}

// A row for each thread and core, so that the columns can be summed. A thread that never ran has no core, and
// nor has unsampled time.
void write_csv(Output& out, const Summary& summary) {
  struct Line {
    const Row* thread;
    std::optional<Item> core;
    std::int64_t arrivals;
  };
  const Usage usage(summary);
  const auto running = [&](const Line& line, auto figure) {
    const std::optional<Nanos> whole = usage.running_time(*line.thread);
    return whole ? Value(figure(line.core ? line.core->sum : *whole)) : Unseen{};
  };
  const Columns<Line> columns{
      {{"cpu"}, [](const Line& line) { return line.core ? Value(Id{line.core->key}) : NotApplicable{}; }},
      {{"running_ns"},
       [&](const Line& line) { return running(line, [](Nanos time) { return Duration{time}; }); }},
      {{"load"},
       [&](const Line& line) { return running(line, [&](Nanos time) { return load_of(summary, time); }); }},
      {{"migrations_in"},
       [&](const Line& line) { return usage.sees_moves() ? Value(Count{line.arrivals}) : Unseen{}; }},
      {{"thread_migrations"}, [&](const Line& line) { return usage.migrations(*line.thread); }},
  };
  CsvTable csv(out);
  Table<Line> table(
      identity_columns<Line>("pid", "tid", "name", [](const Line& line) { return line.thread->info; }) +
          columns,
      csv);
  for (const Row& thread : summary.threads) {
    std::map<std::uint32_t, Line> lines;
    for (const Item& core : usage.cores(thread)) lines[core.key] = {&thread, core, 0};
    for (const Item& move : usage.moves(thread)) {
      const CpuId to = Totals::cores_of_move(move.key).second;
      if (summary.selection.has_cpu(to))
        lines.try_emplace(to, Line{&thread, Item{to, 0}, 0}).first->second.arrivals += move.sum;
    }
    if (lines.empty()) table.add({&thread, std::nullopt, 0});
    for (const auto& [cpu, line] : lines) table.add(line);
  }
}

}  // namespace

void write_cores_report(Output& out, Format format, const Reading& reading, const Summary& summary,
                        std::size_t rows) {
  if (format == Format::json) return write_json(out, reading, summary);
  if (format == Format::csv) return write_csv(out, summary);
  write_text(out, summary, rows == 0 ? summary.threads.size() : rows);
}

}  // namespace schedwhy::cli
