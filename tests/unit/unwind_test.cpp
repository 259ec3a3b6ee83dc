// What the machine that runs the tests cannot show: 32-bit Arm's tables, and mappings that overlap.
#include "unwind/address_space.hpp"
#include "unwind/arm_epilogue.hpp"

namespace schedwhy::unwind {
namespace {

std::string_view bytes_of(const std::vector<std::uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
}

TEST(ArmTable, FindsEachKindOfEntry) {
  const auto offset = [](std::uint32_t to, std::uint32_t from) { return (to - from) & 0x7fffffff; };
  const std::vector<std::uint32_t> index{
      offset(0x100, 0x2000), 0x8001a8b0,              // inline
      offset(0x200, 0x2008), 1,                       // cannot be unwound
      offset(0x300, 0x2010), offset(0x1000, 0x2014),  // long
      offset(0x400, 0x2018), offset(0x1008, 0x201c),  // with a personality routine
  };
  const std::vector<std::uint32_t> entries{0x8101b108, 0x8400b0b0, 0x00001234, 0x009784ff};
  const ArmTable table{{0x2000, bytes_of(index)}, {0x1000, bytes_of(entries)}};
  EXPECT_EQ(table.instructions_at(0xff), std::nullopt);
  EXPECT_EQ(table.instructions_at(0x1ff), "\x01\xa8\xb0");
  EXPECT_EQ(table.instructions_at(0x200), std::nullopt);
  EXPECT_EQ(table.instructions_at(0x300), std::string("\xb1\x08\x84\x00\xb0\xb0", 6));
  EXPECT_EQ(table.instructions_at(0x500), "\x97\x84\xff");
}

TEST(ArmTable, PopsWhatTheInstructionsSay) {
  const std::vector<std::uint32_t> words{0, 0, 0, 0, 44, 0x5001};
  const StackCopy stack{0x8000, std::as_bytes(std::span(words)), 4};
  Registers registers;
  registers.set(13, 0x8000);
  // 8 bytes of locals, d8, then r4 and lr.
  ASSERT_EQ(run_arm_instructions("\x01\xd0\xa8\xb0", stack, registers), Step::caller);
  EXPECT_EQ(registers[4], 44U);
  EXPECT_EQ(registers[15], 0x5001U);
  EXPECT_EQ(registers[13], 0x8018U);
  ASSERT_EQ(run_arm_instructions("\xa8", stack, registers), Step::caller);
  EXPECT_EQ(registers[15], std::nullopt) << "that lies past the copy";
  EXPECT_EQ(run_arm_instructions(std::string_view("\x80\x00", 2), stack, registers), Step::failed);
}

TEST(ArmEpilogue, FollowsTheCodeToItsReturn) {
  const auto thumb = [](const std::vector<std::uint16_t>& code, bool after_call) {
    std::string bytes(reinterpret_cast<const char*>(code.data()), 2 * code.size());
    return ArmEpilogue::find({0x1000, bytes.append(64, '\xde')}, 0x1000, after_call);
  };
  // cbz past a call that never returns and the next function's push; add sp, #8; pop {r4, pc}
  EXPECT_EQ(thumb({0xb110, 0xf7ff, 0xfffe, 0xb510, 0xb002, 0xbd10}, true).instructions, "\x01\x88\x01\xb0");
  EXPECT_EQ(thumb({0xb510}, false).instructions, "\xb0") << "before its push";
  EXPECT_EQ(thumb({0xe8bd, 0x4010, 0xe000, 0xde00, 0xb500}, true).instructions, "\x84\x01\xb0")
      << "a tail call";
  EXPECT_TRUE(thumb({0xe7fe}, true).never_returns);
  EXPECT_FALSE(thumb({0x46bd, 0xbd80}, true).instructions) << "mov sp, r7";
  EXPECT_FALSE(thumb({0x46bd, 0xbd80}, true).never_returns);
  // mov r0, r0 four times; add sp, sp, #16; pop {r4, pc}
  const std::vector<std::uint32_t> arm{0xe1a00000, 0xe1a00000, 0xe1a00000,
                                       0xe1a00000, 0xe28dd010, 0xe8bd8010};
  EXPECT_EQ(ArmEpilogue::find({0x1000, bytes_of(arm)}, 0x1008, true).instructions, "\x03\x88\x01\xb0");
}

TEST(AddressSpace, ALaterMappingReplacesWhatItCovers) {
  Code first;
  Code second;
  AddressSpace space;
  space.map(0x1000, {0x5000, 0x100, &first});
  space.map(0x2000, {0x3000, 0, &second});
  EXPECT_EQ(space.find(0x1fff).code, &first);
  EXPECT_EQ(space.find(0x2000).code, &second);
  EXPECT_EQ(space.find(0x3000).code, &first);
  EXPECT_EQ(space.find(0x3000).offset, 0x2100U);
  EXPECT_EQ(space.find(0x5000).code, nullptr);
}

}  // namespace
}  // namespace schedwhy::unwind
