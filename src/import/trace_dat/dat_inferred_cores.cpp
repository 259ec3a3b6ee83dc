#include "import/trace_dat/dat_versions.hpp"

namespace schedwhy::imports {
namespace {

// Returns the end of a core's compressed chunks, which follow their count. The last core's chunks may be
// missing.
std::uint64_t end_of_chunks(ByteReader bytes) {
  for (std::uint32_t count = bytes.u32(); count > 0 && bytes.ok(); --count) {
    const std::uint32_t packed_size = bytes.u32();
    bytes.skip(std::uint64_t{packed_size} + 4);
  }
  return bytes.position();
}

// Returns the end of a core's pages. The next core begins where the pages' time goes back.
std::uint64_t end_of_pages(ByteReader bytes, std::uint64_t end, std::uint32_t page_size) {
  for (std::uint64_t last = 0; bytes.position() < end;) {
    const std::uint64_t page = bytes.position();
    const std::uint64_t time = bytes.u64();
    if (bytes.ok() && time < last) return page;
    last = time;
    bytes.skip(page_size - 8);
  }
  return end;
}

}  // namespace

void infer_dat_cores(FileWindow& file, std::uint64_t start, std::uint64_t end, const DatLayout& layout,
                     DatBuffer& buffer) {
  // Cores follow each other by number, but one that had no events is left out.
  const DatStats* stats = layout.stats_of(buffer.name);
  const std::uint32_t alignment = layout.header.page_size;
  if (!is_page_size(alignment) || !is_page_size(buffer.page_size)) return;
  for (std::uint32_t cpu = 0; cpu < std::min(layout.cpus, DatLayout::kMostCores); ++cpu) {
    if (stats != nullptr && stats->contains(cpu) && stats->at(cpu).kept == 0) continue;
    start = (start + alignment - 1) / alignment * alignment;
    if (start >= end) {
      buffer.cores.push_back({cpu, file.size(), buffer.page_size});
      continue;
    }
    const ByteReader bytes(file, start, layout.header.order);
    const std::uint64_t stop =
        buffer.compressed ? end_of_chunks(bytes) : end_of_pages(bytes, end, buffer.page_size);
    // The core at the end of a truncated file may have had more pages. The extra size makes the reader report
    // a loss.
    buffer.cores.push_back({cpu, start, stop - start + (stop == file.size() ? buffer.page_size : 0)});
    start = stop;
  }
}

}  // namespace schedwhy::imports
