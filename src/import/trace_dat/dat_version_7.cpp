#include <algorithm>

#include "import/trace_dat/dat_options.hpp"
#include "import/trace_dat/dat_versions.hpp"

namespace schedwhy::imports {
namespace {

struct DatSection {
  DatId id = DatId::options;
  bool compressed = false;
  std::uint64_t start = 0;  // of its content
  std::uint64_t size = 0;
};

class DatSections {
 public:
  DatSections(FileWindow& file, DatLayout& layout) : file_(file), layout_(layout) {}

  // Each section of options ends with the offset of the next. Returns whether the chain was whole.
  bool follow_options(std::uint64_t offset) {
    std::vector<std::uint64_t> seen;
    while (offset != 0) {
      if (seen.size() > 2 * DatLayout::kMostBuffers || std::ranges::find(seen, offset) != seen.end())
        return false;
      seen.push_back(offset);
      const std::string options = content(offset, DatId::options);
      ByteReader bytes(options, layout_.header.order);
      for (bool done = false; !done;) {
        const DatId id{bytes.u16()};
        const std::string_view value = bytes.take(bytes.u32());
        if (!bytes.ok()) return false;
        done = id == DatId::options;
        if (done) offset = ByteReader(value, bytes.order()).u64();
        if (!done) read_option(id, value);
      }
    }
    return true;
  }

  void find_unlisted_buffers(std::uint64_t offset) {
    std::size_t place = 0;
    while (const std::optional<DatSection> section = header_at(offset)) {
      // A size of 0 means that trace-cmd stopped before it filled the size in.
      const bool is_last = section->size == 0 || section->size > file_.size() - section->start;
      const std::uint64_t end = is_last ? file_.size() : section->start + section->size;
      if (section->id == DatId::buffer && layout_.buffers.size() < DatLayout::kMostBuffers) {
        if (std::ranges::find(layout_.buffers, offset, &DatBuffer::offset) == layout_.buffers.end()) {
          const std::string name = place < layout_.stats.size() ? layout_.stats[place].first : "";
          DatBuffer buffer{name, "", offset, layout_.header.buffer_page_size, section->compressed, {}};
          infer_dat_cores(file_, section->start, end, layout_, buffer);
          layout_.buffers.push_back(std::move(buffer));
          layout_.cores_inferred = true;
        }
        ++place;
      }
      offset = end;
    }
  }

 private:
  std::optional<DatSection> header_at(std::uint64_t offset) {
    ByteReader bytes(file_, offset, layout_.header.order);
    DatSection section{DatId{bytes.u16()}, (bytes.u16() & 1) != 0};
    bytes.skip(4);  // its description
    section.size = bytes.u64();
    section.start = bytes.position();
    return bytes.ok() ? std::optional(section) : std::nullopt;
  }

  // Empty if it is missing or damaged.
  std::string content(std::uint64_t offset, DatId id) {
    const std::optional<DatSection> section = header_at(offset);
    if (!section || section->id != id) return {};
    ByteReader bytes(file_, section->start, layout_.header.order);
    if (!section->compressed) return std::string(bytes.take(section->size));
    const std::uint32_t packed_size = bytes.u32();
    const std::uint32_t size = bytes.u32();
    const std::string_view packed = bytes.take(packed_size);
    std::string plain;
    if (!bytes.ok() || !layout_.unpacker.unpack_block(packed, size, plain)) plain.clear();
    return plain;
  }

  void read_option(DatId id, std::string_view value) {
    ByteReader fields(value, layout_.header.order);
    switch (id) {
      case DatId::buffer: return read_buffer(fields);
      case DatId::latency_text: layout_.has_latency_text = true; return;
      case DatId::page_format:
      case DatId::ftrace_formats:
      case DatId::event_formats:
      case DatId::names: return read_section(id, fields.u64());
      default: return read_dat_option(id, value, layout_);
    }
  }

  void read_section(DatId id, std::uint64_t offset) {
    if (std::ranges::find(sections_read_, id) != sections_read_.end()) return;
    sections_read_.push_back(id);
    const std::string plain = content(offset, id);
    ByteReader bytes(plain, layout_.header.order);
    if (id == DatId::page_format) layout_.header.read_page_format(bytes);
    if (id == DatId::ftrace_formats) layout_.header.read_ftrace_formats(bytes);
    if (id == DatId::event_formats) layout_.header.read_event_formats(bytes);
    if (id == DatId::names) layout_.names = bytes.take(bytes.u64());
    layout_.damaged |= !bytes.ok();
  }

  void read_buffer(ByteReader& fields) {
    DatBuffer buffer;
    buffer.offset = fields.u64();
    buffer.name = fields.c_string();
    buffer.clock = fields.c_string();
    buffer.page_size = fields.u32();
    for (ByteReader table(fields.take(fields.u32(), 20), fields.order()); table.left() > 0;)
      buffer.cores.push_back({table.u32(), table.u64(), table.u64()});
    const std::optional<DatSection> section = header_at(buffer.offset);
    if (!fields.ok() || !section || layout_.buffers.size() == DatLayout::kMostBuffers) {
      layout_.damaged = true;
      return;
    }
    buffer.compressed = section->compressed;
    layout_.buffers.push_back(std::move(buffer));
  }

  FileWindow& file_;
  DatLayout& layout_;
  std::vector<DatId> sections_read_;
};

}  // namespace

Result<> read_dat_version_7(FileWindow& file, ByteReader bytes, DatLayout& layout) {
  const std::string compression(bytes.c_string());
  bytes.c_string();  // the compressor's version
  const std::uint64_t options = bytes.u64();
  if (compression == "zlib") {
    layout.unpacker = InnerUnpacker(store::Unpacker::Method::deflate);
  } else if (bytes.ok() && compression != "zstd" && compression != "none") {
    return Error{file.name() +
                 " is compressed with neither zstd nor zlib. Try: trace-cmd convert --compression none"};
  }
  DatSections sections(file, layout);
  if (!sections.follow_options(options) || (layout.buffers.empty() && !layout.has_latency_text)) {
    layout.damaged = true;
    if (bytes.ok()) sections.find_unlisted_buffers(bytes.position());
  }
  return Ok{};
}

}  // namespace schedwhy::imports
