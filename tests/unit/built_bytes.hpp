#pragma once

#include <fmt/core.h>
#include <protozero/pbf_writer.hpp>
#include <zstd.h>

#include <string>
#include <utility>

// The parts of other tools' binary files.

namespace schedwhy::test {

struct Bytes {
  bool big_endian = false;
  std::string all = {};

  Bytes& number(std::uint64_t value, int size) {
    for (int byte = 0; byte < size; ++byte)
      all += static_cast<char>(value >> 8 * (big_endian ? size - 1 - byte : byte));
    return *this;
  }
  Bytes& text(std::string value, std::size_t size = 0) {
    value.resize(size != 0 ? size : value.size() + 1);
    all += value;
    return *this;
  }
  Bytes& sized(const std::string& value, int size) {
    number(value.size(), size).all += value;
    return *this;
  }
};

// A sched_switch between threads that are all called "app". `word` is the size of the kernel's long.
inline std::string raw_switch(Bytes empty, int word, int prev, int state, int next) {
  return empty.number(7, 2)
      .number(0, 2)
      .number(prev, 4)
      .text("app", 16)
      .number(prev, 4)
      .number(120, 4)
      .number(state, word)
      .text("app", 16)
      .number(next, 4)
      .number(120, 4)
      .all;
}

// With the format of that event, under the id 7.
inline Bytes tracing_header(Bytes file, int word, const char* version) {
  std::string format = "name: sched_switch\nID: 7\nformat:\n";
  int offset = 0;
  for (const auto& [name, size] : {std::pair{"common_type", 2},
                                   {"common_flags", 1},
                                   {"common_preempt_count", 1},
                                   {"common_pid", 4},
                                   {"prev_comm[16]", 16},
                                   {"prev_pid", 4},
                                   {"prev_prio", 4},
                                   {"prev_state", word},
                                   {"next_comm[16]", 16},
                                   {"next_pid", 4},
                                   {"next_prio", 4}})
    format += fmt::format("\tfield:int {};\toffset:{};\tsize:{};\tsigned:1;\n", name,
                          std::exchange(offset, offset + size), size);
  // The recorder is a 32-bit program, whatever the kernel.
  file.text(std::string("\x17\x08\x44tracing") + version)
      .number(file.big_endian ? 1 : 0, 1)
      .number(4, 1)
      .number(4096, 4);
  file.text("header_page")
      .sized(fmt::format("\tfield: local_t commit;\toffset:8;\tsize:{};\tsigned:1;\n", word), 8);
  file.text("header_event")
      .sized("", 8)
      .number(0, 4)
      .number(1, 4)
      .text("sched")
      .number(1, 4)
      .sized(format, 8);
  return file.sized("", 4).sized("", 4).sized("", 8);
}

inline std::string message(std::uint32_t tag, const std::string& content) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_bytes(tag, content);
  return bytes;
}

inline std::string numbers(std::uint32_t tag, std::initializer_list<std::int64_t> values) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  if (values.size() == 1) writer.add_int64(tag, *values.begin());
  if (values.size() > 1) writer.add_packed_int64(tag, values.begin(), values.end());
  return bytes;
}

inline std::string in_zstd(const std::string& plain) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  return packed.substr(0, ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
}

}  // namespace schedwhy::test
