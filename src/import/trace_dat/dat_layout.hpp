#pragma once

#include <map>

#include "base/result.hpp"
#include "import/binary/file_window.hpp"
#include "import/binary/inner_unpacker.hpp"
#include "import/binary/tracing_header.hpp"

namespace schedwhy::imports {

// Where one core's pages are.
struct DatCoreData {
  std::uint32_t cpu = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// From per_cpu/cpuN/stats, as the recording ended.
struct DatCoreStats {
  std::uint64_t kept = 0;
  std::uint64_t overwritten = 0;
  std::uint64_t dropped = 0;  // Events that were dropped because the buffer was full and overwriting was off.
};
using DatStats = std::map<std::uint32_t, DatCoreStats>;

// One instance of ftrace.
struct DatBuffer {
  std::string name;  // empty for the top one
  std::string clock;
  std::uint64_t offset = 0;
  std::uint32_t page_size = 0;
  bool compressed = false;
  std::vector<DatCoreData> cores;
};

// Everything in a trace.dat except its pages of events.
struct DatLayout {
  // These bound the work that a damaged file can cause. No real recording has more.
  static constexpr std::size_t kMostBuffers = 256;
  static constexpr std::uint32_t kMostCores = 8192;

  static Result<DatLayout> read(FileWindow& file);

  const DatStats* stats_of(const std::string& buffer) const;

  TracingHeader header;
  InnerUnpacker unpacker;
  std::vector<DatBuffer> buffers;
  std::vector<std::pair<std::string, DatStats>> stats;  // by the buffer's name, in the file's order
  std::uint32_t cpus = 0;
  std::int64_t guests = 0;  // The number of guests. Each has a file of its own.
  std::string clock;        // of the top instance
  std::string uname;
  std::string names;  // lines of a tid and its name
  std::string tgids;  // lines of a tid and its pid
  std::optional<std::int64_t> microseconds_to_date;
  std::int64_t offset = 0;
  std::uint32_t tsc_multiplier = 0;  // 0 unless the clock's ticks are to be converted
  std::uint32_t tsc_shift = 0;
  bool has_latency_text = false;
  bool damaged = false;  // A part of the file is missing, but the events can be read without it.
  bool cores_inferred = false;
};

}  // namespace schedwhy::imports
