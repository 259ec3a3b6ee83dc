#pragma once

#include "unwind/arm_table.hpp"

namespace schedwhy::unwind {

// Most of armhf's C library has no tables. This follows the code from an address to the function's return,
// and gives what it does to the stack as the instructions that a table would have.
struct ArmEpilogue {
  // `after_call`: the address is a return address, so the link register is spent.
  static ArmEpilogue find(const ArmTable::Section& code, std::uint32_t address, bool after_call);

  std::optional<std::string> instructions;
  bool never_returns = false;  // and not merely by code that we cannot follow
};

}  // namespace schedwhy::unwind
