#pragma once

#include <map>

#include "base/time.hpp"
#include "import/binary/file_window.hpp"
#include "import/binary/tracing_header.hpp"
#include "import/perf_data/perf_attr.hpp"
#include "import/simpleperf/additions.hpp"

namespace schedwhy::imports {

// The header of a perf.data, which describes its records. When perf writes to a pipe, it sends these facts as
// records too.
struct PerfHeader {
  static Result<PerfHeader> read(FileWindow& file);

  void read_feature(std::uint64_t feature, ByteReader bytes);
  void read_tracing_data(ByteReader bytes);
  void read_build_id(const PerfFileRecord& record);
  // Treats the file as one of simpleperf's from now on.
  SimpleperfAdditions& as_simpleperf() { return simpleperf ? *simpleperf : simpleperf.emplace(); }

  ByteOrder order;
  std::uint64_t data_start = 0;
  std::uint64_t data_end = 0;
  bool is_pipe = false;
  bool was_killed = false;  // perf was killed, so the header has only the events' attributes.
  bool is_cut = false;
  bool is_part_of_folder = false;

  PerfAttrs attrs;
  TracingHeader tracing;
  std::vector<std::string> event_names;          // in the order of the attributes, where known
  std::map<std::string, std::string> build_ids;  // by path
  std::string host;
  std::string kernel;
  std::string architecture;
  std::vector<std::string> command;
  std::uint32_t cpus = 0;
  std::optional<Nanos> wall_clock_offset;
  std::optional<SimpleperfAdditions> simpleperf;
};

std::string in_hex(std::string_view bytes);

}  // namespace schedwhy::imports
