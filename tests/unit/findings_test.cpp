// Which stalls become findings, in which order, and with which keys.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class FindingList : public StoryTest {
 protected:
  // Those of `summary`, which `explain` must share however many stalls it shows.
  Json findings(const Words& options = {}) const {
    const Json list = json_of(Words{"summary"} + options)["findings"];
    for (const char* top : {"1", "1000"})
      EXPECT_EQ(json_of(Words{"explain", "--top", top} + options)["findings"], list) << "--top " << top;
    const Json explained = json_of(Words{"explain"} + options);
    std::size_t place = 0;
    for (const Json& finding : list) {
      if (finding["start_ns"].is_null()) continue;
      for (const char* key : {"tid", "start_ns", "duration_ns"})
        EXPECT_EQ(explained["stalls"].at(place)[key], finding[key]) << key << " of stall " << place;
      ++place;
    }
    EXPECT_EQ(explained["notable"], place > 0);
    return list;
  }

  // As "long_wait app by hog, contention -".
  std::string gist(const Words& options = {}) const {
    std::vector<std::string> parts;
    for (const Json& finding : findings(options)) {
      parts.push_back(finding["kind"].get<std::string>() + " " +
                      (finding["name"].is_null() ? "-" : finding["name"].get<std::string>()));
      if (!finding["by"].is_null()) parts.back() += " by " + finding["by"]["name"].get<std::string>();
    }
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  // A loop on core 0 that a timer releases each `period`. `work` gives the length of each job.
  static std::string loop(int jobs, double period, const std::function<double(int)>& work, bool marked) {
    std::string story;
    double now = 1;
    for (int job = 0; job < jobs; ++job) {
      story += fmt::format("{0:.3f} 0 waking 10 0 timer\n{0:.3f} 0 switch 0 preempted 10\n", now);
      const double end = now + work(job);
      if (marked) story += fmt::format("{:.3f} 0 mark 10 frame_end loop\n", end - 0.002);
      story += fmt::format("{:.3f} 0 switch 10 slept 0 sleep\n", end);
      now += period * std::ceil(work(job) / period);
    }
    return story;
  }

  // More switches than a trace may have to be searched thoroughly in any case. They take 120 ms of core 1.
  static std::string many_switches(double from) {
    std::string story;
    for (int turn = 0; turn < 60'000; ++turn) {
      story += fmt::format("{0:.3f} 1 waking {2} 1 {1}\n{0:.3f} 1 switch {1} slept {2}\n",
                           from + 0.002 * turn, 50 + turn % 2, 51 - turn % 2);
    }
    return story;
  }
};

TEST_F(FindingList, ALongBlockIsOne) {
  tell(R"(
    has 10 app running 0
     10 0 switch 10 iowait 0 sync
    510 0 waking 10 0 irq
    510 0 switch 0 preempted 10
    600 end)");
  EXPECT_EQ(gist(), "long_wait app, io_wait app");
  const Json block = findings().at(0);
  EXPECT_THAT(block["text"].get<std::string>(), HasSubstr("app (pid 10) was blocked for 500 ms at 0.010 s."));
  EXPECT_EQ(block["severity"], "problem");
  EXPECT_EQ(block["duration_ns"], ms(500));
  EXPECT_TRUE(block.at("object").is_null());
  EXPECT_EQ(
      block["victims"],
      Json::parse(R"([{"pid": 10, "tid": 10, "name": "app", "title": null, "duration_ns": 500000000}])"));
  EXPECT_THAT(schedwhy({"summary"}).out, Not(HasSubstr("Nothing stands out")));
}

TEST_F(FindingList, AThreadThatOnlySleptForTheStalledOneIsAVictim) {
  tell(R"(
    has 10 worker running 0 0
    has 20 feeder running 1 1
    has 30 hog sleeping 1 1
     1 0 switch 10 slept 0
     5 1 waking 30 1 timer
     5 1 switch 20 preempted 30
    45 1 switch 30 slept 20
    46 1 waking 10 0 20
    46 0 switch 0 preempted 10
    50 end)");
  EXPECT_EQ(gist(), "long_wait feeder by hog");
  const Json victims = findings().at(0)["victims"];
  ASSERT_EQ(victims.size(), 2);
  EXPECT_EQ(victims[1]["name"], "worker");
  EXPECT_EQ(gist({"--thread", "worker"}), "long_wait worker by hog");
}

TEST_F(FindingList, TheLongestWaitForACoreIsNamedBesideAFarLongerBlock) {
  tell(R"(
    has 10 writer running 0
    has 20 audio running 1 1
    has 30 hog sleeping 1 1
      1 0 switch 10 blocked 0
      5 1 waking 30 1 timer
      5 1 switch 20 preempted 30
      9 1 switch 30 slept 20
    301 0 waking 10 0 irq
    301 0 switch 0 preempted 10
    310 end)");
  EXPECT_EQ(gist(), "long_wait writer, long_wait audio by hog");
}

TEST_F(FindingList, ASlowJobIsOneWhetherItIsMarkedOrInferred) {
  for (const bool marked : {false, true}) {
    tell("has 10 app sleeping 0\n" +
             loop(
                 40, 20, [](int job) { return job == 25 ? 15 : 2; }, marked) +
             "800 end",
         {.targets = {10}});
    EXPECT_EQ(gist(), "slow_job app by app") << marked;
    EXPECT_EQ(json_of({"explain", "--deadline", "10ms"})["findings"].at(0)["kind"], "missed_deadline")
        << marked;
  }
}

TEST_F(FindingList, OnlyAMarkedLoopHasItsPeriodAsADeadline) {
  for (const bool marked : {false, true}) {
    tell("has 10 app sleeping 0\n" +
             loop(
                 40, 20, [](int job) { return job == 25 ? 50 : 2; }, marked) +
             "840 end",
         {.targets = {10}});
    EXPECT_EQ(gist(), marked ? "missed_deadline app by app" : "freeze app by app");
    EXPECT_EQ(findings().at(0)["count"], 1);
    EXPECT_THAT(schedwhy({"explain"}).out, Not(HasSubstr("deadline")));
  }
}

TEST_F(FindingList, ALoopThatNeverRestsDoesNotMissItsPeriodByChance) {
  std::string story = "has 10 app running 0\n";
  double now = 0;
  for (int job = 0; job < 60; ++job)
    story += fmt::format("{:.3f} 0 mark 10 frame_end loop\n", now += 10 + 0.1 * (job % 7));
  tell(story + fmt::format("{:.3f} end", now + 1), {.targets = {10}});
  EXPECT_EQ(gist(), "");
}

TEST_F(FindingList, ALargeTraceLosesNone) {
  const std::string pair = "has 50/10 ping running 1\nhas 51/10 pong sleeping 1\n";
  tell(pair + "has 10 app sleeping 0\n" +
           loop(
               40, 20, [](int job) { return job == 25 ? 15 : 2; }, false) +
           many_switches(810) + "930 end",
       {.targets = {10}});
  EXPECT_EQ(gist(), "slow_job app by app");

  tell(pair + "has 10 app running 0\n0.001 0 switch 10 blocked 0\n" + many_switches(0.002) +
           "120.1 0 waking 10 0 irq\n120.1 0 switch 0 preempted 10\n121 end",
       {.targets = {10}});
  EXPECT_EQ(gist(), "long_wait app");
}

TEST_F(FindingList, ALargeTraceShowsAJobThatManyShortWaitsMadeLate) {
  // Job 25 of a 1 kHz loop is preempted ten times for 1.5 ms.
  std::string story =
      "has 50/10 ping running 1\nhas 51/10 pong sleeping 1\nhas 10 app sleeping 0\nhas 30 hog sleeping 0\n";
  int now = 1;
  for (int job = 0; job < 60; ++job, ++now) {
    story += fmt::format("{0} 0 waking 10 0 timer\n{0} 0 switch 0 preempted 10\n", now);
    for (int wait = 0; job == 25 && wait < 10; ++wait, now += 2)
      story += fmt::format(
          "{0}.1 0 waking 30 0 timer\n{0}.1 0 switch 10 preempted 30\n{1}.6 0 switch 30 slept 10\n", now,
          now + 1);
    story += fmt::format("{}.2 0 switch 10 slept 0 sleep\n", now);
  }
  tell(story + many_switches(now) + fmt::format("{} end", now + 120), {.targets = {10}});
  EXPECT_THAT(gist(), testing::StartsWith("freeze app by hog"));
}

TEST_F(FindingList, WorkThatAnInferredLoopOftenOrFinallyDoesIsNone) {
  const std::map<std::string, std::function<double(int)>> loops{
      {"its last job", [](int job) { return job == 39 ? 15 : 2; }},
      {"each fourth job", [](int job) { return job % 4 == 3 ? 25 : 2; }}};
  for (const auto& [name, work] : loops) {
    tell("has 10 app sleeping 0\n" + loop(40, 20, work, false) + "1000 end", {.targets = {10}});
    EXPECT_EQ(gist(), "") << name;
  }
}

TEST_F(FindingList, AMarkedLoopThatHasJustEndedIsNoFreeze) {
  const std::string story = "has 10 app sleeping 0\n" + loop(40, 20, [](int) { return 2; }, true);
  tell(story + "850 end", {.targets = {10}});
  EXPECT_EQ(gist(), "");
  tell(story + "1500 end", {.targets = {10}});
  EXPECT_EQ(gist(), "freeze app");
  EXPECT_EQ(gist({"--cpu", "0"}), "freeze app");
  EXPECT_EQ(gist({"--cpu", "1"}), "");
}

TEST_F(FindingList, AChoiceOfCoresLeavesOutTheStallsOnOthers) {
  tell(R"(
    has 10 worker running 1 1
    has 20 feeder queued 1 1
    has 30 hog sleeping 1 1
    has 40 calm running 0 0
     1 1 switch 10 slept 20
     5 1 waking 30 1 timer
     5 1 switch 20 preempted 30
    45 1 switch 30 slept 20
    46 1 waking 10 1 20
    46 1 switch 20 slept 10
    50 end)");
  EXPECT_EQ(gist({"--cpu", "1"}), "long_wait feeder by hog");
  EXPECT_EQ(gist({"--cpu", "0"}), "");
}

TEST_F(FindingList, ABystanderThatIdlesInAnUninterruptibleWaitIsNone) {
  std::string story = "has 10 poller running 0\n";
  for (int time = 1; time < 1000; time += 50)
    story += fmt::format("{0} 0 switch 10 blocked 0\n{1} 0 waking 10 0 timer\n{1} 0 switch 0 preempted 10\n",
                         time, time + 49);
  tell(story + "1001 end");
  EXPECT_EQ(gist(), "");
  EXPECT_EQ(gist({"--thread", "poller"}), "long_wait poller by poller");
}

TEST_F(FindingList, NotesAboutTheTraceComeAfterTheProblems) {
  tell(R"(
    has 10 app running 0 0
    has 20 hog sleeping 0 0
    has 30 other running 1
     1 1 loss_begin
     4 1 loss_end 7
     5 0 waking 20 0 timer
     5 0 switch 10 preempted 20
    25 0 switch 20 slept 10
    30 end)");
  EXPECT_EQ(gist(), "long_wait app by hog, lost_events -");
  EXPECT_EQ(findings().at(1)["severity"], "note");
  EXPECT_THAT(schedwhy({"explain"}).out, HasSubstr("Events were lost"));
}

}  // namespace
}  // namespace schedwhy::test
