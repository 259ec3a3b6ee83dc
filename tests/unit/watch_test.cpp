// The lines of `watch`, from files: they come from the same code as live ones.
#include <fmt/format.h>

#include "unit/game_story.hpp"

namespace schedwhy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// As "20 queued render @0 woken by timer", with the length in ms where there is one.
std::vector<std::string> in_brief(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::vector<std::string> lines;
  for (const Json& line : outcome.json_lines()) {
    const auto text = [](const Json& value) { return value.is_string() ? value.get<std::string>() : "?"; };
    std::string brief = fmt::format("{} {}", (line["time_ns"].get<double>() - kStoryStart) / kMillisecond,
                                    text(line["event"]));
    if (line.contains("tid")) brief += fmt::format(" {} @{}", text(line["name"]), line["cpu"].get<int>());
    if (line["event"] == "queued")
      brief += " " + text(line["reason"]) + " by " + (line["by"].is_null() ? "?" : text(line["by"]["name"]));
    for (const char* key : {"queued_ns", "running_ns"}) {
      if (line.contains(key))
        brief += line[key].is_null() ? " ?" : fmt::format(" {}", line[key].get<double>() / kMillisecond);
    }
    lines.push_back(brief);
  }
  return lines;
}

const Words kWatch{"watch", "trace.schedwhy", "--format", "json"};

class WatchGame : public GameTest {};
class WatchStory : public StoryTest {};

TEST_F(WatchGame, TellsEachWaitWithItsCauseAndTheCoreThatTheWakeUpChose) {
  EXPECT_THAT(in_brief(schedwhy(kWatch + Words{"--queued"})),
              ElementsAre("20 queued render @0 woken by timer", "22 queued audio @1 woken by IRQ 24",
                          "22.5 resumed audio @1 0.5", "51 resumed render @0 31",
                          "60 queued audio @0 woken by render", "61 resumed audio @0 1",
                          "62 queued helper @1 woken by audio", "63 resumed helper @1 1"));
  EXPECT_EQ(schedwhy(kWatch + Words{"--queued", "--from", "59ms"}).json_lines().at(0), Json::parse(R"(
      {"event": "queued", "time_ns": 1060000000, "pid": 100, "tid": 102, "name": "audio", "cpu": 0,
       "reason": "woken", "by": {"tid": 101, "name": "render", "pid": 100, "kind": "task"}})"));
}

TEST_F(WatchGame, WithoutQueuedItTellsEveryChangeOfState) {
  EXPECT_THAT(in_brief(schedwhy(kWatch + Words{"--thread", "render", "--thread", "helper"})),
              ElementsAre("10 slept render @0 ?", "20 released render @0", "51 started render @0 31",
                          "61 slept render @0 10", "62 released helper @1", "63 started helper @1 1",
                          "70 exited helper @1 7"));
  EXPECT_THAT(
      schedwhy({"watch", "trace.schedwhy", "--thread", "backup"}).out,
      HasSubstr("0.051000  slept            0      388      388  backup           ran 39.0 ms, iowait\n"));
  EXPECT_THAT(schedwhy({"watch", "trace.schedwhy", "--format", "csv"}).out,
              HasSubstr("\nreleased,1020000000,100,101,render,0,woken,,timer,,timer,"));
}

TEST_F(WatchGame, ALongWaitIsToldWhenItReachesTheLimitWithWhoHoldsTheCore) {
  const Outcome outcome = schedwhy(kWatch + Words{"--longer-than", "5ms"});
  EXPECT_THAT(in_brief(outcome), ElementsAre("25 still_queued render @0 5", "51 resumed render @0 31"));
  EXPECT_EQ(outcome.json_lines().at(0)["holder"]["name"], "backup");
  EXPECT_THAT(in_brief(schedwhy(kWatch + Words{"--longer-than", "31ms"})), ElementsAre());
}

TEST_F(WatchGame, RefusesWhatDoesNotGoTogether) {
  for (const auto& [arguments, message] : std::vector<std::pair<Words, std::string>>{
           {{"trace.schedwhy", "--reason", "tired"}, "Choose from preempted, woken, throttled"},
           {{"trace.schedwhy", "--longer-than", "soon"}, "--longer-than"},
           {{"trace.schedwhy", "--exec", "true"}, "for watching live"},
           {{"trace.schedwhy", "--metrics", "m.prom"}, "for watching live"},
           {{"trace.schedwhy", "-d", "1s"}, "for watching live"},
           {{"trace.schedwhy", "--", "true"}, "not both"},
           {{"sleep", "1"}, "A command goes after --"},
           {{"--from", "1s"}, "for a file"},
           {{"-a", "-p", "1"}, "leave out the targets"},
           {{"--exec", "true", "--exec-every", "0"}, "10ms or more"},
           {{"--exec-on", "end"}, "needs --exec"},
           {{"--exec", "true", "--exec-on", "end,soon"}, "Choose from start, end"},
           {{"--by", "cgroup"}, "needs --metrics"},
           {{"--metrics", "m.prom", "--queued"}, "prints no lines"},
           {{"--metrics", "m.prom", "--max-series", "3"}, "not a number from"},
       }) {
    const Outcome outcome = schedwhy(Words{"watch"} + arguments);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(WatchStory, SleepingAndBlockingAreNoWaitsAndAReasonPicksWholeWaits) {
  tell(R"(
    has 1 a running 0
    has 2 b sleeping 0
    10 0 waking 2 0 1
    11 0 switch 1 preempted 2
    15 0 switch 2 iowait 1
    20 0 switch 1 slept 0
    30 end)");
  EXPECT_THAT(in_brief(schedwhy(kWatch + Words{"--reason", "preempted"})),
              ElementsAre("11 queued a @0 preempted by b", "15 resumed a @0 4"));
  EXPECT_THAT(in_brief(schedwhy(kWatch + Words{"--reason", "woken"})),
              ElementsAre("10 queued b @0 woken by a", "11 resumed b @0 1"));
  const Outcome blind = schedwhy(kWatch + Words{"--reason", "throttled"});
  EXPECT_EQ(blind.status, 1);
  EXPECT_THAT(blind.err, HasSubstr("cannot tell here when a thread is throttled"));
}

TEST_F(WatchStory, AThreadThatNeverRunsAgainIsToldOnceEvenIfItWasFoundWaiting) {
  tell(R"(
    has 1 hog running 0
    has 2 early queued 0
    has 3 late sleeping 0
    10 0 waking 3 0 timer
    100 end)");
  const std::vector<Json> lines = schedwhy(kWatch + Words{"--longer-than", "20ms"}).json_lines();
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0]["name"], "early");
  EXPECT_EQ(lines[0]["at_least"], true);
  EXPECT_TRUE(lines[0]["reason"].is_null());
  EXPECT_EQ(lines[1]["time_ns"], at(30));
  EXPECT_FALSE(lines[1].contains("at_least"));
}

TEST_F(WatchStory, AWaitWhoseEndWasLostSaysSo) {
  tell(R"(
    has 1 a running 0
    has 2 b sleeping 0
    10 0 waking 2 0 timer
    12 0 loss_begin
    20 0 loss_end 7
    30 0 switch 1 preempted 2
    40 0 switch 1 slept 0  # it cannot have been there
    50 end)");
  const Outcome outcome = schedwhy(kWatch + Words{"--queued"});
  EXPECT_THAT(in_brief(outcome),
              ElementsAre("10 queued b @0 woken by timer", "12 end_unknown b @0 ?", "20 events_lost",
                          "30 queued a @0 preempted by b", "40 end_unknown a @0 ?"));
  const std::vector<Json> lines = outcome.json_lines();
  EXPECT_EQ(lines.at(1)["why"], "lost_events");
  EXPECT_EQ(lines.at(2)["count"], 7);
  EXPECT_EQ(lines.at(4)["why"], "gap");
}

TEST_F(WatchStory, AWakeUpThatRacedWithTheSwitchOutStillMakesAWait) {
  tell(R"(
    has 1 a running 0
    has 2 b running 1
    10 1 waking 1 0 2
    10.1 0 switch 1 slept 0
    18.1 0 switch 0 preempted 1
    30 end)");
  EXPECT_THAT(in_brief(schedwhy(kWatch + Words{"--queued"})),
              ElementsAre("10.1 queued a @0 woken by b", "18.1 resumed a @0 8"));
  EXPECT_THAT(in_brief(schedwhy(kWatch + Words{"--longer-than", "5ms"})),
              ElementsAre("15.1 still_queued a @0 5", "18.1 resumed a @0 8"));
}

TEST_F(WatchStory, ASourceThatSeesOnlyItsTargetsNamesOneThatCameOnAtOnce) {
  tell(R"(
    has 1 a running 0
    has 2 b queued 0
    10 0 switch 1 preempted -
    10 0 switch - preempted 2
    20 0 switch 2 preempted -
    21 0 switch - preempted 1
    30 end)",
       {.sees = {.switches = true}});
  const Outcome outcome = schedwhy(kWatch + Words{"--queued"});
  EXPECT_THAT(in_brief(outcome), ElementsAre("10 queued a @0 preempted by b", "20 queued b @0 preempted by ?",
                                             "21 resumed a @0 11"));
  EXPECT_EQ(outcome.json_lines().at(0)["by"]["inferred"], true);
}

TEST_F(WatchStory, AHostileNameStaysOnItsLine) {
  tell(R"(
    has 1 a%0a%1b[2J%ff sleeping 0
    10 0 waking 1 0 timer
    20 end)");
  EXPECT_THAT(schedwhy({"watch", "trace.schedwhy"}).out, HasSubstr(R"(a\n\x1b[2J\xff)"));
  EXPECT_EQ(schedwhy(kWatch).json_lines().at(0)["name"], "a\n\x1b[2J\uFFFD");
}

}  // namespace
}  // namespace schedwhy::test
