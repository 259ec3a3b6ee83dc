// Markers in events, timeline and the summary.
#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class MarkListings : public StoryTest {
 protected:
  void SetUp() override {
    tell(R"(
      has 10 game running 0
      has 20 other running 1
      1 0 mark 10 begin physics
      2 0 mark 10 counter bodies 2.5
      3 1 mark 20 instant elsewhere
      4 0 switch 10 slept 0
      5 0 waking 10 0 timer
      6 0 switch 0 preempted 10
      7 0 mark 10 end physics
      8 0 mark 10 frame_end main
      10 end)",
         {.targets = {10}});
  }

  Json spans(const Words& filters = {}) const {
    Json lengths = Json::array();
    const Json timeline = json_of(Words{"timeline"} + filters);
    for (const Json& mark : timeline["marks"]) {
      if (mark["kind"] == "end") lengths.push_back(mark["span_ns"]);
    }
    return lengths;
  }
};

TEST_F(MarkListings, EventsShowThemInEachFormat) {
  EXPECT_THAT(schedwhy({"events"}).out,
              HasSubstr("0.002000     0  mark        game (10)                counter \"bodies\" = 2.5\n"));
  const std::vector<Json> lines = schedwhy({"events", "--kind", "mark", "--format", "json"}).json_lines();
  ASSERT_EQ(lines.size(), 4);
  EXPECT_EQ(lines[1], Json::parse(R"({"event": "mark", "time_ns": 1002000000, "cpu": 0, "pid": 10, "tid": 10,
      "name": "game", "kind": "counter", "origin": "marker", "text": "bodies", "value": 2.5})"));
  EXPECT_FALSE(lines[0].contains("value"));
  const std::string csv = schedwhy({"events", "--kind", "mark", "--format", "csv"}).out;
  EXPECT_THAT(csv, HasSubstr(",kind,origin,text,value,"));
  EXPECT_THAT(csv, HasSubstr(",counter,marker,bodies,2.5,"));
}

TEST_F(MarkListings, TimelinePutsThemBetweenItsRows) {
  EXPECT_EQ(
      schedwhy({"timeline"}).out,
      R"(THREAD               TID  CORE     RELEASE       START         END   QUEUED      RAN  THEN       WOKEN BY / MARKER
game                  10     0                0.001000                                marker     begin "physics"
game                  10     0                0.002000                                marker     counter "bodies" = 2.5
game                  10     0           ?    0.000000    0.004000        ?  4.00 ms  slept      ?
game                  10     0                0.007000                                marker     end "physics" after 6.00 ms
game                  10     0                0.008000                                marker     frame_end "main"
game                  10     0    0.005000    0.006000    0.010000  1.00 ms  4.00 ms  ?          timer
)");
  EXPECT_THAT(schedwhy({"timeline", "--states"}).out, HasSubstr("frame_end \"main\""));
}

TEST_F(MarkListings, TimelineKeepsThemApartInDataAndFiltersThem) {
  const Json timeline = json_of({"timeline"});
  EXPECT_EQ(timeline["runs"].size(), 2);
  EXPECT_EQ(timeline["marks"].size(), 4);
  EXPECT_EQ(std::ranges::count(schedwhy({"timeline", "--format", "csv"}).out, '\n'), 3);
  EXPECT_EQ(json_of({"timeline", "--all"})["marks"].size(), 5);
  EXPECT_EQ(only(json_of({"timeline", "--all", "--cpu", "1"})["marks"], "cpu", 1)["text"], "elsewhere");
  EXPECT_EQ(json_of({"timeline", "--from", "2ms", "--to", "8ms"})["marks"].size(), 2);
  EXPECT_EQ(spans(), Json::array({ms(6)}));
}

TEST_F(MarkListings, UnbalancedSpansAndThoseAcrossALossHaveNoLength) {
  tell(R"(
    has 10 game running 0
    1 0 mark 10 end never-begun
    2 0 mark 10 begin outer
    3 0 mark 10 begin inner
    4 0 mark 10 begin never-ended
    5 0 mark 10 end outer
    7 0 mark 10 end inner
    8 0 mark 10 begin cut
    9 0 marks_lost 1200
    10 0 mark 10 end cut
    11 end)");
  EXPECT_EQ(spans(), Json::array({nullptr, ms(3), ms(4), nullptr}));
  EXPECT_THAT(schedwhy({"summary"}).out, HasSubstr("none lost; 8 markers, and 1,200 lost."));
  for (const Words& command : {Words{"summary"},
                               {"summary", "--format", "json"},
                               {"summary", "--format", "csv"},
                               {"explain"},
                               {"jobs"},
                               {"check", "--cores", "0-1"},
                               {"timeline"},
                               {"events"},
                               {"map"},
                               {"cores"},
                               {"sql", "SELECT 1"},
                               {"export", "--to-format", "csv", "--all"}}) {
    EXPECT_EQ(schedwhy(command).err,
              "schedwhy: warning: the recording lost 1,200 markers. events --kind marks_lost shows where.\n")
        << command.front();
  }
  EXPECT_EQ(json_of({"summary"})["trace"]["lost_marks"], 1200);
  EXPECT_EQ(schedwhy({"events", "--kind", "marks_lost", "--format", "json"}).json()["lost_marks"], 1200);
}

TEST_F(MarkListings, ATraceWithoutThemSaysNothingOfThem) {
  tell("has 10 game running 0\n10 end");
  EXPECT_THAT(schedwhy({"timeline"}).out, Not(HasSubstr("MARKER")));
  EXPECT_THAT(schedwhy({"summary"}).out, Not(HasSubstr("marker")));
  EXPECT_FALSE(json_of({"timeline"}).contains("marks"));
}

}  // namespace
}  // namespace schedwhy::test
