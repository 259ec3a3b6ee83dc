#include "import/trace_dat/dat_options.hpp"
#include "import/trace_dat/dat_versions.hpp"

namespace schedwhy::imports {
namespace {

constexpr std::size_t kDatTagSize = 10;

void read_flat_options(ByteReader& bytes, DatLayout& layout, std::vector<DatBuffer>& instances) {
  for (auto id = DatId{bytes.u16()}; id != DatId::options; id = DatId{bytes.u16()}) {
    const std::string_view value = bytes.take(bytes.u32());
    if (id != DatId::buffer) {
      read_dat_option(id, value, layout);
      continue;
    }
    ByteReader fields(value, bytes.order());
    DatBuffer& buffer = instances.emplace_back();
    buffer.offset = fields.u64();
    buffer.name = fields.c_string();
  }
}

void read_flat_buffer(ByteReader& bytes, DatBuffer buffer, DatLayout& layout,
                      std::vector<DatBuffer>& instances) {
  std::string_view tag = bytes.take(kDatTagSize);
  if (tag.starts_with("options")) {
    read_flat_options(bytes, layout, instances);
    tag = bytes.take(kDatTagSize);
  }
  if (!tag.starts_with("flyrecord")) {
    (tag.starts_with("latency") ? layout.has_latency_text : layout.damaged) = true;
    return;
  }
  for (ByteReader table(bytes.take(layout.cpus, 16), bytes.order()); table.left() > 0;)
    buffer.cores.push_back({static_cast<std::uint32_t>(buffer.cores.size()), table.u64(), table.u64()});
  layout.damaged |= !bytes.ok();
  // Older files have only padding here.
  if (const std::uint64_t size = bytes.u64(); size < 1024) buffer.clock = chosen_clock(bytes.take(size));
  buffer.page_size = layout.header.buffer_page_size;
  layout.buffers.push_back(std::move(buffer));
}

}  // namespace

void read_dat_version_6(FileWindow& file, ByteReader bytes, DatLayout& layout) {
  layout.header.read_all_formats(bytes);
  bytes.skip(bytes.u32());  // the kernel's symbols
  bytes.skip(bytes.u32());  // the formats of trace_printk
  layout.names = bytes.take(bytes.u64());
  layout.cpus = bytes.u32();

  std::vector<DatBuffer> instances;
  read_flat_buffer(bytes, {}, layout, instances);
  if (instances.size() > DatLayout::kMostBuffers) instances.resize(DatLayout::kMostBuffers);
  for (DatBuffer& instance : instances) {
    ByteReader at(file, instance.offset, bytes.order());
    std::vector<DatBuffer> nested;
    read_flat_buffer(at, std::move(instance), layout, nested);
  }
}

}  // namespace schedwhy::imports
