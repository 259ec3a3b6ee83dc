#include "report/sql.hpp"

#include "render/csv.hpp"
#include "render/escape.hpp"
#include "render/text_table.hpp"
#include "report/trace.hpp"

namespace schedwhy {

Result<> write_sql_result(Output& out, OutputFormat format, const TraceOutline& trace, TimeRange window,
                          const std::function<Result<>(TableSink&, const EscapeColumnName&)>& run) {
  const auto run_into = [&run](TableSink&& sink, std::string (*escape)(std::string_view)) {
    return run(sink, [escape](std::string_view name) { return escape(name.empty() ? "?" : name); });
  };
  if (format == OutputFormat::csv) return run_into(CsvTable(out), csv_field);
  if (format == OutputFormat::text) return run_into(TextTable(out, Terminal::of(out.fd()), 0), printable);
  JsonWriter json(out);
  json.begin_object();
  write_trace_json(json, trace, window);
  TRY(run_into(JsonArray(json, "rows"), [](std::string_view name) {
    const std::string quoted = json_string(name);
    return quoted.substr(1, quoted.size() - 2);
  }));
  json.end();
  return Ok{};
}

}  // namespace schedwhy
