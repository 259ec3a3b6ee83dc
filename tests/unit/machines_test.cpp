// Cores that are many, sparse, unequal or unplugged, and a kernel that counts otherwise than we do.
#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

class Machines : public StoryTest {};

TEST_F(Machines, WithThousandsOfSparseCores) {
  tell(R"(
    has 10 app running 4095 5,1500-4095
    2 4095 switch 10 preempted 0
    3 5 migrate 10 4095 1500
    4 1500 switch 0 preempted 10
    9 end)",
       {.cpus = "0-7,1024-2047,4095"});
  EXPECT_EQ(thread("app")["cores"], Json({1500, 4095}));
  EXPECT_EQ(json_of({"cores"})["processes"][0]["moves"],
            Json::parse(R"([{"from": 4095, "to": 1500, "count": 1}])"));
  EXPECT_EQ(json_of({"summary"})["cores"].size(), 1033U);
  const std::string text = schedwhy({"summary"}).out;
  EXPECT_LT(std::ranges::count(text, '\n'), 30) << text;
  EXPECT_THAT(schedwhy({"map", "--cpu", "1500", "--step", "1ms"}).out, HasSubstr("core 1500  ....AAAAA\n"));
}

TEST_F(Machines, WithBigAndLittleCores) {
  tell("has 10 app running 0\n9 end", {.capacities = {446, 1024}});
  EXPECT_EQ(json_of({"summary"})["cores"][0]["capacity"], 446);
  EXPECT_THAT(schedwhy({"summary"}).out, HasSubstr("CAPACITY"));
}

TEST_F(Machines, AnUnpluggedCoreIsNotIdle) {
  tell(R"(
    has 10 app queued 0
    has 20 hog running 0
    has 30 hotplug running 1
    has 31 stopper queued 1
    10 1 switch 30 stopped 31
    40 1 offline
    80 0 waking 30 1 20
    81 1 switch 0 preempted 30
    90 1 switch 30 slept 0
    100 end)");
  const Json summary = json_of({"summary"});
  EXPECT_EQ(summary["cores"][1]["offline_ns"], ms(71));
  EXPECT_EQ(summary["cores"][1]["idle_ns"], ms(10));
  EXPECT_EQ(summary["trace"]["gaps"], 0);
  EXPECT_EQ(thread("stopper")["running_ns"], 0);
  EXPECT_THAT(summary["findings"][0]["text"], testing::Not(HasSubstr("idle")));
}

TEST_F(Machines, AWindowTakesItsShareOfASample) {
  tell("has 1 init unknown 1\n0 0 fork 10 app 1\n100 0 exit 10 app 80 20 0\n100 end", {.sees = {}});
  EXPECT_EQ(thread("app", {"--from", "10ms", "--to", "20ms"})["running_ns"], ms(8));
  EXPECT_EQ(thread("app", {"--from", "50ms"})["voluntary"], 10);
}

TEST_F(Machines, WithoutWakeUpsQueuedTimeIsAMinimum) {
  std::string story = "has 10 app unknown 0\n";
  for (int time = 0; time < 20; time += 2) {
    story += std::to_string(time) + " 0 switch 10 preempted -\n" + std::to_string(time + 1) +
             " 0 switch - preempted 10\n";
  }
  tell(story + "20 end", {.sees = {.switches = true}});
  EXPECT_THAT(only(json_of({"summary"})["findings"], "kind", "contention")["text"],
              HasSubstr("queued for at least 10.0 ms"));
  launch_.environment = {"COLUMNS=80"};
  EXPECT_THAT(schedwhy({"summary"}).out, HasSubstr("  ALL QUEUED  "));
  launch_.environment = {"COLUMNS=400"};
  EXPECT_THAT(schedwhy({"summary"}).out, HasSubstr("ALL QUEUED is"));
  EXPECT_EQ(schedwhy({"export", "-o", "-", "--to-format", "html"}).out.find("ALL QUEUED"), std::string::npos);
  EXPECT_THAT(schedwhy({"events", "--kind", "waking"}).err, HasSubstr("cannot see wake-ups"));
}

TEST_F(Machines, WithoutReasonsDiffAndCoresKnowNoMoreThanSummary) {
  tell("has 10 app running 0\n5 0 switch 10 preempted -\n9 0 switch - preempted 10\n20 end",
       {.sees = {.switches = true, .lacks_reasons = true}});
  ASSERT_EQ(thread("app").at("queued_ns"), nullptr);
  const Json run = named(json_of({"diff", "trace.schedwhy", "trace.schedwhy"})["threads"], "app").at("a");
  for (const char* key : {"queued", "sleeping", "involuntary_per_second", "queued_max_ns"})
    EXPECT_EQ(run.at(key), nullptr) << key;
  EXPECT_EQ(named(json_of({"cores"})["processes"], "app").at("unknown_ns"), thread("app").at("unknown_ns"));
}

TEST_F(Machines, AStillPictureMarksABlockedStallAtAnyScale) {
  const auto marks_in = [this](const std::string& woken) {
    tell("has 10 app running 0\n5000 0 switch 10 iowait 0\n" + woken + " 0 waking 10 0 irq\n" + woken +
         " 0 switch 0 preempted 10\n10000 end");
    return schedwhy({"export", "-o", "-", "--to-format", "svg"})
               .out.find(R"(width="2.0" height="16.0" fill="#cc79a7")") != std::string::npos;
  };
  EXPECT_TRUE(marks_in("5003"));
  EXPECT_FALSE(marks_in("5001"));
}

TEST_F(Machines, SummarySaysWhenTheKernelCountedOtherwise) {
  const auto verdict = [this](const std::string& counters) {
    tell("has 1 init running 1\n0 0 fork 10 app 1\n0 0 switch 0 preempted 10\n900 0 exit 10 app " + counters +
         "\n900 0 switch 10 exited 0\n1000 end");
    const Json findings = json_of({"summary"})["findings"];
    return findings.empty() ? "" : only(findings, "kind", "kernel_disagrees")["text"].get<std::string>();
  };
  EXPECT_EQ(verdict("890 2 1"), "");
  EXPECT_THAT(verdict("900 40 0"),
              HasSubstr("app (pid 10): it shows 0 switches, and the kernel counted 40."));
  EXPECT_THAT(verdict("900 0 40"), HasSubstr("it shows 0 migrations, and the kernel counted 40."));
  EXPECT_THAT(verdict("500 0 0"),
              HasSubstr("900 ms on a core, and the kernel counted 500 ms. The kernel can leave out"));
  EXPECT_THAT(verdict("1500 0 0"), HasSubstr("Trust the kernel's time"));
}

}  // namespace
}  // namespace schedwhy::test
