// Forms that no recording at hand has, built here from the formats' rules.
#include <fmt/core.h>
#include <protozero/pbf_writer.hpp>
#include <zlib.h>
#include <zstd.h>

#include "unit/foreign.hpp"

namespace schedwhy::test {
namespace {

using protozero::pbf_writer;
using ::testing::HasSubstr;

struct Bytes {
  bool big_endian = false;
  std::string all = {};

  Bytes& number(std::uint64_t value, int size) {
    for (int byte = 0; byte < size; ++byte)
      all += static_cast<char>(value >> 8 * (big_endian ? size - 1 - byte : byte));
    return *this;
  }
  Bytes& text(std::string value, std::size_t size = 0) {
    value.resize(size != 0 ? size : value.size() + 1);
    all += value;
    return *this;
  }
  Bytes& sized(const std::string& value, int size) {
    number(value.size(), size).all += value;
    return *this;
  }
};

// Whether it is big-endian, and the size of its long.
class Kernels : public ForeignTest, public testing::WithParamInterface<std::tuple<bool, int>> {
 protected:
  static Bytes bytes() { return {std::get<0>(GetParam())}; }
  static int word() { return std::get<1>(GetParam()); }

  static std::string switched(int prev, int state, int next) {
    return bytes()
        .number(7, 2)
        .number(0, 2)
        .number(prev, 4)
        .text("app", 16)
        .number(prev, 4)
        .number(120, 4)
        .number(state, word())
        .text("app", 16)
        .number(next, 4)
        .number(120, 4)
        .all;
  }

  static Bytes tracing_header(const char* version) {
    std::string format = "name: sched_switch\nID: 7\nformat:\n";
    int offset = 0;
    for (const auto& [name, size] : {std::pair{"common_type", 2},
                                     {"common_flags", 1},
                                     {"common_preempt_count", 1},
                                     {"common_pid", 4},
                                     {"prev_comm[16]", 16},
                                     {"prev_pid", 4},
                                     {"prev_prio", 4},
                                     {"prev_state", word()},
                                     {"next_comm[16]", 16},
                                     {"next_pid", 4},
                                     {"next_prio", 4}})
      format += fmt::format("\tfield:int {};\toffset:{};\tsize:{};\tsigned:1;\n", name,
                            std::exchange(offset, offset + size), size);
    Bytes file = bytes();
    // The recorder is a 32-bit program, whatever the kernel.
    file.text(std::string("\x17\x08\x44tracing") + version)
        .number(file.big_endian ? 1 : 0, 1)
        .number(4, 1)
        .number(4096, 4);
    file.text("header_page")
        .sized(fmt::format("\tfield: local_t commit;\toffset:8;\tsize:{};\tsigned:1;\n", word()), 8);
    file.text("header_event")
        .sized("", 8)
        .number(0, 4)
        .number(1, 4)
        .text("sched")
        .number(1, 4)
        .sized(format, 8);
    return file.sized("", 4).sized("", 4).sized("", 8);
  }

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
  Bytes file = tracing_header("6").number(1, 4).text("flyrecord").number(4096, 8).number(4096, 8);
  file.all.resize(4096);
  file.number(kStoryStart, 8).sized(records.all, word()).all.resize(8192);
  expect_the_runs(file.all);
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

std::string message(std::uint32_t tag, const std::string& content) {
  std::string bytes;
  pbf_writer(bytes).add_bytes(tag, content);
  return bytes;
}

std::string numbers(std::uint32_t tag, std::initializer_list<std::int64_t> values) {
  std::string bytes;
  pbf_writer writer(bytes);
  if (values.size() == 1) writer.add_int64(tag, *values.begin());
  if (values.size() > 1) writer.add_packed_int64(tag, values.begin(), values.end());
  return bytes;
}

std::string deflated(const std::string& plain) {
  std::string packed(compressBound(plain.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
           plain.size());
  return packed.substr(0, size);
}

std::string in_zstd(const std::string& plain) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  return packed.substr(0, ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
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
    EXPECT_EQ(summary_of(file)["trace"]["switches"], 3);  // the first does not say who left
  }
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

using Lttng = ForeignTest;

TEST_F(Lttng, EventsOfProgramsBecomeMarkers) {
  const auto write_trace = [&](const std::string& domain, const std::string& event, const Bytes& events) {
    std::filesystem::create_directories(path("session/" + domain));
    write_file("session/" + domain + "/metadata", fmt::format(R"(/* CTF 1.8 */
      typealias integer {{ size = 32; align = 8; signed = true; }} := i32;
      trace {{ major = 1; minor = 8; byte_order = le; }};
      env {{ domain = "{}"; tracer_name = "lttng"; kernel_release = "6.1.0"; }};
      clock {{ name = monotonic; freq = 1000; }};
      stream {{
        packet.context := struct {{ integer {{ size = 32; align = 8; }} cpu_id; }};
        event.header := struct {{ integer {{ size = 64; align = 8; map = clock.monotonic.value; }} timestamp; }};
      }};
      event {{ {} }};)",
                                                              domain, event));
    write_file("session/" + domain + "/channel0_0", Bytes().number(0, 4).all + events.all);
  };
  write_trace(
      "kernel",
      R"(name = "sched_switch"; fields := struct { i32 _prev_tid; i32 _prev_state; string _next_comm; i32 _next_tid; i32 _next_prio; };)",
      Bytes()
          .number(1000, 8)
          .number(0, 8)
          .text("app")
          .number(10, 4)
          .number(20, 4)
          .number(1005, 8)
          .number(10, 4)
          .number(1, 4)
          .text("")
          .number(0, 8));
  write_trace("ust", R"(name = "game:frame"; fields := struct { i32 _number; };)",
              Bytes().number(1002, 8).number(1, 4));
  const Json timeline = json_of({"timeline", "session"});
  EXPECT_EQ(
      (Json{timeline["marks"][0]["name"], timeline["marks"][0]["text"], timeline["marks"][0]["time_ns"]}),
      (Json{"app", "game:frame", at(2)}));
  EXPECT_EQ(timeline["runs"][0]["running_ns"], ms(5));
}

}  // namespace
}  // namespace schedwhy::test
