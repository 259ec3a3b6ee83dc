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
  const TracePageFormat page = TracePageFormat::parse(bytes.take(bytes.u64()));
  if (is_page_size(page.page_size)) buffer_page_size = static_cast<std::uint32_t>(page.page_size);
  if (page.word_size != 0) kernel_word = page.word_size;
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
