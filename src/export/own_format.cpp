#include "export/slice.hpp"
#include "query/index.hpp"
#include "store/trace_writer.hpp"

namespace schedwhy::exports {

Result<> write_schedwhy(const Request& request, Output& out) {
  const store::BlockSink sink = [&out](std::string_view block, const store::Chunk* /*chunk*/) -> Result<> {
    out.write(block);
    return Ok{};
  };
  const TraceInfo info = info_of_slice(request);
  TraceWriter writer(sink, info, {.span = kEndOfTime});
  writer.set_indexer(make_indexer(info));
  writer.set_end(request.selection.window.end);
  TRY(writer.open());
  TRY(read_slice(request, [&](const Batch& batch) { return writer.add(batch) && !out.failed(); }));
  return writer.close(request.trace().complete || request.selection.window.end < request.trace().range.end);
}

}  // namespace schedwhy::exports
