// A loop that hangs never passes `check`, wherever the hang lies, and a healthy one always does.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class LoopStalls : public StoryTest {
 protected:
  // Steps of thread `app`, which is born in the trace unless the first is "attached": "start", "end", "exit",
  // and with a length in milliseconds "work", "disk", or one of the sleeps in kSleeps.
  void live(const std::string& steps, bool sees_calls = true) {
    static const std::map<std::string, std::pair<std::string, std::string>> kSleeps{
        {"nap", {"sleep", "timer"}},      {"lock", {"futex", "30"}},      {"condition", {"futex", "20"}},
        {"gil", {"futex", "timer"}},      {"event", {"poll", "softirq"}}, {"timeout", {"poll", "timer"}},
        {"reply", {"receive", "softirq"}}};
    std::string story = "has 20 feeder running 1\nhas 30 holder running 2\n";
    story += steps.starts_with("attached") ? "has 10 app running 0\n"
                                           : "0 0 fork 10 app 20\n0 0 switch 0 preempted 10\n";
    std::istringstream words(steps);
    double now = 0;
    for (std::string verb; words >> verb;) {
      double length = 0;
      const auto sleep = kSleeps.find(verb);
      if (sleep != kSleeps.end() || verb == "work" || verb == "disk") words >> length;
      if (verb == "start" || verb == "end") {
        story += fmt::format("{:.3f} 0 mark 10 frame_{} loop\n", now, verb);
      } else if (verb == "exit") {
        story += fmt::format("{0:.3f} 0 exit 10 app\n{0:.3f} 0 switch 10 exited 0\n", now);
      } else if (sleep != kSleeps.end() || verb == "disk") {
        const auto [call, waker] =
            verb == "disk" ? std::pair<std::string, std::string>("read", "irq") : sleep->second;
        story += fmt::format("{:.3f} 0 switch 10 {} 0 {}\n", now, verb == "disk" ? "iowait" : "slept",
                             sees_calls ? call : "");
        story += fmt::format("{0:.3f} {1} waking 10 0 {2}\n{0:.3f} 0 switch 0 preempted 10\n", now + length,
                             waker == "30" ? 2 : 1, waker);
      }
      now += length + 0.01;
    }
    tell(story + fmt::format("{:.3f} end", now + 0.5), {.targets = {10}, .cpus = "0-2"});
  }

  static std::string repeat(int count, const std::function<std::string(int)>& steps) {
    std::string all;
    for (int i = 0; i < count; ++i) all += steps(i) + " ";
    return all;
  }
  static std::string repeat(int count, const std::string& steps) {
    return repeat(count, [&](int) { return steps; });
  }

  Outcome check(const Words& options = {}) const {
    return schedwhy(Words{"check", "--thread", "app", "--deadline", "50ms"} + options);
  }
  Json loop() const { return named(json_of({"jobs", "--deadline", "50ms"})["threads"], "app"); }
};

TEST_F(LoopStalls, ALockBeforeTheStartMarkMakesTheFrameLate) {
  for (const bool sees_calls : {true, false}) {
    live(repeat(100,
                [](int i) { return fmt::format("nap 8 {} start work 2 end", i == 50 ? "lock 300" : ""); }),
         sees_calls);
    EXPECT_THAT(check().out,
                AllOf(HasSubstr("BROKEN"), HasSubstr("job 51 took 302 ms"), HasSubstr("for holder")));
    EXPECT_EQ(loop()["misses"], 1);
  }
}

TEST_F(LoopStalls, ALoopThatNeverSleepsHasNoWait) {
  for (const char* mark : {"start", "end"}) {
    live(repeat(200,
                [=](int i) { return fmt::format("work 2 {} work 3 {}", i == 99 ? "lock 300" : "", mark); }));
    EXPECT_NEAR(loop()["response_max_ns"].get<double>(), 305e6, 1e5) << mark;
    EXPECT_THAT(check().out, HasSubstr("BROKEN")) << mark;
  }
}

TEST_F(LoopStalls, TimeoutsOnALockAreNoWaitForARelease) {
  live(
      repeat(100, [](int i) { return "nap 9 " + repeat(i == 50 ? 40 : 0, "gil 5") + "start work 0.2 end"; }));
  EXPECT_NEAR(loop()["response_max_ns"].get<double>(), 200.6e6, 1e5);
}

// Each step of each shape of loop is followed once by each kind of hang.
TEST_F(LoopStalls, NoHangPassesWhereverItLies) {
  const std::vector<Words> shapes{
      {"nap 8", "start", "work 1", "work 1", "end", "work 0.2"},
      {"nap 8", "work 1", "work 1", "end"},
      {"nap 8", "start", "work 1", "work 1"},
      {"condition 8", "start", "work 2", "end"},
      {"condition 8", "work 1", "reply 1", "work 1", "end"},
      {"event 8", "start", "work 1", "nap 1", "work 1"},
      {"work 2", "work 3", "end"},
      {"start", "work 4", "end", "work 1"},
  };
  std::mt19937 random(1);
  for (const Words& shape : shapes) {
    const std::string body = fmt::format("{} ", fmt::join(shape, " "));
    live(repeat(40, body) + "exit");
    EXPECT_EQ(check().status, 0) << body << check().out;
    for (auto step = shape.begin(); step != shape.end(); ++step) {
      for (const char* hang : {"lock 300", "nap 300", "reply 300", "disk 300", "work 300"}) {
        const std::string before = fmt::format("{} {} ", fmt::join(shape.begin(), step + 1, " "), hang);
        const std::string after = fmt::format("{} ", fmt::join(step + 1, shape.end(), " "));
        const int earlier = 3 + static_cast<int>(random() % 140);
        const bool goes_on = random() % 3 != 0;
        const bool sees_calls = random() % 2 == 0;
        live(repeat(earlier, body) + before + (goes_on ? after + repeat(20, body) + "exit" : ""), sees_calls);
        EXPECT_EQ(check().status, 1) << earlier << " times " << body << "then " << before
                                     << (goes_on ? after : "") << sees_calls;
      }
    }
  }
}

TEST_F(LoopStalls, AHangThatTakesThePlaceOfTheWaitDoesNotPass) {
  // A paced loop skips its own sleep after the hang, and then catches up.
  live(repeat(40, [](int i) {
    return i == 20 ? "start work 1 nap 300" : i > 20 && i < 35 ? "start work 1" : "start work 1 nap 9";
  }));
  EXPECT_THAT(check().out, HasSubstr("UNDECIDED"));
  // This loop only ever waits for its own helper.
  for (const char* mark : {"start", "end"}) {
    live(repeat(
        40, [=](int i) { return fmt::format("work 1 condition {} work 1 {}", i == 20 ? 300 : 3, mark); }));
    EXPECT_THAT(check().out, AllOf(HasSubstr("UNDECIDED"), HasSubstr("for feeder"))) << mark;
  }
}

TEST_F(LoopStalls, AnInferredOverrunIsNotCutIntoJobsThatPass) {
  live(repeat(60, [](int i) { return i == 30 ? "work 103.99 nap 15.99" : "work 7.99 nap 11.99"; }) + "exit");
  EXPECT_EQ(schedwhy({"check", "--thread", "app", "--deadline", "80ms"}).status, 1);
  EXPECT_EQ(schedwhy({"check", "--thread", "app", "--deadline", "110ms"}).status, 0);
}

TEST_F(LoopStalls, AHangBeforeTheExitDoesNotPass) {
  for (const auto& [body, last] : {std::pair("nap 8 work 2 end", "nap 8 nap 500"),
                                   {"nap 8 work 2 end", "nap 8 work 500"},
                                   {"work 2 end", "lock 500"},
                                   {"nap 8 start work 2", "lock 500"},
                                   {"nap 8 start work 2", "nap 500"},
                                   {"nap 8 start work 2 end", "work 500"},
                                   {"nap 8 start work 2 end", "nap 8 lock 500"},
                                   {"nap 8 start work 2 end", "nap 8 start nap 500"},
                                   {"nap 8 work 2", "lock 500"}}) {
    live(repeat(50, body) + last + " exit");
    EXPECT_THAT(check().out, AllOf(HasSubstr("UNDECIDED"), HasSubstr("before the thread exited")))
        << body << last;
    EXPECT_EQ(loop()["stalls_outside_jobs"], 1) << body << last;
  }
}

TEST_F(LoopStalls, AStallOutsideTheJobsIsToldByEveryCommand) {
  live(
      repeat(100, [](int i) { return fmt::format("nap 8 start work 2 end {}", i == 50 ? "lock 300" : ""); }));
  EXPECT_THAT(check().out, AllOf(HasSubstr("UNDECIDED"), HasSubstr("spent 300 ms"), HasSubstr("for holder")));
  EXPECT_EQ(check({"--max-misses", "5"}).status, 1);
  EXPECT_THAT(schedwhy({"jobs"}).out, HasSubstr("Between two jobs"));
  EXPECT_EQ(json_of({"explain"})["notable"], true);
  EXPECT_GT(json_of({"explain"})["stalls"].at(0)["duration_ns"], ms(300));
  EXPECT_EQ(json_of({"summary"})["findings"].at(0)["kind"], "freeze");
}

TEST_F(LoopStalls, AWindowThatTouchesAHangDoesNotPass) {
  const std::string half = repeat(50, "nap 8 work 2 end");
  for (const std::string& hang :
       {"lock 500 " + half, "nap 8 lock 500 work 2 end " + half, std::string("nap 8 lock 500"),
        std::string("nap 8 nap 500 exit"), std::string("nap 500")}) {
    live(half + hang);
    EXPECT_EQ(check({"--to", "0.501s"}).status, 0) << hang;
    for (const Words& window :
         {Words{"--to", "0.52s"}, {"--to", "0.8s"}, {"--from", "0.6s", "--to", "0.7s"}, {"--from", "0.9s"}})
      EXPECT_EQ(check(window).status, 1) << hang.substr(0, 30) << window[1];
  }
}

TEST_F(LoopStalls, StartUpAndShutDownAreNoJobs) {
  live("nap 1 work 200 " + repeat(50, "start work 2 end nap 8") + "work 40 exit");
  EXPECT_EQ(check().status, 0) << check().out;
  EXPECT_EQ(loop()["job_count"], 50);
  EXPECT_LT(loop()["response_max_ns"], ms(2.1));
  EXPECT_TRUE(json_of({"summary"})["findings"].empty());

  live("nap 8 lock 200 " + repeat(50, "start work 2 nap 8") + "work 30 exit");
  EXPECT_EQ(check().status, 0) << check().out;

  live("nap 1 work 200 " + repeat(50, "work 2 end nap 8") + "exit");
  EXPECT_THAT(check().out, HasSubstr("UNDECIDED")) << "with no start mark, it may be the first frame";
}

TEST_F(LoopStalls, ALoopMayAlreadyHangWhenTheRecordingBegins) {
  live("attached lock 300 " + repeat(50, "nap 8 start work 2 end"));
  EXPECT_THAT(check().out, AllOf(HasSubstr("UNDECIDED"), HasSubstr("--from 0.309s")));
  EXPECT_EQ(check({"--from", "0.309s"}).status, 0);
}

TEST_F(LoopStalls, HealthyLoopsOfManyKindsPass) {
  std::mt19937 random(2);
  const auto between = [&](int low, int high) { return low + static_cast<int>(random() % (high - low)); };
  const std::map<std::string, std::function<std::string(int)>> waits{
      {"idle for any time",
       [&](int i) { return fmt::format("event {}", i % 50 == 9 ? 900 : between(1, 30)); }},
      {"events and timeouts",
       [&](int) { return random() % 3 == 0 ? "timeout 100" : fmt::format("event {}", between(1, 99)); }},
      {"mostly timeouts",
       [&](int) { return random() % 5 != 0 ? "timeout 100" : fmt::format("event {}", between(1, 99)); }},
      {"a menu, then the game", [](int i) { return i < 90 ? "timeout 100" : "nap 80"; }},
      {"batches", [](int i) { return i % 5 == 0 ? "condition 97" : ""; }},
      {"slices", [&](int) { return repeat(between(18, 21), "nap 5"); }},
      {"retries",
       [&](int) { return repeat(between(0, 5), "gil 20") + fmt::format("condition {}", between(1, 20)); }},
      {"behind at first", [](int i) { return i < 100 ? "" : "condition 80"; }},
  };
  for (const auto& [name, wait] : waits) {
    for (const char* body : {" start work 2 end", " work 2 end", " start work 2"}) {
      live(repeat(300, [&, &wait = wait](int i) { return wait(i) + body; }) + "exit");
      EXPECT_EQ(check().status, 0) << name << body << check().out;
      EXPECT_LT(loop()["response_max_ns"], ms(2.1)) << name << body;
    }
  }
}

TEST_F(LoopStalls, ALoopThatIsMostlyOverloadedKeepsItsWait) {
  live(repeat(200, [](int i) { return i % 4 == 0 ? "work 12 end nap 4" : "work 20 end"; }) + "exit");
  EXPECT_THAT(loop()["jobs"].dump(), Not(HasSubstr("\"sleeping_ns\":4")));
}

TEST_F(LoopStalls, ALockThatStaysContendedDoesNotBecomeTheWait) {
  const auto contended = [](int i) { return i >= 130 && i < 400 ? "lock 60" : ""; };
  live(repeat(500, [&](int i) { return fmt::format("nap 8 {} start work 2 end", contended(i)); }));
  EXPECT_EQ(loop()["misses"], 270);
  live(repeat(500, [&](int i) { return fmt::format("work 2 {} work 2 end", contended(i)); }));
  EXPECT_EQ(loop()["misses"], 270);
}

}  // namespace
}  // namespace schedwhy::test
