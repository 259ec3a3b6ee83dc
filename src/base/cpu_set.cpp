#include "base/cpu_set.hpp"

#include <bit>

#include "base/strings.hpp"

namespace schedwhy {

Result<CpuSet> CpuSet::parse(std::string_view list) {
  CpuSet set;
  for (const std::string_view range : split(trim(list), ',')) {
    const auto [low, high] = split_once(range, '-');
    const auto first = parse_number<CpuId>(trim(low));
    const auto last = low.size() == range.size() ? first : parse_number<CpuId>(trim(high));
    if (!first || !last || *first > *last || *last >= kMaxCpus) {
      return Error{"'" + std::string(list) +
                   "' is not a list of cores from 0 to 8191. Write it like 0 or 0-2,5."};
    }
    for (CpuId cpu = *first; cpu <= *last; ++cpu) set.add(cpu);
  }
  return set;
}

CpuSet CpuSet::from_bitmap(std::string_view bytes) {
  bytes = bytes.substr(0, kMaxCpus / 8);
  CpuSet set;
  set.bitmap_ = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  return set;
}

void CpuSet::add(const CpuSet& other) {
  for (const CpuId cpu : other.list()) add(cpu);
}

bool CpuSet::contains(CpuId cpu) const {
  const std::size_t byte = cpu / 8;
  return byte < bitmap_.size() && (bitmap_[byte] & 1 << cpu % 8) != 0;
}

std::size_t CpuSet::size() const {
  std::size_t count = 0;
  for (const char byte : bitmap_) count += std::popcount(static_cast<unsigned char>(byte));
  return count;
}

std::vector<CpuId> CpuSet::list() const {
  std::vector<CpuId> cpus;
  for (std::size_t cpu = 0; cpu < bitmap_.size() * 8; ++cpu) {
    if (contains(static_cast<CpuId>(cpu))) cpus.push_back(static_cast<CpuId>(cpu));
  }
  return cpus;
}

std::string CpuSet::to_string() const {
  std::string text;
  for (const CpuId cpu : list()) {
    if (cpu == 0 || !contains(cpu - 1)) {
      text += (text.empty() ? "" : ",") + std::to_string(cpu);
    } else if (!contains(cpu + 1)) {
      text += "-" + std::to_string(cpu);
    }
  }
  return text;
}

}  // namespace schedwhy
