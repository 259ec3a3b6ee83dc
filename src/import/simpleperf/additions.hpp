#pragma once

#include "import/perf_data/perf_attr.hpp"
#include "import/simpleperf/embedded_symbols.hpp"

namespace schedwhy::imports {

// What Android's simpleperf adds to perf's format.
struct SimpleperfAdditions {
  static constexpr std::uint32_t kFirstFeature = 128;
  static constexpr std::uint32_t kFirstRecord = 32768;
  enum Record : std::uint16_t {
    kKallsyms = kFirstRecord + 1,
    kFile = kFirstRecord + 2,
    kSymbol = kFirstRecord + 3,
    kSplit = kFirstRecord + 4,  // a piece of a record that is too long for one
    kSplitEnd = kFirstRecord + 5,
    kEventIds = kFirstRecord + 6,
    kTracingData = kFirstRecord + 9,
  };

  void read_feature(std::uint64_t feature, ByteReader bytes, const PerfAttrs& attrs,
                    std::vector<std::string>& event_names);
  // Ignores simpleperf's remaining records, which are for debugging its unwinder.
  void read_record(std::uint32_t type, ByteReader bytes, PerfAttrs& attrs);

  EmbeddedSymbols symbols;
  bool has_damaged_symbols = false;
  std::optional<bool> is_system_wide;
  // These count what simpleperf dropped from its own buffer. Unlike the kernel's losses, those leave no
  // record.
  std::uint64_t dropped_samples = 0;
  std::uint64_t dropped_other_records = 0;
};

}  // namespace schedwhy::imports
