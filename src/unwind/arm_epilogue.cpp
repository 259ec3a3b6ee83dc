// The encodings are those of Arm's architecture reference manual for ARMv7-A.

#include "unwind/arm_epilogue.hpp"

#include <bit>
#include <deque>
#include <unordered_set>
#include <utility>

namespace schedwhy::unwind {
namespace {

constexpr unsigned kLrBit = 1 << 14, kPcBit = 1 << 15;

// What an instruction does to the stack, or to the path towards the function's return.
struct Effect {
  enum Kind : std::uint8_t { none, move_sp, sp_from, push, pop, call, branch, leave, dead_end, unsupported };
  Kind kind = none;
  std::int32_t amount = 0;  // bytes, a mask of registers, or the distance of a branch
  bool is_conditional = false;
  int base = 0;  // the register of `sp_from`
};

std::int32_t signed_bits(std::uint32_t value, int bits) {
  return static_cast<std::int32_t>(value << (32 - bits)) >> (32 - bits);
}

Effect of_short_thumb(std::int32_t code) {
  if ((code & 0xff00) == 0xb000) return {Effect::move_sp, ((code & 0x80) != 0 ? -4 : 4) * (code & 0x7f)};
  if ((code & 0xfe00) == 0xb400) return {Effect::push, (code & 0xff) | (code & 0x100) << 6};
  if ((code & 0xfe00) == 0xbc00) return {Effect::pop, (code & 0xff) | (code & 0x100) << 7};
  if ((code & 0xff00) == 0x4700) return {(code & 0x80) != 0 ? Effect::call : Effect::leave};
  if ((code & 0xf800) == 0xe000) return {Effect::branch, 4 + 2 * signed_bits(code, 11)};
  if ((code & 0xf500) == 0xb100) return {Effect::branch, 4 + ((code >> 2 & 0x3e) | (code >> 3 & 0x40)), true};
  if ((code & 0xff00) == 0xde00) return {Effect::dead_end};
  if ((code & 0xf000) == 0xd000 && (code & 0xf00) != 0xf00)
    return {Effect::branch, 4 + 2 * signed_bits(code, 8), true};
  return {(code & 0xfd85) == 0x4485 ? Effect::unsupported : Effect::none};  // it writes sp or pc
}

Effect of_thumb_branch(std::int32_t first, std::int32_t second) {
  if ((second & 0x4000) != 0) return {Effect::call};
  const std::uint32_t sign = first >> 10 & 1, one = second >> 13 & 1, two = second >> 11 & 1,
                      low = second & 0x7ff;
  if ((second & 0x1000) != 0)
    return {Effect::branch, 4 + 2 * signed_bits(sign << 23 | (one ^ sign ^ 1) << 22 | (two ^ sign ^ 1) << 21 |
                                                    (first & 0x3ff) << 11 | low,
                                                24)};
  if ((first & 0x380) == 0x380) return {};
  return {Effect::branch,
          4 + 2 * signed_bits(sign << 19 | two << 18 | one << 17 | (first & 0x3f) << 11 | low, 20), true};
}

Effect of_long_thumb(std::int32_t first, std::int32_t second) {
  if (first == 0xe92d || first == 0xe8bd) return {first == 0xe92d ? Effect::push : Effect::pop, second};
  if (first == 0xf84d && (second & 0xfff) == 0xd04) return {Effect::push, 1 << (second >> 12)};
  if (first == 0xf85d && (second & 0xfff) == 0xb04) return {Effect::pop, 1 << (second >> 12)};
  if (first == 0xe96d || first == 0xe8fd)
    return {Effect::move_sp, (first == 0xe96d ? -4 : 4) * (second & 0xff)};
  if ((first & 0xffbf) == 0xed2d || (first & 0xffbf) == 0xecbd)
    return {Effect::move_sp, ((first & 0x100) != 0 ? -4 : 4) * (second & 0xff)};
  if ((first & 0xfff0) == 0xe8d0 && (second & 0xffe0) == 0xf000)
    return {Effect::unsupported};  // a table of branches
  if ((first & 0xf800) != 0xf000)
    return {(first & 0xffe0) >> 8 == 0xeb && (second & 0xf00) == 0xd00 ? Effect::unsupported : Effect::none};
  if ((second & 0x8000) != 0) return of_thumb_branch(first, second);
  if ((second & 0xf00) != 0xd00) return {};
  const std::uint32_t plain = (first & 0x400) << 1 | (second >> 4 & 0x700) | (second & 0xff);
  const auto expanded = static_cast<std::int32_t>(
      plain < 0x400 ? plain : std::rotr(0x80 | (plain & 0x7f), static_cast<int>(plain >> 7)));
  switch (first & 0xfbff) {
    case 0xf10d: return {Effect::move_sp, expanded};
    case 0xf1ad: return {Effect::move_sp, -expanded};
    case 0xf20d: return {Effect::move_sp, static_cast<std::int32_t>(plain)};
    case 0xf2ad: return {Effect::move_sp, -static_cast<std::int32_t>(plain)};
    default: return {Effect::unsupported};
  }
}

Effect of_arm(std::uint32_t word) {
  const std::uint32_t code = word & 0x0fffffff;
  const bool sometimes = word >> 28 != 0xe;
  const auto value =
      static_cast<std::int32_t>(std::rotr(code & 0xff, static_cast<int>(code >> 7 & 0x1e)) & 0xffffff);
  const auto mask = static_cast<std::int32_t>(code & 0xffff);
  if (word >> 25 == 0x7d || code >> 24 == 0xb || code >> 4 == 0x12fff3) return {Effect::call};
  if (word >> 28 == 0xf) return {};
  if (code >> 24 == 0xa) return {Effect::branch, 8 + 4 * signed_bits(code, 24), sometimes};
  if (code >> 4 == 0x12fff1 || code == 0x1a0f00e) return {Effect::leave, 0, sometimes};
  if (code >> 16 == 0x92d || code >> 16 == 0x8bd)
    return {code >> 16 == 0x92d ? Effect::push : Effect::pop, mask, sometimes};
  if ((code & 0xfff0fff) == 0x52d0004) return {Effect::push, 1 << (mask >> 12), sometimes};
  if ((code & 0xfff0fff) == 0x49d0004) return {Effect::pop, 1 << (mask >> 12), sometimes};
  if (code >> 12 == 0x28dd || code >> 12 == 0x24dd)
    return {Effect::move_sp, code >> 12 == 0x28dd ? value : -value, sometimes};
  if (code >> 12 == 0x24bd) return {Effect::sp_from, -value, sometimes, 11};
  if ((code >> 16 & 0xfbf) == 0xd2d || (code >> 16 & 0xfbf) == 0xcbd)
    return {Effect::move_sp, (code >> 24 == 0xd ? -4 : 4) * (mask & 0xff), sometimes};
  if ((code & 0xfff000f0) == 0x7f000f0) return {Effect::dead_end};
  const bool is_comparison = (code & 0x1900000) == 0x1100000;
  const bool writes_sp_or_pc =
      (mask >> 12 == 13 || mask >> 12 == 15) &&
      (code >> 26 == 0 ? !is_comparison && code >> 16 != 0x320 : (code & 0xe100000) == 0x4100000);
  return {writes_sp_or_pc ? Effect::unsupported : Effect::none, 0, sometimes};
}

class Search {
 public:
  Search(const ArmTable::Section& code, std::uint32_t address)
      : memory_{code.address, std::as_bytes(std::span(code.bytes)), 4} {
    // The code is taken for Arm if at least this many of the words look like Arm instructions.
    constexpr int kLeastLikeArm = 5;
    // Guess whether the code is Arm or Thumb. Nearly every Arm instruction has the condition "always" (0xe),
    // so count those among the eight nearest words.
    int like_arm = 0;
    for (std::uint32_t at = address - 16; at != address + 16; at += 4)
      like_arm += memory_.word_at(at).value_or(0) >> 28 == 0xe ? 1 : 0;
    is_thumb_ = address % 4 != 0 || like_arm < kLeastLikeArm;
  }

  // A call may never return, and then unrelated code may follow it. So paths with fewer calls are tried
  // first.
  ArmEpilogue run(std::uint32_t address, bool has_lr) {
    // The search gives up after this many instructions.
    constexpr std::size_t kMostInstructions = 4000;
    for (paths_ = {{address, has_lr, {}}}; !paths_.empty() && seen_.size() < kMostInstructions;) {
      Path path = std::move(paths_.front());
      paths_.pop_front();
      if (seen_.insert(path.at).second && step(path)) return {path.instructions + "\xb0"};
    }
    return {std::nullopt, paths_.empty() && !met_unsupported_};
  }

 private:
  struct Path {
    std::uint32_t at;
    bool has_lr;
    std::string instructions;
  };

  static void move_sp(Path& path, std::int32_t bytes) {
    for (std::int32_t left = std::abs(bytes) / 4, part = 0; left > 0; left -= part)
      path.instructions += static_cast<char>(((part = std::min(left, 64)) - 1) | (bytes < 0 ? 0x40 : 0));
  }

  // Follows one instruction. Returns true if the function returns there.
  bool step(Path& path) {
    // A path that moves the stack pointer by more than this at once is given up.
    constexpr std::int32_t kLargestFrame = 1 << 20;
    const std::optional<std::uint64_t> word = memory_.word_at(path.at);
    // A tail call through the PLT leaves the section.
    if (!word) return path.has_lr;
    const auto first = static_cast<std::int32_t>(*word & 0xffff);
    const bool is_short = is_thumb_ && first < 0xe800;
    const Effect effect = !is_thumb_ ? of_arm(static_cast<std::uint32_t>(*word))
                          : is_short ? of_short_thumb(first)
                                     : of_long_thumb(first, static_cast<std::int32_t>(*word >> 16));
    const std::uint32_t here = std::exchange(path.at, path.at + (is_short ? 2 : 4));
    if (effect.is_conditional) paths_.push_front(path);
    const auto mask = static_cast<unsigned>(effect.amount);
    switch (effect.kind) {
      case Effect::none: break;
      case Effect::branch: path.at = here + effect.amount; break;
      case Effect::sp_from: path.instructions += static_cast<char>(0x90 | effect.base); [[fallthrough]];
      case Effect::move_sp:
        if (effect.amount > kLargestFrame || effect.amount < -kLargestFrame) return false;
        move_sp(path, effect.amount);
        break;
      // A push of the link register is a prologue. It is this function's own, that of a tail-called function,
      // or that of unrelated code after a call.
      case Effect::push:
        if ((mask & kLrBit) != 0) return path.has_lr;
        move_sp(path, -4 * std::popcount(mask));
        break;
      case Effect::pop:
        if ((mask & 0xf) != 0) path.instructions.append({'\xb1', static_cast<char>(mask & 0xf)});
        if (mask >> 4 != 0)
          path.instructions.append({static_cast<char>(0x80 | mask >> 12), static_cast<char>(mask >> 4)});
        if ((mask & kPcBit) != 0) return true;
        path.has_lr |= (mask & kLrBit) != 0;
        break;
      case Effect::call:
        path.has_lr = false;
        paths_.push_back(std::move(path));
        return false;
      case Effect::leave: return path.has_lr;
      case Effect::unsupported: met_unsupported_ = true; return false;
      case Effect::dead_end: return false;
    }
    paths_.push_front(std::move(path));
    return false;
  }

  StackCopy memory_;
  bool is_thumb_ = false;
  bool met_unsupported_ = false;
  std::deque<Path> paths_;
  std::unordered_set<std::uint32_t> seen_;
};

}  // namespace

ArmEpilogue ArmEpilogue::find(const ArmTable::Section& code, std::uint32_t address, bool after_call) {
  if (address - code.address >= code.bytes.size()) return {};
  return Search(code, address).run(address, !after_call);
}

}  // namespace schedwhy::unwind
