#pragma once

#include <optional>

#include "event/stacks.hpp"
#include "unwind/address_space.hpp"

namespace schedwhy::unwind {

// Turns the content of a perf sample into a stack in a StackTable. Only `name_locations` reads symbols.
class StackMaker {
 public:
  struct Sample {
    // This is perf's call chain: innermost first, with PERF_CONTEXT values between the kernel's part and the
    // user's.
    std::span<const std::uint64_t> chain;
    const Machine* machine = nullptr;  // null without a copy of the stack
    Registers registers = {};
    std::span<const std::byte> stack = {};
  };
  struct Made {
    StackId stack = kNoStack;
    bool cut_short = false;
    bool copy_too_small = false;
  };

  Code* add(std::unique_ptr<Code> code, std::string_view path, std::string_view build_id,
            bool kernel = false);
  Made make(const Sample& sample, const AddressSpace& user, const AddressSpace& kernel);
  void name_locations();

  std::shared_ptr<const StackTable> table() const { return interner_.table(); }

 private:
  struct Known {
    Code* code = nullptr;
    std::optional<Code::Rule> rule = {};
  };

  LocationId push(AddressSpace::Place place);
  void unwind(const Sample& sample, const AddressSpace& space, Made& made);

  StackInterner interner_;
  std::vector<std::unique_ptr<Code>> codes_;
  std::vector<Known> known_ = {Known()};  // by location
  std::vector<LocationId> frames_;        // innermost first
};

}  // namespace schedwhy::unwind
