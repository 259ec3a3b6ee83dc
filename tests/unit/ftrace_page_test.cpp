// The framing of records in a page, and the encodings of prev_state.
#include "unit/ftrace_pages.hpp"

namespace schedwhy::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using enum SwitchReason;

struct Walked {
  std::vector<std::pair<Nanos, std::string>> records;
  bool damaged = false;
};

Walked walk(const std::string& bytes, std::size_t word_size = 8) {
  Walked walked;
  FtracePage page(bytes_of(bytes), word_size);
  while (page.next()) {
    walked.records.emplace_back(
        page.time(), std::string(reinterpret_cast<const char*>(page.record().data()), page.record().size()));
  }
  walked.damaged = page.damaged();
  return walked;
}

TEST(FtracePage, ShortAndLongRecords) {
  const std::string text(200, 'x');
  const Walked walked = walk(page_of(
      100, short_record(1, "abcd") + record_header(0, 2) + raw(204U) + text + short_record(0, "efgh")));
  EXPECT_THAT(walked.records, ElementsAre(Pair(101, "abcd"), Pair(103, text), Pair(103, "efgh")));
  EXPECT_FALSE(walked.damaged);
}

TEST(FtracePage, A32BitKernelsDataStartsEarlier) {
  EXPECT_THAT(walk(raw(std::uint64_t{7}) + raw(8U) + short_record(1, "abcd"), 4).records,
              ElementsAre(Pair(8, "abcd")));
}

TEST(FtracePage, PaddingIsSkippedOrEndsThePage) {
  const std::string discarded = record_header(29, 5) + raw(12U) + "12345678";
  const Walked walked =
      walk(page_of(0, discarded + short_record(1, "abcd") + record_header(29, 0) + short_record(1, "junk")));
  EXPECT_THAT(walked.records, ElementsAre(Pair(6, "abcd")));
  EXPECT_FALSE(walked.damaged);
}

TEST(FtracePage, ATimeExtendAddsAndAnAbsoluteStampKeepsTheTopBits) {
  constexpr Nanos kTop = Nanos{1} << 60;
  const Walked walked =
      walk(page_of(kTop + 10, record_header(30, 3) + raw(2U) + short_record(1, "abcd") +
                                  record_header(31, 4) + raw(9U) + short_record(1, "efgh")));
  EXPECT_THAT(walked.records, ElementsAre(Pair(kTop + 10 + (2 << 27) + 3 + 1, "abcd"),
                                          Pair(kTop + (Nanos{9} << 27) + 4 + 1, "efgh")));
}

TEST(FtracePage, LossFlags) {
  const auto loss = [](std::uint64_t flags, std::size_t records) {
    std::string data;
    for (std::size_t i = 0; i < records; ++i) data += short_record(0, "abcd");
    const std::string bytes = page_of(0, data, flags, raw(std::uint64_t{77}));
    EXPECT_EQ(walk(bytes).records.size(), records);
    const FtracePage page(bytes_of(bytes), 8);
    return std::pair(page.follows_loss(), page.lost());
  };
  EXPECT_THAT(loss(0, 1), Pair(false, std::nullopt));
  EXPECT_THAT(loss(0x80000000, 1), Pair(true, std::nullopt));
  EXPECT_THAT(loss(0xffffffffc0000000, 1), Pair(true, 77U));  // sign-extended, as the kernel writes it
  EXPECT_THAT(loss(0xc0000000, 510), Pair(true, std::nullopt)) << "no room for the count";
}

TEST(FtracePage, DamageEndsTheWalkAndKeepsWhatCameBefore) {
  const std::string good = short_record(1, "abcd");
  for (const std::string& bad :
       {record_header(5, 0) + "abcd", record_header(0, 0) + raw(0U), record_header(0, 0) + raw(0xfffffffcU),
        record_header(29, 1) + raw(5000U), record_header(30, 0), std::string("ab")}) {
    const Walked walked = walk(page_of(0, good + bad));
    EXPECT_THAT(walked.records, ElementsAre(Pair(1, "abcd")));
    EXPECT_TRUE(walked.damaged);
  }
  for (const std::string& page : {page_of(0, good).substr(0, 20), std::string(9, 'x'),
                                  page_of(0, good, 0x10000), page_of(~std::uint64_t{0} / 2, good)}) {
    EXPECT_THAT(walk(page).records, IsEmpty());
    EXPECT_TRUE(walk(page).damaged);
  }
}

void expect_reasons(const char* release, const std::map<std::uint64_t, SwitchReason>& reasons) {
  const PrevStates states(release);
  for (const auto& [state, reason] : reasons)
    EXPECT_EQ(states.reason(state), reason) << release << " " << state;
}

// clang-format off
TEST(PrevState, Current) {
  for (const char* release : {"4.14.102", "4.19.9-v7+", "4.20", "6.1.0-18-amd64", "10.0", "", "unknown"}) {
    expect_reasons(release, {{0, preempted}, {1, sleep}, {2, block}, {4, stop}, {8, stop}, {0x10, exit},
                             {0x20, exit}, {0x40, stop}, {0x80, sleep}, {0x100, preempted}});
    EXPECT_FALSE(PrevStates(release).one_bit_too_high());
  }
}

TEST(PrevState, OneBitTooHigh) {
  for (const char* release : {"4.14.64", "4.14.101", "4.15.0-20-generic", "4.19.8"}) {
    expect_reasons(release, {{1, preempted}, {2, sleep}, {4, block}, {8, stop}, {0x20, exit}, {0x40, exit},
                             {0x80, stop}, {0x100, voluntary}});
    EXPECT_TRUE(PrevStates(release).one_bit_too_high());
  }
}

TEST(PrevState, Ordinal) {
  for (const char* release : {"4.14.0", "4.14.63"}) {
    expect_reasons(release, {{0, preempted}, {1, sleep}, {2, block}, {3, stop}, {4, stop}, {5, exit}, {6, exit},
                             {7, stop}, {8, sleep}, {0x1000, preempted}});
  }
}

TEST(PrevState, RawBits) {
  for (const char* release : {"4.2", "4.7.10", "4.8", "4.13.16"}) {
    expect_reasons(release, {{0, preempted}, {1, sleep}, {2, block}, {0x82, block}, {0x402, sleep},
                             {0x84, stop}, {0x88, stop}, {0x40, exit}, {0x200, stop}});
  }
  expect_reasons("4.8", {{0x1000, preempted}, {0x802, block}});
  expect_reasons("4.7", {{0x800, preempted}, {0x801, preempted}});
  expect_reasons("3.10.0", {{0x402, preempted}, {0x200, stop}});
  expect_reasons("3.2.0", {{0x201, preempted}});
}
// clang-format on

}  // namespace
}  // namespace schedwhy::test
