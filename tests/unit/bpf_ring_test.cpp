// The reader's side of a core's ring, with the test as the kernel.
#include <gmock/gmock.h>

#include "decode/bpf_decoder.hpp"

namespace schedwhy::test {
namespace {

class Ring : public testing::Test {
 protected:
  void write_migration(Nanos time, std::uint64_t tid) {
    const std::uint64_t lap = (control_.head & records_.size()) == 0 ? 1ULL << SW_LAP_SHIFT : 0;
    records_[control_.head++ % records_.size()] = {
        lap | (time & ((1ULL << SW_TIME_BITS) - 1)),
        lap | std::uint64_t{SW_MIGRATE} << SW_KIND_SHIFT | 1ULL << SW_EXTRA_SHIFT | tid};
  }

  std::vector<Event> read(Nanos now) {
    rings_[0].refresh(now, rare_);
    merge_until(now, rings_, rare_, builder_);
    rings_[0].release();
    std::vector<Event> events = std::exchange(builder_.batch().events, {});
    std::erase_if(events, [](const Event& event) { return event.kind == EventKind::found; });
    return events;
  }

  sw_core control_{};
  std::array<sw_record, 4> records_{};
  std::vector<BpfRing> rings_{BpfRing(0, 2, control_, records_, 0)};
  RareEvents rare_;
  EventBuilder builder_{2};
};

TEST_F(Ring, KeepsTimeAcrossLapsAndAcrossTheWrapOfItsStamps) {
  for (Nanos time = (Nanos{3} << SW_TIME_BITS) - 50; control_.head < 10; time += 10) {
    write_migration(time, 7);
    const std::vector<Event> events = read(time + 5);
    ASSERT_EQ(events.size(), 1U);
    EXPECT_EQ(events[0].time, time);
    EXPECT_EQ(control_.tail, control_.head);
  }
}

TEST_F(Ring, WaitsForARecordThatIsNotVisibleYet) {
  write_migration(50, 7);
  write_migration(100, 7);
  const std::uint64_t what = std::exchange(records_[1].what, 0);
  EXPECT_EQ(read(90).size(), 1U);
  EXPECT_TRUE(read(200).empty());
  records_[1].what = what;
  EXPECT_EQ(read(300).at(0).time, 200) << "moved up to the watermark";
  EXPECT_EQ(builder_.batch().late_events, 1);
}

TEST_F(Ring, ReportsDropsOnceAndInTheirPlace) {
  write_migration(100, 7);
  control_.dropped = 5;
  control_.first_drop_time = 110;
  control_.last_drop_time = 150;
  write_migration(160, 7);
  const std::vector<Event> events = read(200);
  ASSERT_EQ(events.size(), 4U);
  EXPECT_EQ(events[1], (Event{110, EventKind::loss_begin}));
  EXPECT_EQ(events[2], (Event{.time = 151, .kind = EventKind::loss_end, .arg = 5}));
  EXPECT_TRUE(read(300).empty());
}

}  // namespace
}  // namespace schedwhy::test
