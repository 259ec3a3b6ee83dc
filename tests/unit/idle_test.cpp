// Which waits are idle, which silences are freezes, and which of those are problems.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kHomeOfServer = "epoll_wait poll - main;serve;@epoll_wait";

// Tells the story of a server, thread 10 on core 0, and of its client, thread 20 on core 1.
class ServerStory : public StoryTest {
 protected:
  void begin(bool has_sites) {
    has_sites_ = has_sites;
    story_.clear();
    now_ = 1;
  }
  void say(std::string_view line) { story_ += fmt::format("{:.3f} {}\n", now_, line); }
  void sleep_at(std::string_view site) {
    say("0 switch 10 slept 0");
    if (has_sites_) say(fmt::format("0 site 10 {}", site));
  }
  void wake(std::string_view waker) {
    say(fmt::format("{} waking 10 0 {}", waker == "20" ? 1 : 0, waker));
    say("0 switch 0 preempted 10");
  }
  void send_request() {
    say("1 waking 20 1 timer");
    say("1 switch 0 preempted 20");
    wake("20");
    say("1 switch 20 slept 0");
  }
  void reply() {
    now_ += 0.1;
    say("0 waking 20 1 10");
    say("1 switch 0 preempted 20");
    say("1 switch 20 slept 0");
  }
  void finish_job() {
    reply();
    now_ += 0.01;
    sleep_at(kHomeOfServer);
    now_ += 5;
  }
  void serve(int requests) {
    for (int i = 0; i < requests; ++i) {
      send_request();
      finish_job();
    }
  }
  void compute_in_job(double length) {
    send_request();
    now_ += length;
    finish_job();
  }
  void wait_in_job(std::string_view site, double length) {
    send_request();
    now_ += 0.05;
    sleep_at(site);
    now_ += length;
    wake("timer");
    finish_job();
  }
  void end() {
    StoryOptions options{.targets = {10}, .limits = {.span = ms(100)}};
    options.sees.sites = options.sees.every_site = has_sites_;
    tell(fmt::format("has 10 server sleeping 0\nhas 20 client sleeping 1\n{}{:.3f} end", story_, now_),
         options);
  }

  std::vector<Json> problems() const {
    const Json findings = json_of({"summary"})["findings"];
    EXPECT_EQ(json_of({"explain"})["findings"], findings);
    std::vector<Json> found;
    std::ranges::copy_if(findings, std::back_inserter(found),
                         [](const Json& one) { return one["severity"] == "problem"; });
    return found;
  }
  void expect_one_freeze(double length) const {
    const std::vector<Json> found = problems();
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0]["kind"], "freeze");
    EXPECT_EQ(found[0]["name"], "server");
    EXPECT_NEAR(found[0]["duration_ns"].get<double>(), length * 1e6, 1e6);
  }
  Nanos time_not_idle() const {
    const Json server = thread("server");
    return server["sleeping_ns"].get<Nanos>() - server["idle_ns"].get<Nanos>();
  }

  bool has_sites_ = true;
  double now_ = 1;
  std::string story_;
};

TEST_F(ServerStory, ALongWaitForWorkIsIdleAndNoStall) {
  for (const bool has_sites : {true, false}) {
    SCOPED_TRACE(has_sites);
    begin(has_sites);
    serve(50);
    now_ += 2000;
    serve(50);
    end();
    EXPECT_EQ(problems().size(), 0U);
    EXPECT_EQ(time_not_idle(), 0);
    EXPECT_EQ(json_of({"explain", "--thread", "server"})["notable"], false);
    const Json at_pause = json_of({"explain", "--at", "1s"});
    EXPECT_EQ(at_pause["notable"], false);
    EXPECT_EQ(at_pause["stalls"].at(0)["idle"], true);
    launch_.environment = {"COLUMNS=200"};
    EXPECT_EQ(std::ranges::count(schedwhy({"explain"}).out, '\n'), 1);
  }
}

TEST_F(ServerStory, TheSameCallDeeperInTheStackIsPartOfAJob) {
  serve(50);
  wait_in_job("epoll_wait poll - main;serve;handle;update;lock_row;wait_for_latch;@epoll_wait", 300);
  serve(50);
  end();
  expect_one_freeze(300);
  EXPECT_THAT(problems().at(0)["text"].get<std::string>(), HasSubstr("lock_row"));
  EXPECT_EQ(time_not_idle(), ms(300));
  // A window that holds nothing of the habit gets the same answer.
  EXPECT_EQ(thread("server", {"--from", "300ms", "--to", "400ms"})["idle_ns"], 0);
  EXPECT_EQ(json_of({"explain", "--at", "400ms"})["stalls"].at(0)["idle"], false);
}

TEST_F(ServerStory, AStackThatWasCutShortIsNotFurtherOutThanAWholeOne) {
  const auto serve_and_wait = [this](int requests, std::string_view stack, double length) {
    for (int i = 0; i < requests; ++i) {
      send_request();
      reply();
      sleep_at(fmt::format("epoll_wait poll - {}", stack));
      now_ += length;
    }
  };
  const std::string_view whole = "main;start;launch;serve;next;wait_for_latch;wait;@epoll_wait";
  for (int round = 0; round < 3; ++round) {
    serve_and_wait(20, "...wait;@epoll_wait", 2);
    serve_and_wait(1, whole, round == 1 ? 400 : 20);
  }
  serve_and_wait(20, "...wait;@epoll_wait", 2);
  end();
  EXPECT_EQ(problems().size(), 0U);
}

TEST_F(ServerStory, FreezesWithOneCauseAreOneFindingWithTheirCount) {
  for (const double length : {200, 300, 250}) {
    serve(150);
    wait_in_job("clock_nanosleep timer - main;serve;back_off;@usleep", length);
  }
  serve(50);
  end();
  expect_one_freeze(300);
  EXPECT_EQ(problems().at(0)["count"], 3);
}

TEST_F(ServerStory, AJobThatComputesFarBeyondItsLikeIsAFreezeUnderAnySource) {
  for (const bool has_sites : {true, false}) {
    begin(has_sites);
    serve(100);
    compute_in_job(300);
    serve(100);
    end();
    expect_one_freeze(300);
    EXPECT_EQ(problems().at(0)["by"]["name"], "server");
  }
}

TEST_F(ServerStory, AFreezeCanStillBeGoingOn) {
  serve(100);
  send_request();
  now_ += 400;
  end();
  expect_one_freeze(400);
  EXPECT_THAT(problems().at(0)["text"].get<std::string>(), HasSubstr("at least 400 ms"));
}

TEST_F(ServerStory, ALoopThatNeverSleepsFreezesWhenItsWakeUpsStop) {
  for (const bool freezes : {false, true}) {
    begin(true);
    serve(20);
    send_request();
    for (int i = 0; i < 2000; ++i) {
      now_ += freezes && i == 1000 ? 300 : 0.2;
      reply();
    }
    finish_job();
    end();
    if (freezes) {
      expect_one_freeze(300);
    } else {
      EXPECT_EQ(problems().size(), 0U);
    }
  }
}

TEST_F(ServerStory, LongJobsThatAreItsHabitAreNoFreeze) {
  for (int round = 0; round < 10; ++round) {
    serve(20);
    compute_in_job(150);
  }
  end();
  EXPECT_EQ(problems().size(), 0U);
}

TEST_F(ServerStory, TheWorkBeforeItsExitIsNoFreeze) {
  serve(100);
  send_request();
  now_ += 500;
  say("0 exit 10 server");
  say("0 switch 10 exited 0");
  now_ += 10;
  end();
  EXPECT_EQ(problems().size(), 0U);
}

TEST_F(ServerStory, AThreadThatHasMovedOnToAnotherWaitIsIdleThere) {
  serve(20);
  send_request();
  now_ += 0.1;
  sleep_at("futex condition done main;serve;await_shutdown;park;wait;block;@pthread_cond_wait");
  now_ += 3000;
  end();
  EXPECT_EQ(problems().size(), 0U);
  EXPECT_EQ(time_not_idle(), 0);
}

TEST_F(ServerStory, ASleepBetweenTheMarksOfAFrameIsNeverIdle) {
  for (int frame = 0; frame < 30; ++frame) {
    wake("timer");
    say("0 mark 10 frame_start frame");
    now_ += 0.1;
    sleep_at("clock_nanosleep timer - main;@usleep");
    now_ += 8;
    wake("timer");
    now_ += 0.1;
    say("0 mark 10 frame_end frame");
    sleep_at(kHomeOfServer);
    now_ += 2;
  }
  end();
  EXPECT_EQ(time_not_idle(), ms(30 * 8));
}

TEST_F(ServerStory, ASteadyLoopThatDropsIterationsHasAProblem) {
  for (int frame = 0; frame < 200; ++frame) {
    const double release = now_;
    wake("timer");
    now_ += frame == 100 ? 90 : 8;
    sleep_at("clock_nanosleep timer - main;@clock_nanosleep");
    now_ = release + (frame == 100 ? 96 : 16);
  }
  end();
  ASSERT_EQ(problems().size(), 1U);
  // Without marks, the end of such a run may as well be the iterations that catch up.
  EXPECT_GE(problems()[0]["duration_ns"], ms(50));
}

TEST_F(ServerStory, CheckPassesNeitherAHabitOfLongWaitsNorAHangUntilItIsKilled) {
  for (const bool is_killed : {false, true}) {
    begin(true);
    for (int round = 0; round < 6; ++round) {
      serve(20);
      if (!is_killed) wait_in_job("clock_nanosleep timer - main;serve;back_off;@usleep", 300);
    }
    send_request();
    now_ += is_killed ? 500 : 1;
    say("0 exit 10 server");
    say("0 switch 10 exited 0");
    now_ += 10;
    end();
    EXPECT_THAT(schedwhy({"check", "--max-stall", "100ms"}).out, HasSubstr("as a habit or on its way"));
    EXPECT_EQ(schedwhy({"check", "--max-stall", "600ms"}).status, 0);
  }
}

class OneIncident : public StoryTest {};

TEST_F(OneIncident, WithManyVictimsIsOneProblem) {
  std::string has = "has 10 keeper running 0\n";
  std::string waits;
  std::string wakes;
  for (int tid = 11; tid < 23; ++tid) {
    has += fmt::format("has {0}/10 worker-{0} sleeping 1\n", tid);
    waits += fmt::format(
        "{0} 1 waking {0} 1 timer\n{0} 1 switch 0 preempted {0}\n{0}.5 1 switch {0} slept 0 futex\n"
        "{0}.5 1 site {0}/10 futex mutex table_lock work;look_up;@lock\n",
        tid);
    wakes += fmt::format("{1} 0 waking {0} 1 10\n{1} 1 switch 0 preempted {0}\n{1}.5 1 switch {0} slept 0\n",
                         tid, 400 + tid);
  }
  StoryOptions options{.targets = {10}};
  options.sees.sites = options.sees.every_site = true;
  tell(has + waits + wakes + "1000 end", options);
  const Json findings = json_of({"summary"})["findings"];
  EXPECT_EQ(std::ranges::count_if(findings, [](const Json& one) { return one["severity"] == "problem"; }), 1);
  EXPECT_EQ(findings.at(0)["by"]["name"], "keeper");
  EXPECT_EQ(findings.at(0)["object"]["name"], "table_lock");
  EXPECT_EQ(findings.at(0)["count"], 1);
  EXPECT_THAT(findings.at(0)["text"].get<std::string>(), HasSubstr("It held up 12 threads"));
}

TEST_F(OneIncident, IsNotSeenInAPoolThatTakesTurnsToWaitForWork) {
  std::string story = "has 10 a running 0\nhas 11/10 b running 1\nhas 20 client sleeping 0\n";
  const auto wait_at = [&story](double time, int tid, std::string_view site) {
    story += fmt::format("{0} {1} switch {2} slept 0\n{0} {1} site {2}/10 {3}\n", time, tid - 10, tid, site);
  };
  constexpr std::string_view kLock = "futex mutex queue_lock work;@lock",
                             kQueue = "read pipe jobs work;@read";
  wait_at(1, 10, kQueue);
  wait_at(1, 11, kLock);
  for (int job = 1; job <= 10; ++job) {
    const int leader = 11 - job % 2;
    const int next = 10 + job % 2;
    story += fmt::format(
        "{0} {1} waking {2} {1} softirq\n{0} {1} switch 0 preempted {2}\n"
        "{0}.1 {1} waking {4} {3} {2}\n{0}.1 {3} switch 0 preempted {4}\n",
        300 * job, leader - 10, leader, next - 10, next);
    wait_at(300 * job + 0.25, next, kQueue);
    wait_at(300 * job + 0.5, leader, kLock);
  }
  StoryOptions options{.targets = {10}};
  options.sees.sites = options.sees.every_site = true;
  tell(story + "3100 end", options);
  EXPECT_EQ(json_of({"summary"})["findings"], Json::array());
  EXPECT_EQ(thread("b")["idle_ns"], thread("b")["sleeping_ns"]);
}

TEST_F(OneIncident, IsSeenInOneOfManyThreadsThatEachServeOneRequest) {
  std::string story = "has 10 server sleeping 0\n";
  double now = 10;
  for (int tid = 11; tid < 41; ++tid, now += 10) {
    story += fmt::format("{0} 1 fork {1}/10 request-{1} 10\n{0} 1 switch 0 preempted {1}\n", now, tid);
    if (tid == 30) {
      story += fmt::format(
          "{0} 1 switch 30 slept 0\n{0} 1 site 30/10 recvfrom socket db:5432 serve;query;@recv\n", now);
      now += 500;
      story += fmt::format("{0} 1 waking 30 1 softirq\n{0} 1 switch 0 preempted 30\n", now);
    }
    story += fmt::format("{0} 1 exit {1}/10 request-{1}\n{0} 1 switch {1} exited 0\n", now + 1, tid);
  }
  StoryOptions options{.targets = {10}};
  options.sees.sites = options.sees.every_site = true;
  tell(story + "2000 end", options);
  const Json first = json_of({"summary"})["findings"].at(0);
  EXPECT_EQ(first["severity"], "problem");
  EXPECT_EQ(first["tid"], 30);
  EXPECT_EQ(first["object"]["name"], "db:5432");
}

TEST_F(OneIncident, ThatIsBriefIsANoteUnlessTheThreadIsRealTime) {
  for (const bool is_real_time : {false, true}) {
    tell(fmt::format(R"(
      has 10 app sleeping 0
      has 20 other running 0
         1 0 priority 10 {}
         1 0 priority 20 {}
       100 0 waking 10 0 timer
       108 0 switch 20 slept 10
       109 0 switch 10 slept 0
      3000 end)",
                     is_real_time ? 50 : 120, is_real_time ? 10 : 120),
         {.targets = {10}});
    EXPECT_EQ(json_of({"summary"})["findings"].at(0)["severity"], is_real_time ? "problem" : "note");
    EXPECT_EQ(schedwhy({"summary"}).out.find("No problem stands out") == std::string::npos, is_real_time);
  }
}

}  // namespace
}  // namespace schedwhy::test
