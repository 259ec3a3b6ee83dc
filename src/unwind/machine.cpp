#include "unwind/machine.hpp"

#include <elf.h>

namespace schedwhy::unwind {
namespace {

// perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, flags, six segments, r8 to r15.
constexpr int kAmd64Numbers[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                 -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr int kI386Numbers[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};
constexpr auto kInOrder = [] {
  std::array<int, kMostRegisters> numbers{};
  for (int i = 0; i < kMostRegisters; ++i) numbers[i] = i;
  return numbers;
}();

constexpr Machine kAmd64{EM_X86_64, 8, 7, 6, -1, 16, kAmd64Numbers};
constexpr Machine kI386{EM_386, 4, 4, 5, -1, 8, kI386Numbers};
constexpr Machine kArm64{EM_AARCH64, 8, 31, 29, 30, 32, kInOrder};
constexpr Machine kArm{EM_ARM, 4, 13, 11, 14, 15, std::span(kInOrder).first(16)};

struct Own {
  std::string_view family;
  std::uint64_t mask;
};
#if defined(__x86_64__)
constexpr Own kOwn{"x86_64", 0xff01ff};
#elif defined(__i386__)
constexpr Own kOwn{"i686", 0x1ff};
#elif defined(__aarch64__)
constexpr Own kOwn{"aarch64", 0x1ffffffff};
#elif defined(__arm__)
constexpr Own kOwn{"arm", 0xffff};
#else
constexpr Own kOwn{"", 0};
#endif

}  // namespace

const Machine* Machine::find(std::string_view family, bool is_64_bit) {
  if (family == "x86_64" || (family.starts_with('i') && family.ends_with("86")))
    return is_64_bit ? &kAmd64 : &kI386;
  if (family == "aarch64" || family.starts_with("arm")) return is_64_bit ? &kArm64 : &kArm;
  return nullptr;
}

std::uint64_t own_register_mask() { return kOwn.mask; }
std::string_view own_family() { return kOwn.family; }

Registers Registers::of(const Machine& machine, std::uint64_t mask, std::span<const std::byte> values) {
  Registers registers;
  for (std::size_t bit = 0; bit < machine.by_perf_number.size() && values.size() >= 8; ++bit) {
    if ((mask >> bit & 1) == 0) continue;
    std::uint64_t value = 0;
    std::memcpy(&value, values.data(), machine.word_size);
    values = values.subspan(8);
    if (machine.by_perf_number[bit] >= 0) registers.set(machine.by_perf_number[bit], value);
  }
  return registers;
}

}  // namespace schedwhy::unwind
