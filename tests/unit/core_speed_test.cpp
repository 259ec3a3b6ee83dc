// Slow clocks, little cores, deep idle states and a Raspberry Pi's firmware, in made-up traces.
#include <fmt/core.h>
#include <linux/perf_event.h>

#include <map>

#include "decode/power_records.hpp"
#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// A marked loop of 40 jobs, with a period of 20 ms.
class CoreSpeed : public StoryTest {
 protected:
  static constexpr int kSlowJob = 30;  // It is released at 610 ms.

  CoreSpeed() {
    options_.targets = {10};
    options_.sees.frequency = options_.sees.idle_exits = true;
    options_.top_frequencies = {1800, 1800};
  }

  void add(double time, const std::string& line) { lines_.emplace(time, line); }

  void tell_loop(double usual, double slow, int slow_cpu = 0, double delay = 0.01) {
    for (int job = 0; job < 40; ++job) {
      const bool is_slow = job == kSlowJob;
      const int cpu = is_slow ? slow_cpu : 0;
      const double release = 10 + 20 * job, start = release + (is_slow ? delay : 0.01);
      add(release, fmt::format("{0} waking 10 {0} timer", cpu));
      add(start, fmt::format("{} switch 0 preempted 10", cpu));
      add(start + 0.001, fmt::format("{} mark 10 frame_start tick", cpu));
      add(start + (is_slow ? slow : usual), fmt::format("{} switch 10 slept 0", cpu));
    }
    std::string story = "has 10 loop sleeping 0\n";
    for (const auto& [time, line] : lines_) story += fmt::format("{:.3f} {}\n", time, line);
    tell(story + "810 end", options_);
  }

  Json worst_stall(const Words& more = {}) const { return json_of(Words{"explain"} + more)["stalls"].at(0); }
  std::string first_finding(const Words& more = {}) const {
    return json_of(Words{"explain"} + more)["findings"].at(0)["text"];
  }
  static double time_of(const Json& stall, const std::string& kind) {
    return only(stall["causes"], "kind", kind)["duration_ns"].get<double>() / kMillisecond;
  }

  StoryOptions options_;
  std::multimap<double, std::string> lines_;
};

TEST_F(CoreSpeed, AJobOnASlowClockIsNotBlamedOnItsCode) {
  add(1, "0 frequency 1800");
  add(500, "0 frequency 600");
  add(505, "0 frequency 1800");
  add(605, "0 frequency 600");
  add(625, "0 frequency 1800");
  // With small chunks, the clock of each job is known only from a checkpoint.
  for (const std::size_t events : {65536, 3}) {
    options_.limits.events = events;
    const auto lines = lines_;
    tell_loop(4, 12);
    lines_ = lines;
    const Json stall = worst_stall();
    EXPECT_EQ(stall["verdict"], "hardware");
    EXPECT_NEAR(time_of(stall, "slow_core"), 8, 0.01);
    EXPECT_NEAR(time_of(stall, "own_work"), 4, 0.01);
    EXPECT_EQ(only(stall["causes"], "kind", "slow_core")["inferred"], true);
    EXPECT_THAT(first_finding(),
                HasSubstr("by a slow clock. Core 0 ran at 600 MHz, against 1.80 GHz for a typical"));
    EXPECT_THAT(stall["advice"].dump(), HasSubstr("governor performance"));
  }
  EXPECT_THAT(json_of({"jobs"}).dump(), HasSubstr("The slowest was probably held back by a slow clock."));
  for (const char* format : {"schedwhy", "ftrace"}) {
    ASSERT_EQ(schedwhy({"export", "--to-format", format, "--from", "100ms", "-o", format}).status, 0);
    EXPECT_EQ(worst_stall({format})["verdict"], "hardware") << format;
  }
}

TEST_F(CoreSpeed, AClockThatIsAlwaysSlowDoesNotExplainOneLongJob) {
  add(1, "0 frequency 600");
  tell_loop(4, 12);
  const Json stall = worst_stall();
  EXPECT_EQ(stall["verdict"], "own_code");
  EXPECT_NEAR(time_of(stall, "own_work"), 12, 0.01);
  EXPECT_THAT(first_finding(), HasSubstr("Core 0 ran at 600 MHz, and can reach 1.80 GHz."));
}

TEST_F(CoreSpeed, NorDoesOneUnderWhichTheJobsBesideItWereAsUsual) {
  add(1, "0 frequency 1800");
  add(585, "0 frequency 600");
  add(625, "0 frequency 1800");
  tell_loop(4, 12);
  EXPECT_EQ(worst_stall()["verdict"], "own_code");
}

TEST_F(CoreSpeed, ItCostsNoMoreThanTheJobsExtraTime) {
  add(1, "0 frequency 1800");
  add(605, "0 frequency 600");
  add(625, "0 frequency 1800");
  tell_loop(4, 7);
  EXPECT_NEAR(time_of(worst_stall(), "slow_core"), 3, 0.01);
}

TEST_F(CoreSpeed, ACoreAtItsOwnTopClockNeedsNoOtherGovernor) {
  options_.top_frequencies = {1800, 600};
  add(1, "0 frequency 1800");
  add(1, "1 frequency 600");
  tell_loop(4, 12, 1);
  EXPECT_THAT(worst_stall()["advice"].dump(), HasSubstr("on the faster cores"));
}

TEST_F(CoreSpeed, AClockThatIsAlwaysSlowExplainsADeadlineThatFullSpeedWouldMeet) {
  add(1, "0 frequency 600");
  tell_loop(12, 12.1);
  EXPECT_EQ(worst_stall({"--deadline", "5ms"})["verdict"], "hardware");
  EXPECT_EQ(worst_stall({"--deadline", "3ms"})["verdict"], "own_code");
}

TEST_F(CoreSpeed, MoreWorkOnASlightlySlowerClockIsStillTheCode) {
  add(1, "0 frequency 1800");
  add(605, "0 frequency 1440");
  add(628, "0 frequency 1800");
  tell_loop(2, 15);
  const Json stall = worst_stall();
  EXPECT_EQ(stall["verdict"], "own_code");
  EXPECT_NEAR(time_of(stall, "slow_core"), 3, 0.01);
}

TEST_F(CoreSpeed, ASampleOfAnIdleCoreSaysNothingOfAJob) {
  for (int time = 5; time < 800; time += 20)
    add(time, time / 20 == kSlowJob || time / 20 == kSlowJob + 1 ? "0 frequency 400 measured"
                                                                 : "0 frequency 1800 measured");
  tell_loop(4, 12);
  EXPECT_EQ(worst_stall()["verdict"], "own_code");
  EXPECT_THAT(first_finding(), Not(HasSubstr("MHz")));
}

TEST_F(CoreSpeed, APolledClockCountsBetweenTwoSamplesThatAgree) {
  for (int time = 5; time < 800; time += 20)
    add(time, time / 20 == kSlowJob || time / 20 == kSlowJob + 1 ? "0 frequency 600 polled"
                                                                 : "0 frequency 1800 polled");
  tell_loop(4, 12);
  EXPECT_EQ(worst_stall()["verdict"], "hardware");
}

TEST_F(CoreSpeed, AJobOnALittleCoreSaysSo) {
  options_.sees.frequency = false;
  options_.top_frequencies = {};
  options_.capacities = {1024, 341};
  tell_loop(4, 12, 1);
  EXPECT_THAT(first_finding(),
              HasSubstr("by a little core. Core 1 is a little core, with 33% of the capacity"));
  EXPECT_THAT(worst_stall()["advice"].dump(), HasSubstr("Keep loop on the faster cores"));
}

TEST_F(CoreSpeed, TheFirmwaresLimitIsNamedThoughTheKernelsClockStays) {
  options_.sees.firmware = true;
  for (const auto& [flags, reason, advice] : {std::tuple(0x50005, "because of low voltage.", "power supply"),
                                              {0x60006, "because of heat.", "Cool the board"}}) {
    lines_ = {{1, "0 frequency 1800"}, {1, "0 firmware 0 0"}, {626, "0 firmware 327680 0"}};
    add(625, fmt::format("0 firmware {} 600", flags));
    tell_loop(4, 12);
    EXPECT_THAT(schedwhy({"explain"}).out, HasSubstr("It was the hardware"));
    EXPECT_THAT(worst_stall().dump(), HasSubstr(reason));
    EXPECT_THAT(worst_stall()["advice"].dump(), HasSubstr(advice));
  }
}

TEST_F(CoreSpeed, AProgramWithNoLoopLearnsWhatTheFirmwareCostIt) {
  options_.sees.firmware = true;
  const auto tell_limit = [this](int clock, int last_sample, const char* ending) {
    std::string story = fmt::format("has 10 encoder running 0\n1 0 frequency {}\n1 0 firmware 0 0\n", clock);
    for (int time = 400; time <= last_sample; time += 100)
      story += fmt::format("{} 0 firmware 327685 600\n", time);
    tell(story + ending + "2000 end", options_);
  };
  tell_limit(1800, 900, "1000 0 firmware 327680 0\n");
  const Json found = json_of({"summary"})["findings"].at(0);
  EXPECT_EQ(found["kind"], "slow_clock");
  EXPECT_EQ(found["severity"], "problem");
  EXPECT_NEAR(found["victims"].at(0)["duration_ns"].get<double>(), 400e6, 70e6);
  EXPECT_THAT(found["text"].get<std::string>(), HasSubstr("because of low voltage, for 30.0% of the time"));
  EXPECT_EQ(json_of({"summary", "--from", "1.1s"})["findings"].size(), 0U);

  // The limit costs nothing while the governor wants no more, and a sample does not hold for ever.
  tell_limit(600, 400, "");
  const Json note = json_of({"summary"})["findings"].at(0);
  EXPECT_EQ(note["victims"].size(), 0U);
  EXPECT_EQ(note["duration_ns"], ms(300));

  // What happened before the recording is no finding.
  tell("has 10 encoder running 0\n1 0 frequency 1800\n1 0 firmware 327680 0\n2000 end", options_);
  EXPECT_EQ(json_of({"summary"})["findings"].size(), 0U);
}

TEST_F(CoreSpeed, AJobThatStartsLateAfterADeepIdleStateSaysSo) {
  add(610.85, "0 idle_exit 3 890");
  tell_loop(0.2, 0.2, 0, 0.9);
  const Words deadline{"--deadline", "1ms"};
  EXPECT_THAT(first_finding(deadline),
              HasSubstr("Core 0 had been in the deep idle state 3, which takes up to 890 µs"));
  EXPECT_THAT(worst_stall(deadline)["advice"].dump(), HasSubstr("out of deep idle states"));
}

TEST_F(CoreSpeed, AnIdleStateThatIsTooEarlyOrTooQuickToMatterIsNotTold) {
  for (const auto& [time, line] : {std::pair(605.0, "0 idle_exit 3 890"), {609.99, "0 idle_exit 2 100"}}) {
    lines_ = {{time, line}};
    tell_loop(4, 12);
    EXPECT_THAT(first_finding(), Not(HasSubstr("idle")));
  }
}

TEST_F(CoreSpeed, AnotherToolsFileHasClocksToo) {
  std::string text;
  const auto line = [&](const char* who, double time, const std::string& event) {
    text += fmt::format("{} [000] d..2. {:.6f}: {}\n", who, 100 + time / 1000, event);
  };
  for (int job = 0; job < 40; ++job) {
    const double release = 20 * job;
    line("<idle>-0", release,
         fmt::format("cpu_frequency: state={} cpu_id=0", job == kSlowJob ? 600000 : 1800000));
    line("<idle>-0", release + 1, "sched_waking: comm=loop pid=10 prio=120 target_cpu=000");
    line("<idle>-0", release + 1.01,
         "sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=loop "
         "next_pid=10 next_prio=120");
    line("loop-10", release + (job == kSlowJob ? 13 : 5),
         "sched_switch: prev_comm=loop prev_pid=10 prev_prio=120 prev_state=S ==> next_comm=swapper/0 "
         "next_pid=0 next_prio=120");
  }
  write_file("trace.txt", text);
  EXPECT_EQ(worst_stall({"trace.txt", "--thread", "loop"})["verdict"], "hardware");

  // The clock may have risen again among the lost events.
  text.insert(text.find('\n', text.find("state=600000")) + 1, "CPU:0 [LOST 5 EVENTS]\n");
  write_file("trace.txt", text);
  EXPECT_THAT(schedwhy({"explain", "trace.txt", "--at", "610ms"}).out, Not(HasSubstr("MHz")));
}

TEST(PowerRecords, GiveClocksAndOnlyTheExitsOfDeepStates) {
  std::vector<std::uint32_t> words;
  const auto sample = [&words](std::uint32_t id, std::uint32_t state, std::uint32_t cpu) {
    const auto time = static_cast<std::uint32_t>(words.size());
    words.insert(words.end(), {PERF_RECORD_SAMPLE, 40U << 16, time, 0, 20, id, 0, state, cpu, 0});
  };
  sample(7, 1'500'000, 3);
  for (const std::uint32_t state : {2U, UINT32_MAX, 1U, UINT32_MAX, UINT32_MAX, 9U, UINT32_MAX, 2U})
    sample(8, state, 1);
  words.insert(words.end(), {PERF_RECORD_LOST, 24U << 16, 0, 0, 5, 0});
  sample(8, UINT32_MAX, 1);

  PowerDecoder decoder(PowerTracepoint{7, 8, 12}, PowerTracepoint{8, 8, 12},
                       {0, 2 * kMicrosecond, 300 * kMicrosecond});
  std::vector<Event> events;
  EXPECT_EQ(decoder.decode(std::as_bytes(std::span(words)), events), 5U);
  ASSERT_EQ(events.size(), 2U);
  EXPECT_EQ(std::pair(events[0].cpu, as_frequency(events[0]).frequency),
            std::pair(CpuId{3}, Megahertz{1500}));
  EXPECT_EQ(as_idle_exit(events[1]).state, 2);
  EXPECT_EQ(as_idle_exit(events[1]).latency(), 300 * kMicrosecond);
}

}  // namespace
}  // namespace schedwhy::test
