#pragma once

#include <string>

#include "import/binary/tracepoint_formats.hpp"

namespace schedwhy::imports {

constexpr bool is_page_size(std::uint64_t size) {
  return std::has_single_bit(size) && size >= 1024 && size <= 16 << 20;
}

// How trace.dat starts. perf.data holds the same as its "tracing data".
struct TracingHeader {
  static constexpr std::string_view kMagic = "\x17\x08\x44tracing";

  // From the magic to the page size. Sets the reader to the file's byte order.
  void read_start(ByteReader& bytes);
  // The parts that follow each other up to version 6, and are sections from version 7.
  void read_page_format(ByteReader& bytes);
  void read_ftrace_formats(ByteReader& bytes) { read_system("ftrace", bytes); }
  void read_event_formats(ByteReader& bytes);
  void read_all_formats(ByteReader& bytes);

  std::string version;
  ByteOrder order;
  std::uint32_t page_size = 0;         // of memory
  std::uint32_t buffer_page_size = 0;  // of the top instance
  std::uint32_t kernel_word = 0;       // the size of its long, which need not be the recorder's
  TracepointFormats formats;

 private:
  void read_system(const std::string& system, ByteReader& bytes);
};

}  // namespace schedwhy::imports
