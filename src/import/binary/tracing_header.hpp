#pragma once

#include <string>

#include "import/binary/tracepoint_formats.hpp"

namespace schedwhy::imports {

constexpr bool is_page_size(std::uint64_t size) {
  return std::has_single_bit(size) && size >= 1024 && size <= 16 << 20;
}

// The header of a trace.dat. A perf.data holds the same bytes as its "tracing data".
struct TracingHeader {
  static constexpr std::string_view kMagic = "\x17\x08\x44tracing";

  // Reads from the magic number to the page size, and sets the reader to the file's byte order.
  void read_start(ByteReader& bytes);
  // Up to version 6, these parts follow each other. From version 7, each is a section of its own.
  void read_page_format(ByteReader& bytes);
  void read_ftrace_formats(ByteReader& bytes) { read_system("ftrace", bytes); }
  void read_event_formats(ByteReader& bytes);
  void read_all_formats(ByteReader& bytes);

  std::string version;
  ByteOrder order;
  std::uint32_t page_size = 0;         // The size of a page of memory.
  std::uint32_t buffer_page_size = 0;  // The page size of the top instance's trace buffer.
  std::uint32_t kernel_word = 0;       // The size of the kernel's long, which can differ from the recorder's.
  TracepointFormats formats;

 private:
  void read_system(const std::string& system, ByteReader& bytes);
};

}  // namespace schedwhy::imports
