#include "event/names.hpp"
#include "render/csv.hpp"
#include "report/findings.hpp"
#include "report/summary.hpp"
#include "report/summary_columns.hpp"
#include "report/trace.hpp"

namespace schedwhy {
namespace {

void write_histogram_json(JsonWriter& json, const Histogram& waits) {
  write_table(histogram_columns(waits), waits.bars(), JsonArray(json, "histogram"));
}

void write_rows_json(JsonWriter& json, std::string_view key, const Columns<SummaryRow>& columns,
                     const std::vector<SummaryRow>& rows, bool histogram) {
  json.begin_array(key);
  for (const SummaryRow& row : rows) {
    json.begin_object();
    json.fields(columns, row);
    json.begin_object("unknown_reasons");
    for (int why = static_cast<int>(Detail::no_evidence); why < kDetails; ++why) {
      const Nanos time = row.totals->in(static_cast<Detail>(why));
      if (time > 0) json.field(std::string(name_of(static_cast<Detail>(why))) + "_ns", Duration{time});
    }
    json.end();
    if (histogram) write_histogram_json(json, row.totals->waits);
    json.end();
  }
  json.end();
}

}  // namespace

void write_summary_json(Output& out, const Summary& summary, std::span<const Finding> findings,
                        const SummaryLayout& layout) {
  JsonWriter json(out);
  json.begin_object();
  write_trace_json(json, *summary.trace, summary.selection.window, [&] {
    json.field("recorder_running_ns", or_unseen<Duration>(summary.recorder_running()));
  });
  write_rows_json(json, "threads", thread_columns(summary), summary.threads, layout.histogram);
  write_rows_json(json, "processes", process_columns(summary), summary.processes, layout.histogram);
  write_table(core_columns(summary), summary.cores, JsonArray(json, "cores"));
  if (layout.histogram) write_histogram_json(json, summary.overall.waits);
  write_findings_json(json, *summary.trace, findings);
  json.end();
}

void write_summary_csv(Output& out, const Summary& summary, const SummaryLayout& layout) {
  if (layout.histogram) {
    write_table(histogram_columns(summary.overall.waits), summary.overall.waits.bars(), CsvTable(out));
  } else if (layout.only_table == "core") {
    write_table(core_columns(summary), summary.cores, CsvTable(out));
  } else if (layout.only_table == "process") {
    write_table(process_columns(summary), summary.processes, CsvTable(out));
  } else {
    write_table(thread_columns(summary), summary.threads, CsvTable(out));
  }
}

}  // namespace schedwhy
