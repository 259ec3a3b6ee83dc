#pragma once

#include <linux/perf_event.h>

#include <span>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace schedwhy {

// What perf writes for probes, and for the events that tell us where to put them.
struct ProbeRecord {
  // Every perf event that shares a buffer must use this sample type, and sample_id_all.
  static constexpr std::uint64_t kSampleType = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;

  enum class Kind : std::uint8_t { hit, process_start, process_exit, exec, mapping, loss };

  Nanos time = 0;
  Kind kind = Kind::hit;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t value = 0;  // the event's id for a hit, the parent's pid for a start, the count for a loss
  // These describe a mapping. Only executable ones are reported.
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::string file_name = {};  // without its folder
};

// Appends the records in `bytes`. A damaged record ends the parsing, and counts as one lost record.
void parse_probe_records(std::span<const std::byte> bytes, Nanos clock_offset,
                         std::vector<ProbeRecord>& records);

}  // namespace schedwhy
