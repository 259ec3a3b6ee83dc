#include "unwind/frame_rule.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>

#include "base/c_handle.hpp"

namespace schedwhy::unwind {
namespace {

using Operation = FrameRule::Operation;
using Word = std::optional<std::uint64_t>;

std::vector<Operation> copy_of(const Dwarf_Op* operations, std::size_t count) {
  std::vector<Operation> copy;
  for (const Dwarf_Op& operation : std::span(operations, count))
    copy.push_back({operation.atom, operation.number, operation.number2});
  return copy;
}

Word combine(std::uint8_t code, std::uint64_t a, std::uint64_t b) {
  switch (code) {
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_ge: return static_cast<std::int64_t>(a) >= static_cast<std::int64_t>(b);
    case DW_OP_lt: return static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b);
    default: return std::nullopt;
  }
}

// Evaluates the DWARF operations that compilers, linkers and C libraries put into these tables. Jumps are not
// supported.
struct Evaluator {
  Word run(std::span<const Operation> operations) const {
    std::array<std::uint64_t, 16> values;
    std::size_t depth = 0;
    const auto pop = [&] { return depth > 0 ? Word(values[--depth]) : std::nullopt; };
    const auto plus = [](Word base, std::uint64_t offset) { return base ? Word(*base + offset) : base; };
    for (const auto& [code, first, second] : operations) {
      Word value;
      if (code == DW_OP_call_frame_cfa) {
        value = frame_address;
      } else if (code == DW_OP_plus_uconst) {
        value = plus(pop(), first);
      } else if (code == DW_OP_bregx || code == DW_OP_regx) {
        value = plus(registers[first], code == DW_OP_bregx ? second : 0);
      } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
        value = plus(registers[code - DW_OP_breg0], first);
      } else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
        value = code - DW_OP_lit0;
      } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
        value = first;
      } else if (code == DW_OP_stack_value) {
        break;
      } else if (code == DW_OP_drop) {
        pop();
        continue;
      } else if (const Word top = pop(); top && code == DW_OP_deref) {
        value = stack.word_at(*top);
      } else if (const Word below = pop(); top && below) {
        value = combine(code, *below, *top);
      }
      if (!value || depth == values.size()) return std::nullopt;
      values[depth++] = stack.word_size == 4 ? *value & UINT32_MAX : *value;
    }
    return pop();
  }

  const Registers& registers;
  const StackCopy& stack;
  Word frame_address = {};
};

}  // namespace

std::optional<FrameRule> FrameRule::at(Dwarf_CFI* table, std::uint64_t address, const Machine& machine) {
  Dwarf_Frame* found = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, address, &found) != 0) return std::nullopt;
  const CHandle<Dwarf_Frame, std::free> frame(found);
  FrameRule rule;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  rule.return_register = dwarf_frame_info(found, nullptr, nullptr, &rule.is_signal_frame);
  if (rule.return_register < 0 || rule.return_register >= kMostRegisters ||
      dwarf_frame_cfa(found, &operations, &count) != 0 || count == 0)
    return std::nullopt;
  rule.frame_address = copy_of(operations, count);

  for (int number = 0; number <= std::max(machine.program_counter, rule.return_register); ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(found, number, room.data(), &operations, &count) != 0) return std::nullopt;
    // Any other register without a rule keeps its value, whatever libdw assumes of the ABI.
    if (count > 0) rule.saved.push_back({number, copy_of(operations, count)});
    if (count == 0 && operations != nullptr && number == rule.return_register) rule.is_outermost = true;
  }
  return rule;
}

Step FrameRule::apply(const Machine& machine, const StackCopy& stack, Registers& registers) const {
  if (is_outermost) return Step::outermost;
  const Registers before = registers;
  Evaluator evaluator{before, stack};
  evaluator.frame_address = evaluator.run(frame_address);
  if (!evaluator.frame_address) return Step::failed;
  registers.set(machine.stack_pointer, evaluator.frame_address);
  for (const auto& [number, place] : saved) {
    const Word result = evaluator.run(place);
    const bool is_value = place.back().code == DW_OP_stack_value || place.back().code == DW_OP_regx;
    // In an epilogue, the table may still point at a slot that has been popped, and so was not copied.
    if (!is_value && result && *result < stack.start) continue;
    registers.set(number, is_value || !result ? result : stack.word_at(*result));
  }
  registers.set(machine.program_counter, registers[return_register]);
  return is_signal_frame ? Step::interrupted : Step::caller;
}

}  // namespace schedwhy::unwind
