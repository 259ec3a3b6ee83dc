#include "export/slice.hpp"
#include "store/trace_writer.hpp"

namespace schedwhy::exports {

Result<> write_schedwhy(const Request& request, Output& out) {
  const store::BlockSink sink = [&out](std::string_view block, const store::Chunk* /*chunk*/) -> Result<> {
    out.write(block);
    return Ok{};
  };
  TraceWriter writer(sink, info_of_slice(request), {.span = kEndOfTime});
  writer.set_end(request.selection.window.end);
  TRY(writer.open());
  TRY(read_slice(request, [&](const Batch& batch) { return writer.add(batch) && !out.failed(); }));
  return writer.close(request.trace().complete || request.selection.window.end < request.trace().range.end);
}

}  // namespace schedwhy::exports
