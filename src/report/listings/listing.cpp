#include "report/listings/listing.hpp"

#include <memory>

#include "render/csv.hpp"
#include "render/text_table.hpp"
#include "report/trace.hpp"

namespace schedwhy {

Result<> write_listing(Output& out, OutputFormat format, const TraceOutline& trace, TimeRange window,
                       std::string_view key, const std::function<Result<>(TableSink&)>& list,
                       const std::function<Result<>(JsonWriter&)>& more) {
  JsonWriter json(out);
  const bool is_document = format == OutputFormat::json && !key.empty();
  std::unique_ptr<TableSink> sink;
  if (is_document) {
    json.begin_object();
    write_trace_json(json, trace, window);
    sink = std::make_unique<JsonArray>(json, key);
  } else if (format == OutputFormat::json) {
    sink = std::make_unique<JsonLines>(out);
  } else if (format == OutputFormat::csv) {
    sink = std::make_unique<CsvTable>(out);
  } else {
    sink = std::make_unique<TextTable>(out, Terminal::of(out.fd()), trace.range.start,
                                       TextTable::Mode::streamed);
  }
  TRY(list(*sink));
  sink->end();
  if (is_document && more) TRY(more(json));
  if (is_document) json.end();
  return Ok{};
}

}  // namespace schedwhy
