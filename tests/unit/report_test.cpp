// report, folded stacks and explain's functions, on stacks that are written out here.
#include "support/tmux.hpp"
#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// render runs for 10 ms, sleeps for 30, is queued for 2 and runs for 8. audio runs for 50 ms.
constexpr std::string_view kSampledStory = R"(
  has 10 render running 0
  has 20 audio running 1
  1 0 sample 10 4 main;walk;walk;walk
  2 0 sample 10 2 main;walk;draw;+blend
  3 1 sample 20 8 mixer;mix%1b[31m%3b
  10 0 switch 10 slept 0
  10.001 0 leaves 10 main;load;@usleep;!do_nanosleep;!schedule;!__schedule
  40 0 waking 10 0 timer
  42 0 switch 0 preempted 10
  45 0 sample 10 6 main;draw
  50 end)";

class Report : public StoryTest {
 protected:
  void SetUp() override {
    options_.limits.events = 4;  // so that a wait's stack is in another chunk than its end
    options_.sampling = {"cpu-clock", 999, true, true, true};
    tell(kSampledStory, options_);
  }
  Json row(const std::string& symbol, const Words& more = {}) const {
    return only(json_of(Words{"report"} + more)["rows"], "symbol", symbol);
  }
  std::string folded(const Words& more = {}) const {
    return schedwhy(Words{"export", "trace.schedwhy", "--to-format", "folded", "-o", "-"} + more).out;
  }

  StoryOptions options_;
};

TEST_F(Report, CountsARecursionOnce) {
  const Json walk = row("walk");
  EXPECT_EQ(walk["children"], ms(6));
  EXPECT_EQ(walk["self"], ms(4));
  EXPECT_EQ(walk["children_percent"], 30);
}

TEST_F(Report, GivesASampleToTheFunctionThatHoldsTheInstruction) {
  EXPECT_EQ(row("draw")["self"], ms(8));
  EXPECT_EQ(row("blend")["self"], 0);
  EXPECT_EQ(row("blend")["children"], ms(2));
  EXPECT_EQ(row("blend")["inlined"], true);
  EXPECT_THAT(folded({"--no-inline"}), HasSubstr("render;main;walk;draw 1\n"));
}

TEST_F(Report, HasPerfsLayout) {
  const std::string text = schedwhy({"report", "--stdio", "-i", "trace.schedwhy"}).out;
  EXPECT_THAT(text, ContainsRegex("# Children +Self +Command +Shared Object +Symbol\n"));
  EXPECT_THAT(text, ContainsRegex("    60.00% +0.00% +render +app +\\[\\.\\] main\n +\\|\n +---main\n"));
  EXPECT_THAT(text, ContainsRegex("--30.00%--draw\n"));
  EXPECT_THAT(text, Not(HasSubstr("\033")));

  const std::string own = schedwhy({"report", "--no-children", "-g", "--sort", "sym", "-n"}).out;
  EXPECT_THAT(own,
              ContainsRegex("40.00% +2 +\\[\\.\\] draw\n +\\|\n +---draw\n +\\|\n +\\|--30.00%--main\n"));
  EXPECT_THAT(schedwhy({"report", "-g", "none"}).out, Not(HasSubstr("|")));
}

TEST_F(Report, SortsByOtherKeys) {
  const Json rows = json_of({"report", "--sort", "comm"})["rows"];
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(only(rows, "command", "render")["self_percent"], 60);
  const Outcome wrong = schedwhy({"report", "--sort", "symbl"});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, HasSubstr("Did you mean 'symbol'"));
  EXPECT_THAT(schedwhy({"report", "--no-childs"}).err, HasSubstr("--no-children"));
}

TEST_F(Report, WeighsAWaitByItsTime) {
  EXPECT_EQ(folded({"--off-cpu"}),
            "render;main;load;usleep;do_nanosleep;[queued: woken] 2000\n"
            "render;main;load;usleep;do_nanosleep;[sleeping] 30000\n");
  EXPECT_EQ(row("load", {"--off-cpu", "--from", "35ms", "--to", "41ms"})["children"], ms(6));
}

TEST_F(Report, WallTimeAddsUpToTheLifetimes) {
  EXPECT_EQ(json_of({"report", "--wall"})["profile"]["total"], ms(100));
  EXPECT_EQ(row("walk", {"--wall"})["children"], ms(9));  // half of render's samples, so half of its 18 ms
  EXPECT_EQ(row("[not sampled]", {"--wall", "--from", "20ms", "--thread", "audio"})["self"], ms(30));
}

TEST_F(Report, WallTimeKeepsWhatIsUnknown) {
  tell(R"(
    has 10 render running 0
    1 0 switch 10 slept 0
    5 0 switch 0 preempted 10
    9 end)",
       options_);
  EXPECT_EQ(json_of({"report", "--wall"})["profile"]["total"], ms(9));
  EXPECT_EQ(row("[unknown]", {"--wall"})["self"], ms(4));
}

TEST_F(Report, ASliceKeepsTheStackOfAWaitThatIsUnderWay) {
  const std::string window = folded({"--off-cpu", "--from", "20ms"});
  ASSERT_EQ(schedwhy({"export", "--to-format", "schedwhy", "--from", "20ms", "-o", "slice"}).status, 0);
  std::filesystem::rename(path("slice"), path("trace.schedwhy"));
  EXPECT_EQ(folded({"--off-cpu"}), window);
}

TEST_F(Report, AWaitWhoseStackWasLostHasNoOlderOne) {
  tell(R"(
    has 10 render running 0
    1 0 switch 10 slept 0
    1.001 0 leaves 10 main;first
    2 0 waking 10 0 timer
    2 0 switch 0 preempted 10
    3 0 switch 10 blocked 0
    9 end)",
       options_);
  EXPECT_EQ(folded({"--off-cpu"}), "render;[no stack];[blocked] 6000\nrender;main;first;[sleeping] 1000\n");
}

TEST_F(Report, FoldsWithTheThreadFirstAndNamesAsText) {
  EXPECT_EQ(folded(),
            "audio;mixer;mix\\x1b[31m: 1\n"
            "render;main;draw 1\n"
            "render;main;walk;draw;blend 1\n"
            "render;main;walk;walk;walk 1\n");
  EXPECT_EQ(folded({"--from", "40ms", "--with-pid"}), "render-10;main;draw 1\n");
}

TEST_F(Report, ExplainNamesTheFunctionThatWaited) {
  const Json stall = json_of({"explain", "--thread", "render", "--at", "20ms"})["stalls"][0];
  EXPECT_EQ(stall["waited_in"][0]["function"], "load");
  EXPECT_EQ(stall["waited_in"][0]["call"], "usleep");
  EXPECT_EQ(stall["waited_in"][0]["duration_ns"], ms(30));
}

TEST_F(Report, SaysHowToRecordWhatIsMissing) {
  options_.sampling.off_core = false;
  tell(kSampledStory, options_);
  EXPECT_THAT(schedwhy({"report", "--wall"}).err, HasSubstr("sudo schedwhy record -g"));
  tell("has 10 render running 0\n5 end");
  const Outcome outcome = schedwhy({"report"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("record -g"));
  EXPECT_EQ(json_of({"explain", "--at", "1ms"})["stalls"][0]["ran"], nullptr);
}

TEST_F(Report, IsATreeOnATerminal) {
  const Tmux terminal(folder_, 80, 24);
  const auto press = [&](const Words& keys, const std::string& expected) {
    terminal.press(keys);
    return terminal.wait_for(expected);
  };
  terminal.start("schedwhy report");
  terminal.wait_for("^\\+ +60.00% +0.00% +render .* main");
  press({"Enter"}, "^ +\\+ 30.00% walk");
  EXPECT_THAT(press({"t"}, "thread render \\(10\\)"), Not(HasSubstr("audio")));
  EXPECT_THAT(press({"/", "draw", "Enter"}, "rows with 'draw'"), Not(HasSubstr("main")));
  EXPECT_THAT(press({"c"}, "^Callers"), ContainsRegex("30.00% main"));
  press({"Escape"}, "audio");
  press({"q"}, "status=0");
  EXPECT_TRUE(terminal.is_restored());
}

}  // namespace
}  // namespace schedwhy::test
