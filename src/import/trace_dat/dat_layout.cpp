#include "import/trace_dat/dat_layout.hpp"

#include <algorithm>

#include "import/trace_dat/dat_versions.hpp"

namespace schedwhy::imports {

Result<DatLayout> DatLayout::read(FileWindow& file) {
  DatLayout layout;
  ByteReader bytes(file, 0, {});
  layout.header.read_start(bytes);
  if (layout.header.version == "6") {
    read_dat_version_6(file, bytes, layout);
  } else if (layout.header.version == "7") {
    TRY(read_dat_version_7(file, bytes, layout));
  } else if (bytes.ok()) {
    return Error{file.name() +
                 " is a trace.dat of another version than 6 or 7. "
                 "Try: trace-cmd convert --file-version 7"};
  }
  TRY(file.status());
  TRY(layout.unpacker.check_limit(file.name()));

  for (DatBuffer& buffer : layout.buffers) {
    if (buffer.clock.empty()) buffer.clock = layout.clock.empty() ? "local" : layout.clock;
    const auto is_wrong = [](const DatCoreData& core) { return core.cpu >= kMostCores; };
    layout.damaged |= std::erase_if(buffer.cores, is_wrong) > 0;
  }
  const auto is_wrong = [](const DatBuffer& buffer) { return !is_page_size(buffer.page_size); };
  layout.damaged |= std::erase_if(layout.buffers, is_wrong) > 0;

  if (layout.buffers.empty() && layout.has_latency_text) {
    return Error{file.name() +
                 " holds a latency tracer's report, not events. "
                 "Record them with: trace-cmd record -e sched"};
  }
  if (layout.buffers.empty() || (layout.header.kernel_word != 4 && layout.header.kernel_word != 8))
    return Error{file.name() +
                 " is a trace.dat that is cut or damaged before its first event. Copy it again."};
  return layout;
}

const DatStats* DatLayout::stats_of(const std::string& buffer) const {
  const auto found = std::ranges::find(stats, buffer, &std::pair<std::string, DatStats>::first);
  return found == stats.end() ? nullptr : &found->second;
}

}  // namespace schedwhy::imports
