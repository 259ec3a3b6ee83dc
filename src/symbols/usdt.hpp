#pragma once

#include "symbols/elf_file.hpp"

namespace schedwhy {

// One place where a program has a probe of <sys/sdt.h>. A probe can have many. Addresses are as linked.
struct UsdtPlace {
  std::string name;  // "provider:name"
  std::uint64_t address = 0;
  // The address of a 16-bit count, or 0 if there is none. The program skips the probe while the count is 0.
  std::uint64_t semaphore = 0;
};

std::vector<UsdtPlace> usdt_places(const ElfFile& file);

}  // namespace schedwhy
