// Buffers as the kernel writes them, through the perf decoder.
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "decode/perf_threads.hpp"
#include "state/tracker.hpp"

namespace schedwhy {
namespace {

using Kind = PerfRecord::Kind;
using testing::ElementsAre;
using testing::Pair;

constexpr std::uint16_t kOut = PERF_RECORD_MISC_SWITCH_OUT;
constexpr std::uint16_t kPreempted = kOut | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

class PerfBytes : public testing::Test {
 protected:
  void start_at(std::uint64_t position) {
    control_.data_head = control_.data_tail = position;
    ring_.emplace(control_, data_, 0, [this] { return now_; });
  }
  void SetUp() override { start_at(0); }

  void put(const void* bytes, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i)
      data_[control_.data_head++ % data_.size()] = static_cast<const std::byte*>(bytes)[i];
  }
  void write(std::uint32_t type, std::uint16_t misc, std::uint64_t time,
             std::vector<std::uint32_t> words = {}) {
    words.insert(words.end(), {7, 8, static_cast<std::uint32_t>(time), 0});
    const perf_event_header header{type, misc, static_cast<std::uint16_t>(8 + 4 * words.size())};
    put(&header, sizeof header);
    put(words.data(), 4 * words.size());
  }
  void fill_up() {
    for (int i = 0; i < 10; ++i) write(PERF_RECORD_SWITCH, i % 2 == 0 ? 0 : kOut, 1 + i);
  }

  std::vector<std::pair<Kind, Nanos>> drain(Nanos now) {
    now_ = now;
    ring_->drain();
    std::vector<std::pair<Kind, Nanos>> records;
    while (ring_->next_time() != kEndOfTime) {
      last_ = ring_->take();
      records.emplace_back(last_.kind, last_.time);
    }
    return records;
  }

  perf_event_mmap_page control_{};
  std::array<std::byte, 256> data_{};
  std::optional<PerfRing> ring_;
  PerfRecord last_;
  Nanos now_ = 0;
};

TEST_F(PerfBytes, ARecordMayWrapAnywhere) {
  for (std::uint64_t start = 0; start < 256; start += 8) {
    start_at(start);
    write(PERF_RECORD_SWITCH, 0, 10);
    write(PERF_RECORD_SWITCH, kPreempted, 20);
    write(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 30, {7, 7, 0x006261, 0});
    EXPECT_THAT(drain(40),
                ElementsAre(Pair(Kind::switch_in, 10), Pair(Kind::preempted, 20), Pair(Kind::exec, 30)));
    EXPECT_STREQ(last_.name.data(), "ab");
    EXPECT_EQ(control_.data_tail, control_.data_head);
  }
}

TEST_F(PerfBytes, ThePositionsOfA32BitKernelWrap) {
  start_at(0xfffffff8);
  write(PERF_RECORD_SWITCH, kOut, 10);
  control_.data_head &= 0xffffffff;
  EXPECT_THAT(drain(20), ElementsAre(Pair(Kind::switch_out, 10)));
}

TEST_F(PerfBytes, TwoEventsOnOneThreadCountOnce) {
  for (const int time : {10, 11}) write(PERF_RECORD_SWITCH, 0, time);
  for (const int time : {20, 21}) write(PERF_RECORD_FORK, 0, time, {7, 7, 9, 8, 0, 0});
  EXPECT_THAT(drain(30), ElementsAre(Pair(Kind::switch_in, 10), Pair(Kind::fork, 20)));
  EXPECT_EQ(last_.tid, 9U);
  EXPECT_EQ(last_.other, 8U);
}

TEST_F(PerfBytes, ALossLastsFromTheLastRecordUntilThereIsRoom) {
  fill_up();
  EXPECT_THAT(drain(100).back(), Pair(Kind::loss_begin, 10));
  write(PERF_RECORD_LOST, 0, 120, {0, 0, 42, 0});
  EXPECT_THAT(drain(200), ElementsAre(Pair(Kind::loss_end, 100)));
  EXPECT_EQ(last_.other, 42U);
}

TEST_F(PerfBytes, ALossEndsEvenIfItsCoreFallsSilent) {
  fill_up();
  drain(100);
  EXPECT_THAT(drain(200), ElementsAre(Pair(Kind::uncounted_loss_end, 100)));
  write(PERF_RECORD_LOST, 0, 220, {0, 0, 42, 0});
  EXPECT_THAT(drain(300), ElementsAre(Pair(Kind::late_loss_count, 220)));
  EXPECT_EQ(last_.other, 41U);
}

TEST_F(PerfBytes, ARecordOfImpossibleSizeIsALoss) {
  write(PERF_RECORD_SWITCH, 0, 10);
  write(PERF_RECORD_FORK, 0, 20);
  EXPECT_THAT(drain(30), ElementsAre(Pair(Kind::switch_in, 10), Pair(Kind::loss_begin, 10),
                                     Pair(Kind::uncounted_loss_end, 30)));
  write(PERF_RECORD_SWITCH, kOut, 40);
  EXPECT_THAT(drain(50), ElementsAre(Pair(Kind::switch_out, 40)));
}

TEST_F(PerfBytes, GarbageComesOutInOrderWithValidIds) {
  std::mt19937 random(1);
  int threads = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::uint64_t before = control_.data_head;
    write(random() % 16, random(), round, std::vector<std::uint32_t>(random() % 5 * 2, random() % 3));
    data_[(before + random() % 32) % data_.size()] = static_cast<std::byte>(random());
    const Nanos earliest = last_.time;
    if (drain(round).empty()) continue;
    ASSERT_GE(last_.time, earliest);
    if (last_.is_about_loss()) continue;
    ++threads;
    ASSERT_GT(last_.tid, 0U);
    ASSERT_LT(last_.tid, EventBuilder::kTidLimit);
  }
  EXPECT_GT(threads, 100);
}

// Thread 7 is followed from time 0.
class PerfStates : public testing::Test {
 protected:
  struct Times : Observer {
    void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
      if (id != kFirstThread || end == was.since) return;
      spent[{was.state, was.state == State::running ? Detail::none : was.detail}] += end - was.since;
    }
    std::map<std::pair<State, Detail>, Nanos> spent;
  };

  PerfStates() {
    threads_.follow(7);
    threads_.adopt(7, 7);
  }

  void snapshot(Nanos time, State state) { threads_.snapshot({time, 0, 7, 7, 0, {}}, state); }
  void apply(Nanos time, CpuId cpu, Kind kind, Tid tid = 7) {
    threads_.apply(cpu, {time, kind, tid, tid, tid});
  }

  Nanos spent(State state, Detail detail = Detail::none) {
    Times times;
    Tracker<Times> tracker(2, times);
    tracker.reserve_threads(8);
    tracker.apply(builder_.batch());
    tracker.finish(100);
    return times.spent[{state, detail}];
  }

  EventBuilder builder_{2};
  PerfThreads threads_{builder_, 2, [](Tid, Tid) { return std::nullopt; }};
};

TEST_F(PerfStates, ARecordOverrulesTheSnapshotAfterIt) {
  apply(10, 0, Kind::switch_out);
  snapshot(11, State::running);
  EXPECT_EQ(spent(State::unknown, Detail::off_core), 90);
}

TEST_F(PerfStates, OffCoreDoesNotLastThroughALoss) {
  snapshot(0, State::unknown);
  apply(20, 1, Kind::loss_begin);
  apply(50, 1, Kind::loss_end);
  snapshot(60, State::running);
  EXPECT_EQ(spent(State::unknown, Detail::off_core), 20);
  EXPECT_EQ(spent(State::unknown, Detail::lost_events), 40);
  EXPECT_EQ(spent(State::running), 40);
}

TEST_F(PerfStates, AnExitBeforeTheProgramIsMappedIsNoExit) {
  snapshot(0, State::running);
  apply(10, 0, Kind::exec);
  apply(11, 0, Kind::exit);
  threads_.note_absence(7, 80);
  EXPECT_EQ(spent(State::running), 11);
  EXPECT_EQ(spent(State::unknown, Detail::hidden), 69);
  EXPECT_THAT(threads_.take_hidden(), ElementsAre(7));
}

TEST_F(PerfStates, AChildFromBeforeTheAttachWasDoneIsLeftOut) {
  apply(10, 0, Kind::switch_in, 9);
  EXPECT_TRUE(builder_.batch().events.empty());
}

}  // namespace
}  // namespace schedwhy
