// CTF folders, built here from the format's rules.
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "import/ctf/library_guard.hpp"
#include "unit/built_bytes.hpp"
#include "unit/foreign.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;

class Ctf : public ForeignTest {
 protected:
  // Times are in milliseconds, and the stream has one kind of event.
  static std::string metadata(const std::string& env, const std::string& in_packet, const std::string& event,
                              const std::string& in_context = "") {
    return fmt::format(R"(/* CTF 1.8 */
      typealias integer {{ size = 32; align = 8; signed = true; }} := i32;
      trace {{ major = 1; minor = 8; byte_order = le; }};
      env {{ {} }};
      clock {{ name = monotonic; freq = 1000; }};
      typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := ticks;
      stream {{
        packet.context := struct {{ ticks timestamp_begin; ticks timestamp_end; {} }};
        event.header := struct {{ ticks timestamp; }};
        event.context := struct {{ {} }};
      }};
      event {{ {} }};)",
                       env, in_packet, in_context, event);
  }

  // The times of the stream's one packet. Babeltrace 2.1 aborts without them.
  static Bytes packet_start() { return Bytes().number(1000, 8).number(2000, 8); }

  void write_trace(const std::string& folder, const std::string& description,
                   const std::string& stream) const {
    std::filesystem::create_directories(path(folder));
    write_file(folder + "/metadata", description);
    write_file(folder + "/channel0_0", stream);
  }

  // Thread 10 runs for 5 ms.
  void write_kernel_trace(const std::string& folder) const {
    Bytes events = packet_start().number(0, 4);
    events.number(1000, 8).number(0, 8).text("app").number(10, 4).number(20, 4);
    events.number(1005, 8).number(10, 4).number(1, 4).text("").number(0, 8);
    write_trace(folder, kernel_metadata_, events.all);
  }

  std::string error_of(const std::string& folder) const {
    const Outcome outcome = schedwhy({"summary", folder});
    EXPECT_NE(outcome.status, 0);
    return outcome.err;
  }

  const std::string core_in_packet_ = "integer { size = 32; align = 8; } cpu_id;";
  const std::string kernel_metadata_ = metadata(
      R"(domain = "kernel"; tracer_name = "lttng"; kernel_release = "6.1.0";)", core_in_packet_,
      R"(name = "sched_switch"; fields := struct { i32 _prev_tid; i32 _prev_state; string _next_comm; i32 _next_tid; i32 _next_prio; };)");
};

TEST_F(Ctf, EventsOfProgramsBecomeMarkersOfTheThreadOnTheCore) {
  write_kernel_trace("session/kernel");
  // With no id, with the kernel's, and with that of a container's pid namespace.
  for (const auto& [context, id] : {std::pair{"other", 0}, {"vtid", 10}, {"vtid", 2}}) {
    write_trace("session/ust",
                metadata(R"(domain = "ust";)", core_in_packet_,
                         R"(name = "game:frame"; fields := struct { i32 _number; };)",
                         fmt::format("i32 _{};", context)),
                packet_start().number(0, 4).number(1002, 8).number(id, 4).number(1, 4).all);
    const Json timeline = json_of({"timeline", "session"});
    const Json& mark = timeline["marks"][0];
    EXPECT_EQ((Json{mark["name"], mark["text"], mark["time_ns"]}), (Json{"app", "game:frame", at(2)})) << id;
    EXPECT_EQ(timeline["runs"][0]["running_ns"], ms(5));
  }
}

TEST_F(Ctf, PerfMayNameTheCoreInEachEventAndRunInAPidNamespace) {
  Bytes events = packet_start();
  const auto add = [&](int time, int cpu, int prev, int next) {
    const int local = prev == 10 ? 2 : prev == 11 ? 3 : 0;
    events.number(time, 8).number(cpu, 4).number(local, 4).number(local != 0 ? 2 : 0, 4).number(prev, 4);
    events.number(prev, 4).number(prev != 0 ? 1 : 0, 4).text("app").number(next, 4);
  };
  add(1000, 0, 0, 10);
  add(1001, 1, 0, 11);
  add(1003, 0, 10, 0);
  add(1008, 1, 11, 0);
  const std::string description =
      metadata(R"(tracer_name = "perf"; release = "6.1.0";)", "", R"(name = "sched:sched_switch";
      fields := struct { i32 perf_cpu; i32 perf_tid; i32 perf_pid; i32 common_pid; i32 prev_pid; i32 prev_state; string next_comm; i32 next_pid; };)");
  write_trace("ctf", description, events.all);
  const Json timeline = json_of({"timeline", "ctf"});
  Json runs;
  for (const Json& run : timeline["runs"]) runs.push_back({run["tid"], run["cpu"], run["running_ns"]});
  EXPECT_EQ(runs, (Json{{10, 0, ms(3)}, {11, 1, ms(7)}}));
  EXPECT_EQ(only(json_of({"summary", "ctf"})["threads"], "tid", 11)["pid"], 10);

  write_file("ctf/metadata", replaced(description, "perf_cpu", "other"));
  EXPECT_THAT(error_of("ctf"), HasSubstr("4 events with no time or no core"));
}

TEST_F(Ctf, MetadataThatIsCutAnywhereIsRefused) {
  write_kernel_trace("ctf");
  const std::size_t size = 37 + kernel_metadata_.size();
  Bytes packet = Bytes().number(0x75d11d57, 4).text("", 20).number(8 * size, 4).number(8 * size, 4);
  packet.number(0, 3).number(1, 1).number(8, 1).all += kernel_metadata_;
  for (const std::string& whole : {kernel_metadata_, packet.all}) {
    write_file("ctf/metadata", whole);
    EXPECT_EQ(json_of({"summary", "ctf"})["trace"]["switches"], 2);
    for (const std::size_t kept : {std::size_t{8}, std::size_t{37}, whole.size() / 2, whole.size() - 1}) {
      write_file("ctf/metadata", whole.substr(0, kept));
      EXPECT_THAT(error_of("ctf"), HasSubstr("metadata is cut short")) << kept;
    }
  }
}

TEST_F(Ctf, APipeForAnIndexIsRefused) {
  write_kernel_trace("ctf");
  std::filesystem::create_directories(path("ctf/index"));
  ASSERT_EQ(mkfifo(path("ctf/index/channel0_0.idx").c_str(), 0600), 0);
  EXPECT_THAT(error_of("ctf"), HasSubstr("is a pipe"));
}

TEST_F(Ctf, EventsOfNoSizeComeToAnEnd) {
  write_trace(
      "ctf",
      R"(/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; event { name = "a"; fields := struct {}; };)",
      "bytes");
  EXPECT_THAT(error_of("ctf"), HasSubstr("damaged"));
}

TEST_F(Ctf, HowTheLibraryEndedIsTold) {
  const auto error_after = [](const std::function<void()>& work) {
    const auto as_result = [&]() -> Result<> {
      work();
      return Ok{};
    };
    return imports::run_guarded(as_result, "ctf").error().message;
  };
  EXPECT_THAT(error_after([] { std::abort(); }), HasSubstr("damaged: the library that reads it crashed"));
  EXPECT_THAT(error_after([] { std::raise(SIGKILL); }), HasSubstr("was killed"));
  const auto run_out_of_memory = [] {
    const rlimit none{};
    setrlimit(RLIMIT_AS, &none);
    std::abort();
  };
  EXPECT_THAT(error_after(run_out_of_memory), HasSubstr("Out of memory"));
  const auto loop = [] {
    const imports::Watchdog watchdog(1);
    for (;;) getppid();
  };
  EXPECT_THAT(error_after(loop), HasSubstr("got stuck"));
}

TEST_F(Ctf, ATraceIsFoundAtAnyDepth) {
  write_kernel_trace("session/1/2/3/4/5/6/7/8/9/10");
  EXPECT_EQ(json_of({"summary", "session"})["trace"]["switches"], 2);
}

TEST_F(Ctf, VersionTwoIsReadOrTheLibraryIsBlamed) {
  const auto integer = [](const Json& roles = nullptr) {
    Json type{{"type", "fixed-length-unsigned-integer"}, {"length", 64}, {"byte-order", "little-endian"}};
    if (!roles.is_null()) type["roles"] = Json::array({roles});
    return type;
  };
  const auto structure = [](std::initializer_list<const char*> names, const Json& type) {
    Json members;
    for (const char* name : names) members.push_back({{"name", name}, {"field-class", type}});
    return Json{{"type", "structure"}, {"member-classes", members}};
  };
  Json packet = structure({"begin", "end", "cpu_id"}, integer());
  packet["member-classes"][0]["field-class"] = integer("default-clock-timestamp");
  packet["member-classes"][1]["field-class"] = integer("packet-end-default-clock-timestamp");
  std::string description;
  for (const Json& part : {
           Json{{"type", "preamble"}, {"version", 2}},
           Json{{"type", "trace-class"}, {"environment", {{"kernel_release", "6.1.0"}}}},
           Json{{"type", "clock-class"}, {"id", "monotonic"}, {"frequency", 1000}},
           Json{{"type", "data-stream-class"},
                {"default-clock-class-id", "monotonic"},
                {"packet-context-field-class", packet},
                {"event-record-header-field-class",
                 structure({"timestamp"}, integer("default-clock-timestamp"))}},
           Json{{"type", "event-record-class"},
                {"name", "sched_switch"},
                {"payload-field-class", structure({"prev_tid", "prev_state", "next_tid"}, integer())}},
       })
    description += "\x1e" + part.dump();
  Bytes events = packet_start();
  for (const int number : {0, 1000, 0, 0, 10, 1005, 10, 1, 0}) events.number(number, 8);
  write_trace("ctf", description, events.all);
  for (const char* name : {"ctf", "ctf/metadata"}) {
    if (shell("pkg-config --atleast-version=2.1 babeltrace2").status == 0) {
      EXPECT_EQ(only(json_of({"summary", name})["threads"], "tid", 10)["running_ns"], ms(5));
    } else {
      EXPECT_THAT(error_of(name), HasSubstr("is CTF 2, which needs libbabeltrace2 2.1"));
    }
  }
}

}  // namespace
}  // namespace schedwhy::test
