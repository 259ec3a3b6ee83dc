#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace schedwhy {

using CpuId = std::uint16_t;

// The largest NR_CPUS that Linux can be built with.
constexpr std::size_t kMaxCpus = 8192;

class CpuSet {
 public:
  // Parses the kernel's list form, like "0-2,5".
  static Result<CpuSet> parse(std::string_view list);
  // Core n is bit n % 8 of byte n / 8. Bits past kMaxCpus are ignored.
  static CpuSet from_bitmap(std::string_view bytes);

  void add(CpuId cpu) {
    const std::size_t byte = cpu / 8;
    if (byte >= bitmap_.size()) bitmap_.resize(byte + 1);
    bitmap_[byte] = static_cast<char>(bitmap_[byte] | 1 << cpu % 8);
  }
  void add(const CpuSet& other);
  bool contains(CpuId cpu) const;
  bool empty() const { return bitmap_.empty(); }
  std::size_t size() const;
  std::vector<CpuId> list() const;
  const std::string& bitmap() const { return bitmap_; }
  std::string to_string() const;

  bool operator==(const CpuSet&) const = default;

 private:
  // It never ends in a zero byte. It is a string so that up to 120 cores need no allocation.
  std::string bitmap_;
};

}  // namespace schedwhy
