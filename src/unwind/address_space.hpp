#pragma once

#include <map>

#include "unwind/code.hpp"

namespace schedwhy::unwind {

// The executable mappings of one process.
class AddressSpace {
 public:
  struct Mapping {
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    Code* code = nullptr;
  };
  struct Place {
    Code* code = nullptr;  // null where nothing is mapped
    std::uint64_t offset = 0;
  };

  // The new mapping replaces whatever it overlaps.
  void map(std::uint64_t start, Mapping mapping) {
    if (mapping.end <= start) return;
    cut_at(start);
    cut_at(mapping.end);
    mappings_.erase(mappings_.lower_bound(start), mappings_.lower_bound(mapping.end));
    mappings_[start] = mapping;
  }

  Place find(std::uint64_t address) const {
    auto after = mappings_.upper_bound(address);
    if (after == mappings_.begin() || address >= (--after)->second.end) return {nullptr, address};
    const auto& [start, mapping] = *after;
    return {mapping.code, mapping.code->counts_in_addresses ? address : address - start + mapping.offset};
  }

 private:
  void cut_at(std::uint64_t address) {
    auto later = mappings_.lower_bound(address);
    if (later == mappings_.begin() || address >= (--later)->second.end) return;
    auto& [start, mapping] = *later;
    mappings_[address] = {mapping.end, mapping.offset + (address - start), mapping.code};
    mapping.end = address;
  }

  std::map<std::uint64_t, Mapping> mappings_;
};

}  // namespace schedwhy::unwind
