#pragma once

#include "unwind/arm_table.hpp"

namespace schedwhy::unwind {

// Most of armhf's C library has no unwind tables. This follows the code from an address to the function's
// return, and expresses what that code does to the stack as the instructions that a table would have.
struct ArmEpilogue {
  // `after_call` means that the address is a return address, so the call has overwritten the link register.
  static ArmEpilogue find(const ArmTable::Section& code, std::uint32_t address, bool after_call);

  std::optional<std::string> instructions;
  // This is true only if that is certain, and not if there was code that we cannot follow.
  bool never_returns = false;
};

}  // namespace schedwhy::unwind
