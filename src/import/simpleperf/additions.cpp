#include "import/simpleperf/additions.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"

namespace schedwhy::imports {
namespace {

enum SimpleperfFeature : std::uint8_t { kFiles = 128, kMetaInfo = 129, kFileMessages = 132 };

// Each line is "name,type,config".
std::vector<std::string> names_of_events(std::string_view lines, const PerfAttrs& attrs) {
  std::map<std::string_view, std::string_view> by_numbers;
  for (const std::string_view line : split(lines, '\n')) {
    const auto [name, numbers] = split_once(line, ',');
    by_numbers[numbers] = name;
  }
  std::vector<std::string> names;
  for (const PerfAttr& attr : attrs.all()) {
    const auto found = by_numbers.find(fmt::format("{},{}", attr.type, attr.config));
    names.emplace_back(found != by_numbers.end() ? found->second : "");
  }
  return names;
}

// From "name=count,name=count".
std::uint64_t count_in(std::string_view counts, std::string_view wanted) {
  for (const std::string_view entry : split(counts, ',')) {
    const auto [name, count] = split_once(entry, '=');
    if (name == wanted) return parse_number<std::uint32_t>(count).value_or(0);
  }
  return 0;
}

}  // namespace

void SimpleperfAdditions::read_feature(std::uint64_t feature, ByteReader bytes, const PerfAttrs& attrs,
                                       std::vector<std::string>& event_names) {
  if (feature == kFiles || feature == kFileMessages)
    has_damaged_symbols |= !symbols.read_files(bytes, feature == kFileMessages);
  if (feature != kMetaInfo) return;
  std::map<std::string_view, std::string_view> info;
  for (std::string_view rest = bytes.rest(); !rest.empty();) {
    const auto [key, after_key] = split_once(rest, '\0');
    std::tie(info[key], rest) = split_once(after_key, '\0');
  }
  event_names = names_of_events(info["event_type_info"], attrs);
  if (const std::string_view wide = info["system_wide_collection"]; !wide.empty())
    is_system_wide = wide == "true";
  dropped_samples = count_in(info["record_stat"], "userspace_lost_samples");
  dropped_other_records = count_in(info["record_stat"], "userspace_lost_non_samples");
}

void SimpleperfAdditions::read_record(std::uint32_t type, ByteReader bytes, PerfAttrs& attrs) {
  switch (type) {
    case kKallsyms: return symbols.read_kallsyms(bytes);
    case kFile: return symbols.read_file_record(bytes);
    case kSymbol: return symbols.read_symbol_record(bytes);
    // These are the ids of the events that simpleperf opens when a core comes online.
    case kEventIds:
      for (ByteReader table(bytes.take(bytes.u64(), 16), bytes.order()); table.left() > 0;) {
        const std::uint64_t attr = table.u64();
        attrs.add_id(table.u64(), attr);
      }
      return;
    default: return;
  }
}

}  // namespace schedwhy::imports
