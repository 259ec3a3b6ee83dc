#pragma once

#include <vector>

#include "unwind/machine.hpp"

struct Dwarf_CFI_s;

namespace schedwhy::unwind {

// DWARF's call frame information for one instruction, copied out so that it is looked up only once.
struct FrameRule {
  // Returns nullopt if the table does not cover the address.
  static std::optional<FrameRule> at(Dwarf_CFI_s* table, std::uint64_t address, const Machine& machine);

  // Turns the registers into the caller's.
  Step apply(const Machine& machine, const StackCopy& stack, Registers& registers) const;

  struct Operation {
    std::uint8_t code;
    std::uint64_t first;
    std::uint64_t second;
  };

  struct Saved {
    int number;
    std::vector<Operation> place;
  };

  std::vector<Operation> frame_address;
  std::vector<Saved> saved;
  int return_register = 0;
  bool is_outermost = false;
  bool is_signal_frame = false;
};

}  // namespace schedwhy::unwind
