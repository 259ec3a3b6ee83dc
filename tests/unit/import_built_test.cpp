// Forms that no recording at hand has, built here from the formats' rules.
#include <fmt/core.h>
#include <zlib.h>

#include "unit/built_bytes.hpp"
#include "unit/foreign.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;

// Whether it is big-endian, and the size of its long.
class Kernels : public ForeignTest, public testing::WithParamInterface<std::tuple<bool, int>> {
 protected:
  static Bytes bytes() { return {std::get<0>(GetParam())}; }
  static int word() { return std::get<1>(GetParam()); }

  static std::string switched(int prev, int state, int next) {
    return raw_switch(bytes(), word(), prev, state, next);
  }
  static Bytes tracing_header(const char* version) { return test::tracing_header(bytes(), word(), version); }

  void expect_the_runs(const std::string& file) const {
    const Json app = only(summary_of(file)["threads"], "tid", 10);
    EXPECT_EQ((Json{app["name"], app["running_ns"], app["queued_ns"]}), (Json{"app", ms(503), ms(2)}));
  }

  const std::array<std::pair<double, std::string>, 4> events_{{{0, switched(0, 0, 10)},
                                                               {3, switched(10, 0x100, 0)},
                                                               {5, switched(0, 0, 10)},
                                                               {505, switched(10, 1, 0)}}};
};
INSTANTIATE_TEST_SUITE_P(Import, Kernels, testing::Combine(testing::Bool(), testing::Values(4, 8)));

TEST_P(Kernels, WriteTraceDat) {
  Bytes records = bytes();
  const auto header = [&](std::uint64_t type, std::uint64_t delta) {
    records.number(records.big_endian ? type << 27 | delta : delta << 5 | type, 4);
  };
  for (double last = 0; const auto& [time, record] : events_) {
    const auto delta = static_cast<std::uint64_t>(ms(time - std::exchange(last, time)));
    header(30, delta & 0x7ffffff);
    records.number(delta >> 27, 4);
    header(record.size() / 4, 0);
    records.all += record;
  }
  Bytes file =
      tracing_header("6").number(1, 4).text("options  ").number(13, 2).sized("a guest", 4).number(0, 2);
  file.text("flyrecord").number(4096, 8).number(4096, 8).all.resize(4096);
  file.number(kStoryStart, 8).sized(records.all, word()).all.resize(8192);
  expect_the_runs(file.all);
  EXPECT_THAT(summary_of(file.all)["trace"]["warnings"].dump(), HasSubstr("with 1 guest"));
}

TEST_P(Kernels, WritePerfDataIntoAPipe) {
  constexpr int kTimeCpuAndRaw = 0x484, kAttrSize = 200;
  Bytes file = bytes().number(0x32454c4946524550, 8).number(16, 8);
  const auto record = [&](int type, const std::string& body) {
    file.number(type, 4).number(0, 2).number(8 + body.size(), 2).all += body;
  };
  record(64, bytes()
                 .number(2, 4)
                 .number(kAttrSize, 4)
                 .number(7, 8)
                 .number(1, 8)
                 .number(kTimeCpuAndRaw, 8)
                 .text("", kAttrSize - 32)
                 .all);
  std::string tracing = tracing_header("0.6").all;
  tracing.resize((tracing.size() + 7) / 8 * 8);
  record(66, bytes().number(tracing.size(), 4).all);
  file.all += tracing;
  record(99, "not known");
  for (const std::size_t at : {1, 0, 3, 2})
    record(9, bytes().number(test::at(events_[at].first), 8).number(0, 8).sized(events_[at].second, 4).all);
  expect_the_runs(file.all);
}

// A perf.data of some megabytes, which is read in blocks that its records cross. In the machine's own
// byte order, most of its samples take a shorter way than they do in the other.
class LargePerfData : public ForeignTest {
 protected:
  static constexpr int kLaps = 20'000;

  // In each lap, thread 10 runs for 3 ms on core 0, and thread 11 for 2 ms on core 1. `between` is called
  // after each switch.
  std::string build(bool big_endian, const std::function<void(int lap)>& between = [](int /*lap*/) {}) {
    constexpr int kIdTidTimeCpuAndRaw = 0x10486, kAttrSize = 128;
    file_ = Bytes{big_endian}.number(0x32454c4946524550, 8).number(16, 8);
    Bytes attr = bytes().number(2, 4).number(kAttrSize, 4).number(7, 8).number(1, 8);
    record(64, attr.number(kIdTidTimeCpuAndRaw, 8).text("", kAttrSize - 32).number(5, 8).number(6, 8).all);
    std::string tracing = tracing_header(bytes(), 8, "0.6").all;
    tracing.resize((tracing.size() + 7) / 8 * 8);
    record(66, bytes().number(tracing.size(), 4).all);
    file_.all += tracing;
    for (const int cpu : {0, 1}) {
      for (int lap = 0; lap < kLaps; ++lap) {
        record(9, head(cpu, 0, 5 * lap).sized(raw_switch(bytes(), 8, 0, 0, 10 + cpu), 4).all);
        between(lap);
        record(9,
               head(cpu, 10 + cpu, 5 * lap + 3 - cpu).sized(raw_switch(bytes(), 8, 10 + cpu, 1, 0), 4).all);
      }
    }
    return file_.all;
  }

  Bytes bytes() const { return {file_.big_endian}; }
  Bytes head(int cpu, int tid, double time) const {
    return bytes()
        .number(5 + cpu, 8)
        .number(tid, 4)
        .number(tid, 4)
        .number(at(time), 8)
        .number(cpu, 4)
        .number(0, 4);
  }
  void record(int type, const std::string& body) {
    file_.number(type, 4).number(0, 2).number(8 + body.size(), 2).all += body;
  }

  static void expect_all_runs(const Json& summary) {
    EXPECT_EQ(summary["trace"]["switches"], 4 * kLaps);
    EXPECT_EQ(only(summary["threads"], "tid", 10)["running_ns"], ms(3) * kLaps);
    EXPECT_EQ(only(summary["threads"], "tid", 11)["running_ns"], ms(2) * kLaps);
  }

  Bytes file_;
};

TEST_F(LargePerfData, IsReadWholeAmongRecordsOfAnySize) {
  expect_all_runs(summary_of(build(false, [&](int lap) {
    if (lap % 499 == 0) record(99, std::string(3 * lap + 1, 'x'));
    if (lap % 1000 == 0) record(68, "");
    if (lap != 9000) return;
    // A hardware trace follows its record, and is longer than many blocks.
    record(71, bytes().number(3 << 20, 8).all);
    file_.all.append(3 << 20, 'x');
  })));
}

TEST_F(LargePerfData, DamagedSamplesAreCountedInBothByteOrders) {
  for (const bool big_endian : {false, true}) {
    const Json summary = summary_of(build(big_endian, [&](int lap) {
      if (lap == 100) record(9, head(0, 10, 1).all);
      if (lap == 200) record(9, head(0, 10, 1).number(500, 4).text("shorter than its size").all);
      if (lap == 300) record(9, head(0, 10, 1).sized("shorter than its format", 4).all);
    }));
    expect_all_runs(summary);
    EXPECT_THAT(summary["trace"]["warnings"].dump(), HasSubstr("6 damaged records"));
  }
}

TEST_F(LargePerfData, ACutOneReadsTheSameInBothByteOrders) {
  const auto cut = [&](bool big_endian) { return summary_of(build(big_endian).substr(0, (5 << 20) + 3)); };
  const Json summary = cut(false);
  EXPECT_EQ(summary["trace"]["complete"], false);
  EXPECT_GT(summary["trace"]["switches"], 2 * kLaps);
  EXPECT_EQ(summary, cut(true));
}

std::string deflated(const std::string& plain) {
  std::string packed(compressBound(plain.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
           plain.size());
  return packed.substr(0, size);
}

using Perfetto = ForeignTest;

TEST_F(Perfetto, CompactEventsPackedOrNot) {
  const std::string compact = message(5, "app") + message(5, "hog") +
                              numbers(1, {at(0), ms(2), ms(4), ms(1)}) + numbers(2, {0, 1, 256, 1}) +
                              numbers(3, {10, 20, 10, 20}) + numbers(4, {120, 120, 120, 120}) +
                              numbers(6, {0, 1, 0, 1}) + numbers(7, {at(5)}) + numbers(8, {10}) +
                              numbers(9, {0}) + numbers(10, {120}) + numbers(11, {0});
  const std::string plain = message(1, message(45, message(1, message(3, "5.10.0")))) +
                            message(1, message(1, numbers(1, {0}) + message(4, compact))) +
                            message(1, message(2, message(2, numbers(1, {10}) + numbers(3, {9}))));
  for (const std::string& file :
       {plain, message(1, message(50, deflated(plain))), message(1, message(133, in_zstd(plain)))}) {
    const Json app = named(summary_of(file)["threads"], "app");
    EXPECT_EQ((Json{app["pid"], app["running_ns"], app["sleeping_ns"], app["queued_ns"]}),
              (Json{9, ms(3), ms(3) + 1, ms(1)}));  // a trace ends just after its last event
    EXPECT_EQ(json_of({"timeline", "foreign", "--thread", "app"})["runs"][1]["waker_name"], "hog");
    EXPECT_EQ(summary_of(file)["trace"]["switches"], 4);  // though the first does not say who left
  }
}

TEST_F(Perfetto, WhatIsNotReadIsCounted) {
  const auto switches = [](std::int64_t tid) {
    return message(1, numbers(1, {0}) +
                          message(4, message(5, "app") + numbers(1, {at(0), ms(2)}) + numbers(2, {0, 1}) +
                                         numbers(3, {tid, 0}) + numbers(4, {120, 120}) + numbers(6, {0, 0})));
  };
  const std::string track_event = message(1, message(11, numbers(9, {1})));
  const Json summary = summary_of(message(1, switches(10)) + message(1, switches(77) + numbers(98, {5})) +
                                  track_event + track_event + message(1, message(66, numbers(1, {0}))));
  EXPECT_EQ(summary["threads"].size(), 1U);
  EXPECT_THAT(summary["trace"]["warnings"].dump(),
              testing::AllOf(HasSubstr("2 track events"), HasSubstr("1 stack sample"),
                             HasSubstr("1 packet of other machines")));
}

TEST_F(Perfetto, UnpackingHasALimit) {
  write_file("foreign", message(1, message(133, in_zstd(std::string(80 << 20, '\0')))));
  EXPECT_THAT(schedwhy({"summary", "foreign"}).err, HasSubstr("64 MB at once"));
}

using AtraceFile = ForeignTest;

TEST_F(AtraceFile, CompressedTextIsUnpacked) {
  const std::string text =
      "app-10 [000] 1.000000: sched_switch: prev_comm=app prev_pid=10 prev_prio=120 prev_state=S ==> "
      "next_comm=b next_pid=2 next_prio=120\n";
  EXPECT_EQ(summary_of("capturing trace... done\nTRACE:\n" + deflated(text))["trace"]["switches"], 1);
}

}  // namespace
}  // namespace schedwhy::test
