// Files of perf and simpleperf, built here from the formats' rules.
#include <linux/perf_event.h>

#include <map>
#include <sstream>

#include "unit/built_bytes.hpp"
#include "unit/foreign.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;
using Chain = std::vector<std::uint64_t>;

constexpr std::uint64_t kKernel = PERF_CONTEXT_KERNEL, kUser = PERF_CONTEXT_USER, kDeferred = -640;
constexpr std::uint64_t kKernelStart = 0xffffffff81000000;
constexpr std::uint16_t kSwitchOut = PERF_RECORD_MISC_SWITCH_OUT,
                        kPreempted = kSwitchOut | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

struct Stamp {
  double time = 0;  // in milliseconds, or negative for a record that has none
  int pid = 0;
  int tid = 0;
  int cpu = 0;
};
constexpr Stamp kMadeUp{-1};

// Event N has the id N + 1.
struct PerfFile {
  struct Event {
    std::uint32_t type = PERF_TYPE_SOFTWARE;
    std::uint64_t config = PERF_COUNT_SW_CPU_CLOCK;
    bool has_raw = false;
  };
  static constexpr Event kSwitch{PERF_TYPE_TRACEPOINT, 7, true};

  std::vector<Event> events;
  std::map<int, std::string> features = {{4, Bytes().sized(Bytes().text("6.1.0").all, 4).all}};
  std::string data = {};

  static std::string framed(int type, int misc, const std::string& body) {
    return Bytes().number(type, 4).number(misc, 2).number(8 + body.size(), 2).all + body;
  }
  static std::string stamped(const Stamp& stamp) {
    return Bytes()
        .number(stamp.pid, 4)
        .number(stamp.tid, 4)
        .number(stamp.time < 0 ? 0 : at(stamp.time), 8)
        .number(stamp.cpu, 8)
        .all;
  }
  static std::string counted(const Chain& chain) {
    Bytes bytes = Bytes().number(chain.size(), 8);
    for (const std::uint64_t address : chain) bytes.number(address, 8);
    return bytes.all;
  }

  void record(int type, int misc, const Bytes& body, const Stamp& stamp) {
    data += framed(type, misc, body.all + stamped(stamp) + Bytes().number(1, 8).all);
  }
  void sample(int event, const Stamp& stamp, const Chain& chain, const std::string& raw = "") {
    const int mode = chain.empty() || chain[0] == kKernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    data += framed(PERF_RECORD_SAMPLE, mode,
                   Bytes().number(event + 1, 8).all + stamped(stamp) + Bytes().number(ms(1), 8).all +
                       counted(chain) + (raw.empty() ? "" : Bytes().sized(raw, 4).all));
  }
  void switched(int event, const Stamp& stamp, int prev, int next, const Chain& chain = {}) {
    sample(event, stamp, chain, raw_switch({}, 8, prev, prev != 0 ? 1 : 0, next));
  }
  void name(const Stamp& stamp, int pid, int tid, const std::string& text) {
    record(PERF_RECORD_COMM, 0, Bytes().number(pid, 4).number(tid, 4).text(text, 16), stamp);
  }
  void map(int pid, std::uint64_t start, std::uint64_t offset, const std::string& path,
           int misc = PERF_RECORD_MISC_USER, int protection = 5) {
    Bytes body = Bytes().number(pid, 4).number(pid, 4).number(start, 8).number(0x10000, 8).number(offset, 8);
    record(PERF_RECORD_MMAP2, misc, body.text("", 24).number(protection, 8).text(path), kMadeUp);
  }

  std::string bytes() const {
    constexpr std::size_t kHeaderSize = 104, kAttrSize = 80;
    constexpr std::uint64_t kStampsAll = 1 << 18;
    constexpr std::uint64_t kFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                      PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
    Bytes ids, attrs, table;
    for (const Event& event : events) {
      attrs.number(event.type, 4).number(64, 4).number(event.config, 8).number(1, 8);
      attrs.number(kFields | (event.has_raw ? PERF_SAMPLE_RAW : 0), 8)
          .number(0, 8)
          .number(kStampsAll, 8)
          .text("", 16);
      attrs.number(kHeaderSize + ids.all.size(), 8).number(8, 8);
      ids.number(ids.all.size() / 8 + 1, 8);
    }
    const std::size_t data_start = kHeaderSize + ids.all.size() + attrs.all.size();
    std::string bits(32, '\0'), contents;
    for (const auto& [feature, content] : features) {
      bits[feature / 8] = static_cast<char>(bits[feature / 8] | 1 << feature % 8);
      table.number(data_start + data.size() + 16 * features.size() + contents.size(), 8)
          .number(content.size(), 8);
      contents += content;
    }
    Bytes header = Bytes().text("PERFILE2", 8).number(kHeaderSize, 8).number(kAttrSize, 8);
    header.number(kHeaderSize + ids.all.size(), 8).number(attrs.all.size(), 8);
    header.number(data_start, 8).number(data.size(), 8).text("", 16);
    return header.all + bits + ids.all + attrs.all + data + table.all + contents;
  }
};

class PerfData : public ForeignTest {
 protected:
  static PerfFile with_switches() {
    PerfFile file{{{}, PerfFile::kSwitch}};
    file.features[1] = tracing_header({}, 8, "0.6").all;
    return file;
  }

  // Each stack with its weight, a line for each.
  std::string folded() const {
    const Outcome outcome = shell("$0 export foreign --to-format folded -o -");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  // Of a file that has only samples.
  Json trace_of_profile(const PerfFile& file) const {
    write_file("foreign", file.bytes());
    return json_of({"report", "foreign"})["trace"];
  }

  static Json threads_of(const Json& summary) {
    Json threads;
    for (const Json& thread : summary["threads"])
      threads[thread["tid"].dump()] = {thread["pid"], thread["running_ns"]};
    return threads;
  }
};

// Inside, 500 is 2 and its thread 501 is 3. That id is then used again for 502. Thread 3 is outside.
TEST_F(PerfData, APidNamespaceGivesNoPhantomThreads) {
  PerfFile file = with_switches();
  file.name(kMadeUp, 1, 1, "init");
  file.name(kMadeUp, 2, 2, "app");
  file.switched(1, {0}, 0, 500);
  file.sample(0, {0.5, 2, 2}, {kUser, 0x10});
  file.record(PERF_RECORD_FORK, 0, Bytes().number(2, 4).number(2, 4).number(3, 4).number(2, 4), {0.6, 2, 2});
  file.switched(1, {1, 2, 2}, 500, 501);
  file.name({1.5, 2, 3}, 2, 3, "app");
  file.switched(1, {3, 2, 3}, 501, 3);
  file.sample(0, {4}, {kUser, 0x10});
  file.switched(1, {6}, 3, 502);
  file.record(PERF_RECORD_FORK, 0, Bytes().number(2, 4).number(2, 4).number(3, 4).number(2, 4),
              {5.9, 2, 2, 1});
  file.sample(0, {7, 2, 3}, {kUser, 0x10});
  file.switched(1, {10, 2, 3}, 502, 0);
  const Json summary = summary_of(file.bytes());
  EXPECT_EQ(
      threads_of(summary),
      (Json{{"500", {500, ms(1)}}, {"501", {500, ms(2)}}, {"3", {nullptr, ms(3)}}, {"502", {500, ms(4)}}}));
  EXPECT_THAT(summary["trace"]["warnings"].dump(), HasSubstr("pid namespace"));
  Json sampled;
  std::istringstream lines(schedwhy({"events", "foreign", "--format", "json"}).out);
  for (Json event; (lines >> std::ws).good() && lines >> event;) {
    if (event["event"] == "sample") sampled.push_back(event["tid"]);
  }
  EXPECT_EQ(sampled, (Json{500, 3, 502}));
}

TEST_F(PerfData, ItsTextFromAPidNamespaceHasTheRightWakers) {
  const Json summary = summary_of(R"(
swapper 0/0 [000] 1.000000: sched:sched_switch: swapper/0:0 [120] R ==> disk:2 [120]
swapper 0/0 [000] 1.001000: sched:sched_waking: comm=app pid=500 prio=120 target_cpu=000
swapper 0/0 [000] 1.002000: sched:sched_switch: disk:2 [120] S ==> app:500 [120]
    app 2/2 [000] 1.003000: sched:sched_waking: comm=worker pid=501 prio=120 target_cpu=000
    app 2/2 [000] 1.005000: sched:sched_switch: app:500 [120] S ==> worker:501 [120]
 worker 2/3 [000] 1.009000: sched:sched_switch: worker:501 [120] S ==> swapper/0:0 [120]
)");
  EXPECT_EQ(threads_of(summary),
            (Json{{"2", {nullptr, ms(2)}}, {"500", {500, ms(3)}}, {"501", {500, ms(4)}}}));
  EXPECT_EQ(json_of({"timeline", "foreign", "--thread", "app"})["runs"][0]["waker_name"], "disk");
  EXPECT_EQ(json_of({"timeline", "foreign", "--thread", "worker"})["runs"][0]["waker_name"], "app");
}

TEST_F(PerfData, ThreadsOutsideAPidNamespaceAreNotTakenForIdleTime) {
  for (const bool is_nested : {false, true}) {
    PerfFile file{{{}}};
    file.record(PERF_RECORD_SWITCH_CPU_WIDE, kPreempted, Bytes().number(0, 8), {0, 2, 2});
    // The idle task never sleeps.
    file.record(PERF_RECORD_SWITCH_CPU_WIDE, is_nested ? kSwitchOut : kPreempted,
                Bytes().number(2, 4).number(2, 4), {5});
    file.record(PERF_RECORD_SWITCH_CPU_WIDE, kSwitchOut, Bytes().number(0, 8), {6, 2, 2});
    const Json summary = summary_of(file.bytes());
    EXPECT_EQ(summary["cores"][0]["idle_ns"].get<Nanos>() / ms(1), is_nested ? 0 : 5);
    EXPECT_EQ(threads_of(summary), (Json{{"2", {2, ms(1)}}}));
  }
}

TEST_F(PerfData, DeferredChainsJoinTheirSamples) {
  PerfFile file{{{}}};
  file.name(kMadeUp, 10, 10, "app");
  file.map(10, 0x10000, 0, "app.so");
  const auto chain = [&](const Stamp& stamp, std::uint64_t cookie, const Chain& addresses) {
    file.record(22, PERF_RECORD_MISC_USER,
                {false, Bytes().number(cookie, 8).all + PerfFile::counted(addresses)}, stamp);
  };
  // The thread moves to a core whose buffer is written first, rounds after its samples.
  file.sample(0, {1, 10, 10}, {kKernel, 0x900, kDeferred, 71});
  file.sample(0, {2, 10, 10}, {kKernel, 0x900, kDeferred, 71});
  for (int round = 0; round < 3; ++round) file.data += PerfFile::framed(68, 0, "");
  chain({4, 10, 10, 1}, 71, {0x10010, 0x10021});
  file.sample(0, {3, 10, 10}, {kKernel, 0x900, kDeferred, 71});
  // On its way out of the kernel, in user space, and with a chain that never comes.
  file.sample(0, {5, 10, 10, 1}, {kKernel, 0x900, kDeferred, 71});
  file.sample(0, {6, 10, 10, 1}, {kDeferred, 72});
  chain({7, 10, 10, 1}, 72, {0x10030});
  file.sample(0, {8, 10, 10, 1}, {kKernel, 0x900, kDeferred, 73});
  EXPECT_THAT(trace_of_profile(file)["warnings"].dump(), HasSubstr("1 stack has only the kernel's part"));
  const std::string stitched = folded();

  PerfFile plain{{{}}};
  plain.name(kMadeUp, 10, 10, "app");
  plain.map(10, 0x10000, 0, "app.so");
  for (const double time : {1, 2, 3, 5})
    plain.sample(0, {time, 10, 10}, {kKernel, 0x900, kUser, 0x10010, 0x10021});
  plain.sample(0, {6, 10, 10}, {kUser, 0x10030});
  plain.sample(0, {8, 10, 10}, {kKernel, 0x900});
  write_file("foreign", plain.bytes());
  EXPECT_EQ(stitched, folded());
  EXPECT_THAT(stitched, HasSubstr("app.so"));
}

TEST_F(PerfData, DeferredChainsJoinTheirSamplesInText) {
  write_file("foreign",
             "app 10 [000] 1.001000: 1 cpu-clock:\n"
             "\tffffffff81000100 vfs_read+0x4 ([kernel.kallsyms])\n"
             "\t       300000002 (cookie) ([unknown])\n\n"
             "app 10 [000] 1.002000: DEFERRED CALLCHAIN [cookie: 300000002]\n"
             "\t    7fbf32baab70 load+0x1 (/app)\n"
             "\t    7fbf32baac70 main+0x1 (/app)\n\n"
             "app 10 [000] 1.003000: 1 cpu-clock:\n"
             "\tffffffff81000200 vfs_write+0x4 ([kernel.kallsyms])\n"
             "\t       500000002 (cookie) ([unknown])\n\n");
  EXPECT_THAT(folded(),
              testing::AllOf(HasSubstr("app;main;load;vfs_read 1\n"), HasSubstr("app;vfs_write 1\n")));
  EXPECT_THAT(json_of({"report", "foreign"})["trace"]["warnings"].dump(),
              HasSubstr("1 stack has only the kernel's part"));
}

TEST_F(PerfData, TextThatWaitedForDeferredChainsIsPutInOrder) {
  const auto switched = [](const char* time, int prev, int next) {
    return fmt::format(
        "app {} [000] {}: sched:sched_switch: app:{} [120] {} ==> app:{} [120]\n"
        "\tffffffff81000100 schedule+0x4 ([kernel.kallsyms])\n\n",
        prev, time, prev, prev != 0 ? "S" : "R", next);
  };
  // A thread's switch is printed only once it has come back.
  const std::string text = switched("1.000000", 0, 10) + switched("1.009000", 0, 10) +
                           switched("1.002000", 10, 0) + switched("1.012000", 10, 0);
  const Json summary = summary_of(text);
  EXPECT_EQ(threads_of(summary), (Json{{"10", {nullptr, ms(5)}}}));
  EXPECT_EQ(summary["trace"]["warnings"], Json::array());
  write_file("foreign", text + switched("1.001000", 10, 0));
  EXPECT_THAT(schedwhy({"summary", "foreign"}).err, HasSubstr("run backwards"));
}

TEST_F(PerfData, BigAndLittleCoresShareAProfileAndOtherEventsAreCounted) {
  PerfFile file{{{4, 0x3c}, {10, 0x3c}, {4, 0xc0}}};
  Bytes names = Bytes().number(3, 4).number(0, 4);
  for (const char* name : {"cpu_core/cycles/", "cpu_atom/cycles/", "cpu_core/instructions/"})
    names.number(0, 4).sized(name, 4);
  file.features[12] = names.all;
  for (double time = 0; const int event : {0, 1, 1, 2, 2})
    file.sample(event, {++time, 10, 10}, {kUser, 0x10});
  const Json trace = trace_of_profile(file);
  EXPECT_EQ(trace["samples"], 3);
  EXPECT_THAT(trace["warnings"].dump(), HasSubstr("not the 2 samples of cpu_core/instructions/"));
}

TEST_F(PerfData, TheFolderOfSeveralRecordingThreadsIsOneTrace) {
  std::filesystem::create_directories(path("folder"));
  PerfFile file = with_switches();
  file.features[24] = Bytes().number(1, 8).all;
  file.name(kMadeUp, 10, 10, "app");
  write_file("folder/data", file.bytes());
  EXPECT_THAT(schedwhy({"summary", "folder"}).err, HasSubstr("data.0 is not beside it"));
  for (const int cpu : {0, 1}) {
    file.data.clear();
    file.switched(1, {0, 0, 0, cpu}, 0, 10 + cpu);
    file.switched(1, {2.0 + cpu, 10, 10 + cpu, cpu}, 10 + cpu, 0);
    write_file(fmt::format("folder/data.{}", cpu),
               cpu == 0 ? file.data : PerfFile::framed(81, 0, in_zstd(file.data)));
  }
  for (const char* name : {"folder", "folder/data"})
    EXPECT_EQ(threads_of(json_of({"summary", name})), (Json{{"10", {10, ms(2)}}, {"11", {10, ms(3)}}}));
}

class Simpleperf : public PerfData {
 protected:
  static constexpr int kFiles = 128, kMetaInfo = 129, kFileMessages = 132;
  enum FileType : std::uint8_t { kKernelFile, kModule, kElf, kDex, kSymbolMap };
  struct Symbols {
    std::string path;
    FileType type;
    std::int64_t first_address;
    std::int64_t first_offset;
    std::uint64_t address;  // of its one function, which is 16 bytes long
    std::string name;
  };

  static std::string meta_info(const std::string& counts = "sample_record_count=1") {
    Bytes info = Bytes().text("event_type_info").text("cpu-clock,1,0\nsched:sched_switch,2,7");
    return info.text("system_wide_collection").text("false").text("record_stat").text(counts).all;
  }

  static std::string entry_of(int feature, const Symbols& file) {
    if (feature == kFileMessages) {
      const std::string symbol =
          numbers(1, {static_cast<std::int64_t>(file.address)}) + numbers(2, {16}) + message(3, file.name);
      return message(1, file.path) + numbers(2, {file.type}) + numbers(3, {file.first_address}) +
             message(4, symbol) +
             (file.type == kElf || file.type == kModule
                  ? message(file.type == kElf ? 6 : 7, numbers(1, {file.first_offset}))
                  : "");
    }
    Bytes entry = Bytes().text(file.path).number(file.type, 4).number(file.first_address, 8);
    entry.number(1, 4).number(file.address, 8).number(16, 4).text(file.name);
    if (file.type == kDex) entry.number(0, 4);
    if (file.type == kElf || file.type == kModule) entry.number(file.first_offset, 8);
    return entry.all;
  }

  // In two pieces, as it writes a record that is too long for one.
  static std::string split(int type, const std::string& body) {
    const std::string whole = PerfFile::framed(type, 0, body);
    return PerfFile::framed(32772, 0, whole.substr(0, 20)) + PerfFile::framed(32772, 0, whole.substr(20)) +
           PerfFile::framed(32773, 0, "");
  }
};

TEST_F(Simpleperf, ItsSymbolsNameEveryKindOfCode) {
  const Symbols files[] = {
      {"[kernel.kallsyms]", kKernelFile, 0, 0, kKernelStart + 0x100, "vfs_read"},
      {"/vendor/disk.ko", kModule, 0x40, 0x1000, 0x50, "disk_read"},
      {"/system/libgame.so", kElf, 0x5000, 0x4000, 0x5100, "_ZN4Game4stepEf"},
      {"/data/base.vdex", kDex, 0, 0, 0x2200, "Main.draw"},
      {"/data/jit_cache:0-99", kElf, 0x77, 0, 0x50300, "Main.loop"},
      {"perf-10.map", kSymbolMap, 0, 0, 0x70000, "script"},
  };
  for (const int feature : {kFiles, kFileMessages}) {
    PerfFile file{{{}}};
    file.features[kMetaInfo] = meta_info();
    for (const Symbols& symbols : files)
      file.features[feature] += Bytes().sized(entry_of(feature, symbols), 4).all;
    file.name(kMadeUp, 10, 10, "app");
    file.map(-1, kKernelStart, 0, files[0].path, PERF_RECORD_MISC_KERNEL);
    file.map(-1, kKernelStart + 0x20000, 0, files[1].path, PERF_RECORD_MISC_KERNEL);
    file.map(10, 0x10000, 0x4000, files[2].path);
    file.map(10, 0x30000, 0x2000, files[3].path, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA);
    file.map(10, 0x50000, 0x123, files[4].path, PERF_RECORD_MISC_USER, 0x4000);
    // Each caller's address is the first of its function: simpleperf has already stepped back to the call.
    file.sample(
        0, {1, 10, 10},
        {kKernel, kKernelStart + 0x21010, kKernelStart + 0x100, kUser, 0x10100, 0x30200, 0x50300, 0x70000});
    EXPECT_EQ(trace_of_profile(file)["warnings"], Json::array());
    EXPECT_THAT(folded(), HasSubstr("app;script;Main.loop;Main.draw;Game::step;vfs_read;disk_read "));

    file.features[feature].pop_back();
    EXPECT_THAT(trace_of_profile(file)["warnings"].dump(), HasSubstr("symbols are damaged"));
  }
}

TEST_F(Simpleperf, OldVersionsHaveTheirSymbolsInRecords) {
  PerfFile file{{{}}};
  file.data = split(32769, Bytes().sized("ffffffff81000100 T vfs_read\n", 4).all);
  file.map(-1, kKernelStart, 0, "[kernel.kallsyms]", PERF_RECORD_MISC_KERNEL);
  file.map(10, 0x10000, 0x4000, "/system/libgame.so");
  file.data += PerfFile::framed(
      32770, 0, Bytes().number(kElf, 8).number(5, 8).number(0x5000, 8).text("/system/libgame.so").all);
  file.data +=
      PerfFile::framed(32771, 0, Bytes().number(0x5100, 8).number(16, 8).number(5, 8).text("step").all);
  file.sample(0, {1, 10, 10}, {kKernel, kKernelStart + 0x104, kUser, 0x10104});
  write_file("foreign", file.bytes());
  EXPECT_THAT(folded(), HasSubstr(";step;vfs_read"));
}

TEST_F(Simpleperf, TimeOffTheCoreHasItsStack) {
  // The formats are in a record of its own, in one with perf's number, or missing as in an app's recording.
  for (const int formats : {32777, 66, 0}) {
    PerfFile file{{{}, {PERF_TYPE_TRACEPOINT, 7, formats != 0}}};
    file.features[kMetaInfo] = meta_info("userspace_lost_samples=3,userspace_lost_non_samples=2");
    file.features[kFileMessages] =
        Bytes().sized(entry_of(kFileMessages, {"/app", kElf, 0, 0, 0x100, "nap"}), 4).all;
    const std::string tracing = Bytes().sized(tracing_header({}, 8, "0.5").all, 4).all;
    if (formats != 0) file.data = formats == 66 ? PerfFile::framed(66, 0, tracing) : split(formats, tracing);
    file.name(kMadeUp, 10, 10, "app");
    file.map(10, 0x10000, 0, "/app");
    file.record(PERF_RECORD_SWITCH, 0, {}, {0, 10, 10});
    // On a core that came online later, the event has a new id.
    file.data += PerfFile::framed(32774, 0, Bytes().number(1, 8).number(1, 8).number(9, 8).all);
    file.sample(8, {1.9, 10, 10}, {kUser, 0x10104}, formats != 0 ? raw_switch({}, 8, 10, 1, 0) : "");
    file.record(PERF_RECORD_SWITCH, kSwitchOut, {}, {2, 10, 10});
    file.record(PERF_RECORD_SWITCH, 0, {}, {9, 10, 10});
    file.record(PERF_RECORD_SWITCH, kSwitchOut, {}, {10, 10, 10});
    const Json summary = summary_of(file.bytes());
    EXPECT_EQ(threads_of(summary), (Json{{"10", {10, ms(3)}}})) << formats;
    const Json& trace = summary["trace"];
    EXPECT_EQ((Json{trace["complete"], trace["lost_events"], trace["warnings"]}),
              (Json{true, 2,
                    Json::array({"the recording lost 3 stacks.",
                                 "the recording lost 2 events. timeline --states shows where."})}))
        << formats;
    EXPECT_EQ(trace["lost_samples"], 3);
    const Json waits = json_of({"report", "foreign", "--off-cpu"});
    EXPECT_EQ(only(waits["rows"], "symbol", "nap")["children"], ms(7)) << formats;
  }
}

TEST_F(Simpleperf, ItsReportOfSamplesIsRead) {
  const auto sample = [](double time, std::int64_t event, std::int64_t symbol) {
    return message(1, numbers(1, {at(time)}) + numbers(2, {10}) +
                          message(3, numbers(1, {0x100 + symbol}) + numbers(2, {0}) + numbers(3, {symbol})) +
                          message(3, numbers(1, {0x300}) + numbers(2, {0}) + numbers(3, {0})) +
                          numbers(4, {ms(1)}) + numbers(5, {event}));
  };
  const auto switched = [](double time, std::int64_t on) {
    return message(6, numbers(1, {on}) + numbers(2, {at(time)}) + numbers(3, {10}));
  };
  Bytes file = Bytes().text("SIMPLEPERF", 10).number(1, 2);
  for (const std::string& record :
       {message(5, message(1, "cpu-clock") + message(1, "sched:sched_switch")), switched(0, 1),
        sample(1, 0, 1), sample(1.9, 1, 2), switched(2, 0), switched(9, 1), switched(10, 0),
        message(3, numbers(1, {0}) + message(2, "/app") + message(3, "main") + message(3, "step") +
                       message(3, "nap")),
        message(4, numbers(1, {10}) + numbers(2, {9}) + message(3, "app"))})
    file.sized(record, 4);
  EXPECT_EQ(summary_of(file.all)["trace"]["complete"], false);
  const Json summary = summary_of(file.number(0, 4).all);
  EXPECT_EQ(summary["trace"]["complete"], true);
  EXPECT_EQ(threads_of(summary), (Json{{"10", {9, ms(3)}}}));
  EXPECT_THAT(folded(), HasSubstr("app;main;step "));
  EXPECT_EQ(only(json_of({"report", "foreign", "--off-cpu"})["rows"], "symbol", "nap")["children"], ms(7));
}

}  // namespace
}  // namespace schedwhy::test
