// The traces on which all front ends must agree: made-up ones, the fixtures and the public samples.
#include "unit/agreement.hpp"

namespace schedwhy::test {
namespace {

TEST_F(Agreement, OnALongBlock) {
  tell(R"(
    has 10 writer running 0
    10 0 switch 10 blocked 0
    510 0 waking 10 0 irq iowait
    510.1 0 switch 0 preempted 10
    520 end)");
  EXPECT_THAT(kinds(), testing::Contains("long_wait"));
  expect_agreement("trace.schedwhy");
}

// The 54 ms of app are two intervals, and each is shorter than the one wait of other.
TEST_F(Agreement, OnAWaitThatThrottlingSplits) {
  StoryOptions options;
  options.sees.throttling = true;
  tell(R"(
    has 10 app running 0
    has 20 rival sleeping 0
    has 30 other running 1
    has 40 hog sleeping 1
     9 0 settings 10 app 0-1 /box
    10 0 waking 20 0 timer
    10 0 throttle /box 10 100
    10.1 0 switch 10 preempted 20
    12 1 waking 40 1 timer
    12.1 1 switch 30 preempted 40
    40 0 unthrottle
    52.1 1 switch 40 slept 30
    64.1 0 switch 20 slept 10
    70 end)",
       options);
  EXPECT_THAT(states_of("app"), HasSubstr("queued/throttled 10.1-40, queued/preempted 40-64.1"));
  expect_agreement("trace.schedwhy");
}

TEST_F(Agreement, OnAMarkedLoopWithAMiss) {
  std::ostringstream story;
  story << "has 10 render running 0\nhas 20 backup sleeping 0\n";
  for (int frame = 0; frame < 20; ++frame) {
    const auto step = [&](double offset) -> std::ostream& {
      return story << (1 + 20 * frame + offset) << " 0 ";
    };
    const bool is_late = frame == 10;
    if (frame != 11) {
      if (frame > 0) step(-0.2) << "waking 10 0 timer\n";
      if (frame > 0) step(-0.1) << "switch 0 preempted 10\n";
    }
    step(frame == 11 ? 5.1 : 0) << "mark 10 frame_start frame\n";
    if (is_late) {
      step(0.9) << "waking 20 0 timer\n";
      step(1) << "switch 10 preempted 20\n";
      step(21) << "switch 20 slept 10\n";
    }
    const double end = is_late ? 25 : frame == 11 ? 10 : 5;
    step(end) << "mark 10 frame_end frame\n";
    if (!is_late) step(end + 0.1) << "switch 10 slept 0\n";
  }
  tell(story.str() + "400 end");
  EXPECT_THAT(kinds(), testing::Contains("missed_deadline"));
  expect_agreement("trace.schedwhy");
}

// The late frame runs for 10 ms like every other, and waits for 6 ms. Only the wait is unusual.
TEST_F(Agreement, OnALateJobThatMostlyRan) {
  std::ostringstream story;
  story << "has 10 render running 0\nhas 20 backup sleeping 0\n";
  for (int frame = 0; frame < 20; ++frame) {
    const auto step = [&](double offset) -> std::ostream& {
      return story << (1 + 14 * frame + offset) << " 0 ";
    };
    const bool is_late = frame == 10;
    const bool follows_late = frame == 11;
    if (frame > 0 && !follows_late) {
      step(-0.2) << "waking 10 0 timer\n";
      step(-0.1) << "switch 0 preempted 10\n";
    }
    step(follows_late ? 2.1 : 0) << "mark 10 frame_start frame\n";
    if (is_late) {
      step(0.9) << "waking 20 0 timer\n";
      step(1) << "switch 10 preempted 20\n";
      step(7) << "switch 20 slept 10\n";
    }
    const double end = is_late ? 16 : follows_late ? 12.1 : 10;
    step(end) << "mark 10 frame_end frame\n";
    if (!is_late) step(end + 0.1) << "switch 10 slept 0\n";
  }
  tell(story.str() + "280 end");
  const Json late = json_of({"explain", "--job", "11"}).at("stalls").at(0);
  EXPECT_EQ(late.at("verdict"), "scheduler");
  EXPECT_EQ(LibraryAnswers(path("trace.schedwhy")).explanation(late).at("verdict"), "scheduler");
  expect_agreement("trace.schedwhy");
}

TEST_F(Agreement, OnALockWithSitesAndSpans) {
  StoryOptions options{.targets = {10}};
  options.sees.sites = options.sees.every_site = true;
  tell(R"(
    has 10 handler running 0
    has 11/10 keeper running 1
    1 0 mark 10 begin request
    2 1 mark 11/10 begin reload
    3 1 switch 11 slept 0 receive
    3 1 site 11/10 recvfrom socket /run/db.sock main;reload_cache;@recv
    10 0 switch 10 slept 0 futex
    10 0 site 10 futex mutex cache_lock main;serve;look_up;@pthread_mutex_lock
    309 1 waking 11 1 softirq
    309.1 1 switch 0 preempted 11
    310 1 waking 10 0 11
    310.1 0 switch 0 preempted 10
    320 end)",
       options);
  EXPECT_EQ(json_of({"summary"}).at("findings").at(0).at("object").at("name"), "cache_lock");
  const Json stall = json_of({"explain", "--thread", "handler"}).at("stalls").at(0);
  const Json library = LibraryAnswers(path("trace.schedwhy")).explanation(stall);
  const Json& cause = library.at("causes").at(0);
  EXPECT_EQ(cause.at("object").at("name"), "cache_lock");
  EXPECT_EQ(cause.at("object").at("holder").at("name"), "keeper");
  EXPECT_EQ(with_keys(cause, {"function", "span"}), (Json{{"function", "look_up"}, {"span", "request"}}));
  const Json& holder = library.at("chains").at(0).at(0);
  EXPECT_EQ(with_keys(holder, {"call", "span"}), (Json{{"call", "recvfrom"}, {"span", "reload"}}));
  EXPECT_EQ(holder, with_keys(stall["causes"][0]["via"][0], {"object", "call", "function", "span", "stack"}));
  answer_needs_other_threads_sites_ = true;
  expect_agreement("trace.schedwhy");
  EXPECT_THAT(schedwhy({"export", "--thread", "handler", "--to-format", "chrome", "-o", "-"}).out,
              testing::AllOf(HasSubstr("cache_lock in look_up"), testing::Not(HasSubstr("db.sock"))));
}

TEST_F(Agreement, OnATraceThatLostEvents) {
  tell(R"(
    has 10 app running 0
    has 20 rival queued 0
    has 30 other running 1
    5 0 switch 10 preempted 20
    12 0 switch 20 preempted 10
    20 0 loss_begin
    30 1 marks_lost 3
    50 0 loss_end 77
    51 0 switch 10 preempted 20
    52 0 resync
    60 0 switch 20 slept 10
    80 end)");
  EXPECT_THAT(json_of({"summary"})["trace"]["warnings"],
              ElementsAre(HasSubstr("3 markers"), HasSubstr("77 events")));
  expect_agreement("trace.schedwhy");
}

// Past 50,000 switches, query/stalls/search_hints may leave out the thorough search for stalls.
TEST_F(Agreement, OnATraceTooLargeForTheThoroughSearch) {
  const fs::path generate = fs::read_symlink("/proc/self/exe").parent_path() / "generate";
  ASSERT_EQ(run({generate, "trace.schedwhy", "51000", "8", "2", "1"}, launch_).status, 0);
  EXPECT_THAT(kinds(), testing::Contains("long_wait"));
  expect_agreement("trace.schedwhy");
}

// Real recordings. A parameter is the path of one.
class AgreementOn : public Agreement, public testing::WithParamInterface<std::string> {
 protected:
  static bool is(const std::string& name) { return GetParam().ends_with("/" + name); }

  void expect_refusals(const std::string& reason) const {
    for (const Words& command : {Words{"explain"}, Words{"check", "--max-queue", "1s"},
                                 Words{"watch", "--queued"}, Words{"export", "--to-format", "html"}}) {
      const Outcome outcome =
          schedwhy(Words{command[0], GetParam()} + Words(command.begin() + 1, command.end()));
      EXPECT_EQ(outcome.status, 1) << command[0];
      EXPECT_THAT(outcome.err, HasSubstr(reason)) << command[0];
    }
  }
};

TEST_P(AgreementOn, Recording) {
  if (!fs::exists(GetParam())) GTEST_SKIP() << "the public samples are not here";
  // A few samples lack what the questions are about. Then the front ends must refuse them for one reason.
  if (is("quipper-armv7-3.8.data") || is("quipper-x86_64-3.8-callgraph.data") ||
      is("flamegraph-iperf-pidtid.txt")) {
    EXPECT_THAT(schedwhy({"summary", GetParam()}).err, HasSubstr("no scheduler events"));
    expect_refusals("no scheduler events");
    // SQL takes such a file for the sake of its table of samples.
    EXPECT_EQ(json_of({"sql", GetParam(), "SELECT * FROM findings"}).at("rows"), Json::array());
  } else if (is("quipper-x86_64-4.14-switch-events.data")) {
    EXPECT_EQ(json_of({"summary", GetParam()}).at("findings"), Json::array());
    expect_refusals("does not say on which cores");
  } else {
    expect_agreement(GetParam());
  }
}

Words fixture_traces() {
  Words traces;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(FIXTURES)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".schedwhy" || file.filename() == "trace.txt" ||
        file.parent_path().filename() == "at-once")
      traces.push_back(file);
  }
  std::ranges::sort(traces);
  return traces;
}

// Each is a file or a folder in the folder of its format. Without any, one test stands for them and is
// skipped.
Words sample_traces() {
  if (!fs::exists(SAMPLES)) return {SAMPLES "/absent"};
  Words traces;
  for (const fs::directory_entry& format : fs::directory_iterator(SAMPLES)) {
    if (!format.is_directory()) continue;
    for (const fs::directory_entry& trace : fs::directory_iterator(format)) {
      if (trace.path().extension() != ".folded") traces.push_back(trace.path());
    }
  }
  std::ranges::sort(traces);
  return traces;
}

std::string name_of_trace(const testing::TestParamInfo<std::string>& info) {
  const fs::path file = info.param;
  std::string name = file.parent_path().filename() / file.filename();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Fixtures, AgreementOn, testing::ValuesIn(fixture_traces()), name_of_trace);
INSTANTIATE_TEST_SUITE_P(Samples, AgreementOn, testing::ValuesIn(sample_traces()), name_of_trace);

}  // namespace
}  // namespace schedwhy::test
