// A small trace, a command, the expected answer.
#include <unistd.h>

#include "base/strings.hpp"
#include "render/escape.hpp"
#include "unit/game_story.hpp"

namespace schedwhy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

const Words kReaders{"summary", "timeline", "map", "events", "cores"};

class Commands : public GameTest {
 protected:
  Words names(const Words& filters) const {
    Words found;
    const Json summary = json_of(Words{"summary"} + filters);
    for (const Json& row : summary["threads"]) found.push_back(row["name"]);
    return found;
  }
};

TEST_F(Commands, SummaryInText) {
  launch_.environment = {"COLUMNS=100"};
  EXPECT_EQ(schedwhy({"summary"}).out, R"(Recorded 100 ms on 2 cores: 9 switches, none lost.

1. render (tid 101) waited 31.0 ms for core 0 at 0.020 s. backup (pid 388) ran for 31.0 ms of that.
   Core 1 was idle for 30.5 ms. render's affinity (0) ruled out core 1. It held up 2 threads, for
   59.0 ms in all.
   Try: Let render use core 1 too, or move backup to it (taskset, or the cpuset).

THREAD  TID  LIFETIME  RUNNING  QUEUED   IDLE  WAITING  WORST QUEUE  SWITCHES  MIGRATIONS  CORES
render  101    100 ms    20.0%   31.0%  49.0%        -      31.0 ms         2           0  0
helper  200   8.00 ms    87.5%   12.5%      -        -      1.00 ms         1           0  1
audio   102    100 ms     4.5%    1.5%  57.0%    37.0%      1.00 ms         2           1  0-1
game    100    100 ms        -       -   100%        -            -         0           0  -

PROCESS  PID  THREADS  LOAD  RUNNING   QUEUED    IDLE  WAITING  WORST QUEUE  MIGRATIONS  CORES
game     100        3  0.24  24.5 ms  32.5 ms  206 ms  37.0 ms      31.0 ms           1  0-1
helper   200        1  0.07  7.00 ms  1.00 ms       -        -      1.00 ms           0  1

CORE   BUSY  BY THESE THREADS   IDLE  SWITCHES
   0  63.0%             24.0%  37.0%         5
   1   7.5%              7.5%  92.5%         4

Next: schedwhy explain --thread 101
      schedwhy map --all --from 0.003s --to 0.067s
)");
}

TEST_F(Commands, SummaryKeepsTheContractsKeys) {
  const Json summary = json_of({"summary"});
  const auto expect_within = [](const Json& object, const Json& expected) {
    for (const auto& [key, value] : expected.items()) EXPECT_EQ(object.at(key), value) << key;
  };
  expect_within(summary["trace"], {{"source", "story"},
                                   {"start_ns", at(0)},
                                   {"end_ns", at(100)},
                                   {"cpus", 2},
                                   {"switches", 9},
                                   {"lost_events", 0},
                                   {"complete", true}});
  expect_within(named(summary["threads"], "render"), {{"pid", 100},
                                                      {"tid", 101},
                                                      {"lifetime_ns", ms(100)},
                                                      {"running_ns", ms(20)},
                                                      {"queued_ns", ms(31)},
                                                      {"sleeping_ns", ms(49)},
                                                      {"blocked_ns", 0},
                                                      {"stopped_ns", 0},
                                                      {"unknown_ns", 0},
                                                      {"throttled_ns", nullptr},
                                                      {"iowait_ns", 0},
                                                      {"queued_max_ns", ms(31)},
                                                      {"voluntary", 2},
                                                      {"involuntary", 0},
                                                      {"migrations", 0},
                                                      {"cores", {0}}});
  expect_within(named(summary["processes"], "game"),
                {{"pid", 100}, {"thread_count", 3}, {"running_ns", ms(24.5)}, {"load", 0.245}});
  expect_within(summary["findings"][0],
                {{"kind", "long_wait"}, {"tid", 101}, {"start_ns", at(20)}, {"duration_ns", ms(31)}});
}

TEST_F(Commands, FiltersChooseThreads) {
  EXPECT_THAT(names({}), UnorderedElementsAre("game", "render", "audio", "helper"));
  EXPECT_THAT(names({"--all"}), testing::Contains("backup"));
  EXPECT_THAT(names({"--thread", "backup"}), ElementsAre("backup"));
  EXPECT_THAT(names({"--thread", "102", "--thread", "ren*"}), ElementsAre("render", "audio"));
  EXPECT_THAT(names({"--pid", "200,388"}), ElementsAre("backup", "helper"));
  EXPECT_THAT(names({"--cpu", "1"}), UnorderedElementsAre("audio", "helper"));
  EXPECT_THAT(names({"--from", "80ms"}), Not(testing::Contains("helper")));
}

TEST_F(Commands, AWindowClipsEveryInterval) {
  const Json render = thread("render", {"--from", "5ms", "--to", "0.03s"});
  EXPECT_EQ(render["lifetime_ns"], ms(25));
  EXPECT_EQ(render["running_ns"], ms(5));
  EXPECT_EQ(render["queued_ns"], ms(10));
  EXPECT_EQ(render["voluntary"], 1);
}

TEST_F(Commands, Timeline) {
  EXPECT_EQ(
      schedwhy({"timeline"}).out,
      R"(THREAD               TID  CORE     RELEASE       START         END   QUEUED      RAN  THEN       WOKEN BY
render               101     0           ?    0.000000    0.010000        ?  10.0 ms  slept      ?
audio                102     1    0.022000    0.022500    0.023000   500 µs   500 µs  slept      IRQ 24
render               101     0    0.020000    0.051000    0.061000  31.0 ms  10.0 ms  slept      timer
audio                102     0    0.060000    0.061000    0.065000  1.00 ms  4.00 ms  slept      render (101)
helper               200     1    0.062000    0.063000    0.070000  1.00 ms  7.00 ms  exited     audio (102)
)");
  const Json run = json_of({"timeline", "--thread", "audio"})["runs"].at(1);
  EXPECT_EQ(run["release_ns"], at(60));
  EXPECT_EQ(run["start_ns"], at(61));
  EXPECT_EQ(run["end_ns"], at(65));
  EXPECT_EQ(run["waker_tid"], 101);
}

TEST_F(Commands, Map) {
  EXPECT_THAT(schedwhy({"map", "--step", "2ms"}).out,
              testing::StartsWith(R"(seconds    |0.000              |0.040              |0.080
core 0     AAAAA.+++++++++++++++++++AAAAAACC.................
core 1     ...........c...................BBBB...............

A render (101)   B helper (200)   C audio (102)
A cell is 2.00 ms.)"));
  Nanos covered = 0;
  const Json map = json_of({"map", "--all"});
  for (const Json& slice : map["slices"])
    covered += slice["end_ns"].get<Nanos>() - slice["start_ns"].get<Nanos>();
  EXPECT_EQ(covered, 2 * ms(100));
}

TEST_F(Commands, EventsShowLifetimesUnderTheNamesOfTheTime) {
  const std::vector<Json> lines =
      schedwhy({"events", "--kind", "fork,exec,exit", "--format", "json"}).json_lines();
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(lines[0]["event"], "fork");
  EXPECT_EQ(lines[0]["name"], "game");
  EXPECT_EQ(lines[0]["parent_tid"], 102);
  EXPECT_EQ(lines[1]["name"], "helper");
  EXPECT_EQ(lines[2]["time_ns"], at(70));
  EXPECT_EQ(schedwhy({"events", "--all", "--kind", "switch", "--format", "json"}).json_lines().size(), 9U);
}

TEST_F(Commands, Cores) {
  const Json game = named(json_of({"cores"})["processes"], "game");
  EXPECT_EQ(game["load"], 0.245);
  EXPECT_EQ(game["migrations"], 1);
  EXPECT_EQ(game["cores"],
            Json::parse(R"([{"cpu": 0, "running_ns": 24000000}, {"cpu": 1, "running_ns": 500000}])"));
  EXPECT_EQ(named(game["threads"], "audio")["moves"], Json::parse(R"([{"from": 1, "to": 0, "count": 1}])"));
  EXPECT_THAT(schedwhy({"cores"}).out, HasSubstr("game (pid 100): load 0.24, migrations 1\n"));
  EXPECT_THAT(schedwhy({"cores", "--format", "csv"}).out,
              HasSubstr("\n100,102,audio,0,4000000,0.040000,1,1\n"));
}

TEST_F(Commands, HistogramCountsEveryWait) {
  int waits = 0;
  const Json summary = json_of({"summary", "--histogram"});
  for (const Json& bar : summary["histogram"]) waits += bar["count"].get<int>();
  EXPECT_EQ(waits, 4);
  EXPECT_THAT(schedwhy({"summary", "--histogram"}).out,
              HasSubstr("4 waits: p50 1.00 ms, p99 31.0 ms, worst 31.0 ms."));
}

TEST_F(Commands, CsvRowsAreAsWideAsTheirHeading) {
  for (const std::string& command : kReaders) {
    const std::string csv = schedwhy({command, "--format", "csv"}).out;
    const auto lines = split(csv, '\n');
    ASSERT_GT(lines.size(), 2U) << command;
    for (const std::string_view line : lines)
      EXPECT_EQ(std::ranges::count(line, ','), std::ranges::count(lines[0], ',')) << line;
  }
}

TEST_F(Commands, TextFitsTheTerminal) {
  launch_.environment = {"NO_COLOR=1"};
  for (const int width : {40, 60, 80, 132}) {
    launch_.terminal_width = width;
    for (const std::string& command : kReaders) {
      const std::string text = schedwhy({command, "--all"}).out;
      EXPECT_THAT(text, Not(HasSubstr("\033")));
      ASSERT_GT(text.size(), 100U);
      for (const std::string_view line : split(text, '\n'))
        EXPECT_LE(display_width(split_once(line, '\r').first), width) << line;
    }
  }
}

TEST_F(Commands, ColourIsForTerminalsAlone) {
  EXPECT_THAT(schedwhy({"summary"}).out, Not(HasSubstr("\033")));
  launch_.terminal_width = 80;
  EXPECT_THAT(schedwhy({"summary"}).out, HasSubstr("\033["));
}

TEST_F(Commands, AClosedPipeEndsThemQuietly) {
  launch_.before_exec = [] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || dup2(ends[1], STDOUT_FILENO) < 0 || close(ends[0]) != 0) _exit(99);
  };
  for (const std::string& command : kReaders) {
    const Outcome outcome = schedwhy({command});
    EXPECT_EQ(outcome.status, 0) << command;
    EXPECT_EQ(outcome.err, "");
  }
}

TEST_F(Commands, AFullDiskUnderTheOutputIsAFailure) {
  const Outcome outcome = run({"sh", "-c", binary_ + " summary >/dev/full"}, launch_);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

TEST_F(Commands, MistakesNameTheirCause) {
  const std::vector<std::tuple<Words, int, std::string>> cases{
      {{"sumary"}, 2, "no command 'sumary'. Did you mean 'summary'?"},
      {{"latency"}, 2, "Did you mean 'sched latency'?"},
      {{"--verison"}, 2, "Did you mean '--version'?"},
      {{"summary", "--theard", "render"}, 2, "Did you mean '--thread'?"},
      {{"summary", "-thread", "render"}, 2, "Did you mean '--thread'?"},
      {{"record", "-pid", "1"}, 2, "Did you mean '--pid'?"},
      {{"record", "--a"}, 2, "'-a'"},
      {{"summary", "--format", "jsno"}, 2, "Did you mean 'json'?"},
      {{"summary", "--nope"}, 2, "no option --nope"},
      {{"summary", "a", "b"}, 2, "'b' is one argument too many"},
      {{"summary", "--thread"}, 2, "--thread needs a value"},
      {{"summary", "--format", "xml"}, 2, "Choose from text, json, csv"},
      {{"summary", "--from", "soon"}, 2, "'soon' is not a time"},
      {{"summary", "--from", "99999999999h"}, 2, "too long"},
      {{"summary", "--from", "2s", "--to", "1s"}, 2, "later than --from"},
      {{"summary", "--cpu", "3-1"}, 2, "not a list of cores"},
      {{"summary", "--pid", "0"}, 2, "'0' is not a pid"},
      {{"summary", "--pid", "me"}, 1, "No thread in this trace matches --pid me"},
      {{"map", "--step", "1ns"}, 2, "at most 2,000,000 cells"},
      {{"events", "--kind", "nap"}, 2, "no kind of event named 'nap'"},
      {{"record"}, 2, "Say what to record"},
      {{"record", "-a", "-p", "1"}, 2, "-a records everything"},
      {{"record", "-d", "0", "-a"}, 2, "more than 0"},
      {{"record", "--buffer-size", "1", "-a"}, 2, "from 4K to 1G"},
      {{"record", "-p", "4194305"}, 1, "no process with pid 4194305"},
      {{"cores", "-d", "1s"}, 2, "Say what to watch"},
      {{"summary", "--thread", "nobody"}, 1, "No thread in this trace matches --thread nobody"},
      {{"summary", "--from", "5s"}, 1, "which lasts 100 ms"},
      {{"summary", "--cpu", "9"}, 1, "no core 9"},
  };
  for (const auto& [arguments, status, words] : cases) {
    const Outcome outcome = schedwhy(arguments);
    EXPECT_EQ(outcome.status, status) << words;
    EXPECT_THAT(outcome.err, HasSubstr(words));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(Commands, EachHasHelpWithExamples) {
  for (const std::string& command : kReaders + Words{"record", "doctor"}) {
    EXPECT_THAT(schedwhy({"--help"}).out, HasSubstr("  " + command + " "));
    EXPECT_THAT(schedwhy({command, "--help"}).out,
                testing::ContainsRegex("Examples:\n  (sudo )?schedwhy " + command));
  }
}

TEST_F(Commands, AHealthyProgramGetsNoFinding) {
  EXPECT_EQ(json_of({"summary", "--thread", "helper"})["findings"], Json::array());
}

TEST_F(Commands, TextStaysShortForThousandsOfThreads) {
  std::string story;
  for (int tid = 1000; tid < 6000; ++tid)
    story += "has " + std::to_string(tid) + " w" + std::to_string(tid) + " queued 0\n";
  tell(story + "50 end");
  EXPECT_LT(std::ranges::count(schedwhy({"summary"}).out, '\n'), 50);
  EXPECT_EQ(json_of({"summary"})["threads"].size(), 5000U);
}

TEST_F(Commands, HostileNamesStayText) {
  tell(R"(
    has 1 a%20b)%20R%20(c queued 0
    has 2 line%0abreak%0d queued 0
    has 3 %1b[31m%c2%9b%e2%80%ae running 0
    has 4 %ff%c3(%ed%a0%80 queued 0
    has 5 =1+2,"x"%5c queued 0
    has 6 %e6%97%a5%e6%9c%ac queued 0
    10 0 switch 3 preempted 2
    20 0 switch 2 preempted 4
    30 0 switch 4 preempted 5
    40 end)");
  EXPECT_THAT(names({}), UnorderedElementsAre("a b) R (c", "line\nbreak\r",
                                              "\033[31m\u009b\xe2\x80"
                                              "\xae",
                                              "\ufffd\ufffd(\ufffd\ufffd\ufffd", "=1+2,\"x\"\\", "日本"));
  for (const std::string& command : kReaders) {
    for (const char* format : {"text", "json", "csv"}) {
      const std::string out = schedwhy({command, "--format", format}).out;
      EXPECT_EQ(out.find_first_of("\033\r\xff\x9b\xae\xed"), std::string::npos) << command << " " << format;
      EXPECT_THAT(out, Not(HasSubstr("\nbreak")));
      EXPECT_THAT(out, HasSubstr("break"));
    }
  }
  EXPECT_THAT(schedwhy({"summary", "--format", "csv"}).out, HasSubstr(R"(,"'=1+2,""x""\",)"));
  EXPECT_THAT(schedwhy({"summary", "--thread", "\033[2Jx"}).err, HasSubstr("\\x1b[2Jx"));
}

}  // namespace
}  // namespace schedwhy::test
