#include "import/binary/tracing_header.hpp"

namespace schedwhy::imports {

void TracingHeader::read_start(ByteReader& bytes) {
  if (bytes.take(kMagic.size()) != kMagic) bytes.fail();
  version = bytes.c_string();
  order.big_endian = bytes.u8() != 0;
  bytes.set_order(order);
  kernel_word = bytes.u8();
  page_size = buffer_page_size = bytes.u32();
}

void TracingHeader::read_page_format(ByteReader& bytes) {
  if (bytes.c_string() != "header_page") bytes.fail();
  const std::string_view text = bytes.take(bytes.u64());
  const TracepointField data = find_format_field(text, "data");
  if (is_page_size(data.offset + data.size)) buffer_page_size = data.offset + data.size;
  const TracepointField commit = find_format_field(text, "commit");
  if (commit.size != 0) kernel_word = commit.size;
  if (bytes.c_string() != "header_event") bytes.fail();
  bytes.skip(bytes.u64());
}

void TracingHeader::read_system(const std::string& system, ByteReader& bytes) {
  for (std::uint32_t count = bytes.u32(); count > 0 && bytes.ok(); --count)
    formats.add(system, bytes.take(bytes.u64()));
}

void TracingHeader::read_event_formats(ByteReader& bytes) {
  for (std::uint32_t count = bytes.u32(); count > 0 && bytes.ok(); --count)
    read_system(std::string(bytes.c_string()), bytes);
}

void TracingHeader::read_all_formats(ByteReader& bytes) {
  read_page_format(bytes);
  read_ftrace_formats(bytes);
  read_event_formats(bytes);
}

}  // namespace schedwhy::imports
