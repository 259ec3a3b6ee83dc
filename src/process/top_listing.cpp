#include "process/top_listing.hpp"

#include <fmt/format.h>

#include "process/line_layout.hpp"
#include "process/summary_lines.hpp"
#include "render/csv.hpp"
#include "render/json.hpp"

namespace schedwhy::process {
namespace {

class CsvRows final : public CsvTable {
 public:
  CsvRows(Output& out, bool with_headings) : CsvTable(out), with_headings_(with_headings) {}
  void begin(std::vector<ColumnSpec> specs) override {
    if (with_headings_) CsvTable::begin(std::move(specs));
  }

 private:
  bool with_headings_;
};

void write_machine_json(JsonWriter& json, const Monitor& monitor) {
  const SystemLoad& load = monitor.load();
  json.field("time_unix_ns", Count{load.unix_time});
  json.field("interval_ns", Duration{load.interval});
  json.field("uptime_ns", Duration{load.uptime});
  json.field("users", Count{load.users});
  json.begin_object("load_average");
  constexpr std::array kSpans{"1m", "5m", "15m"};
  for (std::size_t i = 0; i < kSpans.size(); ++i)
    json.field(kSpans[i], load.averages ? Value(Number{(*load.averages)[i]}) : Value(Unseen{}));
  json.end();

  const TaskCounts& counts = monitor.counts();
  json.begin_object("tasks");
  for (const auto& [key, count] : {std::pair{"total", counts.total},
                                   {"running", counts.running},
                                   {"sleeping", counts.sleeping},
                                   {"stopped", counts.stopped},
                                   {"zombie", counts.zombie}})
    json.field(key, Count{count});
  json.end();

  json.begin_array("cpus");
  for (const CpuLoad& cpu : load.cpus) {
    json.begin_object();
    json.field("cpu", or_unseen<Id>(cpu.cpu));
    for (std::size_t i = 0; i < kCpuStates.size(); ++i)
      json.field(fmt::format("{}_percent", kCpuStates[i]),
                 cpu.percent ? Value(Ratio{(*cpu.percent)[i]}) : Value(Unseen{}));
    json.end();
  }
  json.end();

  const MemoryUse memory = load.memory.value_or(MemoryUse{});
  json.begin_object("memory");
  for (const auto& [key, bytes] : {std::pair{"total_bytes", memory.total},
                                   {"free_bytes", memory.free},
                                   {"used_bytes", memory.used()},
                                   {"cache_bytes", memory.cache},
                                   {"available_bytes", memory.available},
                                   {"swap_total_bytes", memory.swap_total},
                                   {"swap_free_bytes", memory.swap_free}})
    json.field(key, load.memory ? Value(Count{bytes}) : Value(Unseen{}));
  json.end();
}

void write_refresh_text(Output& out, Monitor& monitor, std::size_t width) {
  constexpr int kShortestCommand = 7;
  const SummaryLines summary = SummaryLines::of(monitor);
  for (const auto* lines : {&summary.above, &summary.cpus, &summary.below}) {
    for (const std::string& line : *lines) out.line(std::string_view(line).substr(0, width));
  }
  out.line();
  TaskColumns columns = monitor.columns();
  while (columns.size() > 1 && least_width(columns, monitor.host, kShortestCommand) > width)
    columns.pop_back();
  const LineLayout layout(std::move(columns), monitor.host, width - 1, LineLayout::Cut::with_plus);
  out.line(layout.headings());
  for (const Task* task : monitor.rows()) out.line(layout.line(*task));
}

}  // namespace

void write_refresh(Output& out, Monitor& monitor, OutputFormat format, std::size_t width, bool is_first) {
  if (format == OutputFormat::text) {
    if (!is_first) out.line();
    return write_refresh_text(out, monitor, width);
  }
  TaskColumns chosen = monitor.columns();
  chosen.insert(chosen.begin(), columns_named("pid").front());
  const Columns<const Task*> columns = data_columns(chosen, monitor.host);
  if (format == OutputFormat::csv) {
    const Columns<const Task*> time{
        {{.key = "time_unix_ns"}, [&](const Task*) -> Value { return Count{monitor.load().unix_time}; }}};
    return write_table(time + columns, monitor.rows(), CsvRows(out, is_first));
  }
  JsonWriter json(out, true);
  json.begin_object();
  write_machine_json(json, monitor);
  write_table(columns, monitor.rows(), JsonArray(json, monitor.settings.threads ? "threads" : "processes"));
  json.end();
}

}  // namespace schedwhy::process
