// The command `flows`, its limits in `check`, its tables in SQL and its arrows in Perfetto.
#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>

#include <random>

#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// Writes the story of threads that have a core each. A thread's tid is 10 more than its core.
class FlowStory {
 public:
  // Every `site_every`th sleep has a site, or none with 0.
  explicit FlowStory(int site_every = 1) : site_every_(site_every) {}

  int add(const std::string& name, int pid = 10) {
    const int tid = 10 + static_cast<int>(pids_.size());
    pids_.push_back(pid);
    first_ += fmt::format("has {}/{} {} sleeping {}\n", tid, pid, name, tid - 10);
    return tid;
  }
  // It is woken at `time`, and runs 10 µs later.
  void wake(double time, int tid, int by = 0) {
    line(time, by != 0 ? by : tid,
         fmt::format("waking {} {} {}", tid, tid - 10, by != 0 ? std::to_string(by) : "timer"));
    line(time + 0.01, tid, fmt::format("switch 0 preempted {}", tid));
  }
  void wake_from_network(double time, int tid) {
    line(time, tid, fmt::format("waking {} {} softirq", tid, tid - 10));
    line(time + 0.01, tid, fmt::format("switch 0 preempted {}", tid));
  }
  void sleep(double time, int tid, std::string_view site = "read pipe - loop;@read") {
    line(time, tid, fmt::format("switch {} slept 0", tid));
    if (site_every_ > 0 && sleeps_[std::string(site)]++ % site_every_ == 0)
      line(time, tid, fmt::format("site {}/{} {}", tid, pids_[tid - 10], site));
  }
  void nap(double time, int tid) { sleep(time, tid, "clock_nanosleep timer - loop;@clock_nanosleep"); }
  void mark(double time, int tid, std::string_view kind, std::uint64_t id, std::string_view name = "item") {
    line(time, tid, fmt::format("mark {}/{} flow_{} {} {}", tid, pids_[tid - 10], kind, name, id));
  }
  void line(double time, int tid, const std::string& words) {
    lines_.emplace(time, fmt::format("{:.6f} {} {}\n", time, tid - 10, words));
  }

  std::string text() const {
    std::string text = first_;
    for (const auto& [time, line] : lines_) text += line;
    return text + fmt::format("{:.6f} end", lines_.rbegin()->first + 30);
  }
  StoryOptions options() const {
    StoryOptions options{.cpus = fmt::format("0-{}", pids_.size())};
    options.sees.sites = site_every_ > 0;
    options.sees.every_site = site_every_ == 1;
    return options;
  }

 private:
  int site_every_;
  std::vector<int> pids_;
  std::map<std::string, int> sleeps_;
  std::string first_;
  std::multimap<double, std::string> lines_;
};

// Marked items on their way through queues, one stage after the other.
class SimulatedPipeline {
 public:
  struct Stage {
    std::string name;
    std::function<double(int item)> work;
    bool sleeps = false;
    int threads = 1;
  };

  SimulatedPipeline(FlowStory& story, const std::string& source, int items,
                    const std::function<double()>& gap)
      : story_(story) {
    const int tid = story.add(source);
    double time = 0;
    for (int item = 0; item < items; ++item) {
      time += gap();
      story.wake(time, tid);
      story.mark(time + 0.011, tid, "begin", item);
      handed_.push_back({time + 0.1, tid, item});
      story.nap(time + 0.105, tid);
    }
  }

  void pass(const Stage& stage, bool is_last) {
    std::vector<std::pair<double, int>> workers;  // when each is next free
    for (int count = 0; count < stage.threads; ++count) workers.emplace_back(0, story_.add(stage.name));
    std::ranges::sort(handed_, {}, &Handed::time);
    for (Handed& item : handed_) {
      auto& [free, tid] = *std::ranges::min_element(workers);
      if (free < item.time) {
        if (free > 0) story_.sleep(free, tid);
        story_.wake(item.time, tid, item.by);
        free = item.time + 0.01;
      }
      story_.mark(free + 0.001, tid, "step", item.id);
      const double done = free + stage.work(item.id);
      if (stage.sleeps) {
        story_.nap(free + 0.02, tid);
        story_.wake(done - 0.03, tid);
      }
      if (is_last) story_.mark(done, tid, "end", item.id);
      item = {done, tid, item.id};
      free = done + 0.005;
    }
    for (const auto& [free, tid] : workers) story_.sleep(free, tid);
  }

 private:
  struct Handed {
    double time;
    int by;
    int id;
  };

  FlowStory& story_;
  std::vector<Handed> handed_;
};

class FlowList : public StoryTest {
 protected:
  void tell_flows(const FlowStory& story) { tell(story.text(), story.options()); }
  Json routes(const Words& more = {}) const { return json_of(Words{"flows"} + more)["flows"]; }
  Json route(const Words& more = {}) const {
    const Json all = routes(more);
    EXPECT_EQ(all.size(), 1U) << all;
    return all.at(0);
  }
  static Words names_of(const Json& stages) {
    Words names;
    for (const Json& stage : stages) names.push_back(stage["name"]);
    return names;
  }
  Json limit(const Words& more) const {
    return schedwhy(Words{"check", "--format", "json"} + more).json()["limits"].at(0);
  }

  // A reading every 5 ms takes 1.6 ms, but the filter takes `stall` over the 21st.
  void tell_control_loop(double stall = 1) {
    FlowStory story;
    SimulatedPipeline pipeline(story, "sensor", 50, [] { return 5.0; });
    pipeline.pass({"filter", [stall](int item) { return item == 20 ? stall : 1; }}, false);
    pipeline.pass({"actuator", [](int) { return 0.491; }}, true);
    tell_flows(story);
  }
};

TEST_F(FlowList, MarksAndWakeUpsGiveTheSameStages) {
  tell_control_loop();
  const Json marked = route();
  EXPECT_EQ(marked["name"], "item");
  EXPECT_EQ(marked["inferred"], false);
  EXPECT_EQ(marked["latency_max_ns"], ms(1.6));
  const Json inferred = route({"--infer"});
  EXPECT_EQ(inferred["name"], "sensor → filter → actuator");
  EXPECT_EQ(inferred["inferred"], true);
  EXPECT_EQ(inferred["latency_max_ns"], ms(1.606));
  for (const Json& flows : {marked, inferred}) {
    EXPECT_EQ(flows["count"], 50);
    EXPECT_EQ(flows["inexact"], 0);
    EXPECT_THAT(names_of(flows["stages"]), ElementsAre("sensor", "filter", "actuator"));
    const Json filter = flows["stages"][1];
    EXPECT_EQ(filter["queued_ns"], ms(0.01));
    EXPECT_EQ(filter["running_ns"], ms(1));
    EXPECT_EQ(filter["in_queue_ns"], 0);
    EXPECT_EQ(filter["waiting_ns"], 0);
    EXPECT_EQ(flows["by"]["name"], "filter");
    EXPECT_EQ(flows["slow"], nullptr);
    EXPECT_THAT(flows["text"].get<std::string>(), HasSubstr("in filter (tid 11): it ran its own code"));
  }
}

TEST_F(FlowList, OptionsPickThePartAndTheTime) {
  tell_control_loop();
  EXPECT_EQ(route({"--start", "filter"})["name"], "filter → actuator");
  EXPECT_EQ(route({"--start", "sensor", "--end", "11"})["latency_p50_ns"], ms(1.105));
  EXPECT_EQ(route({"--infer", "--thread", "filter"})["stages"].size(), 3U);
  EXPECT_EQ(route({"--from", "52ms", "--to", "102ms"})["count"], 10);
  EXPECT_THAT(schedwhy({"flows", "--start", "actuator", "--end", "sensor"}).out,
              StartsWith("No flow was found: no chain of wake-ups leads from actuator to sensor."));
  EXPECT_THAT(schedwhy({"flows", "--start", "nobody"}).err, HasSubstr("matches --start nobody"));
  EXPECT_THAT(schedwhy({"flows", "--flow", "other"}).err, HasSubstr("no flow marked 'other'"));
  EXPECT_EQ(schedwhy({"flows", "--flow", "item", "--infer"}).status, 2);
}

TEST_F(FlowList, ABacklogIsExactWithMarksAndBoundedWithout) {
  tell_control_loop(30);
  const Json marked = route();
  EXPECT_EQ(marked["latency_max_ns"], ms(30.6));
  EXPECT_EQ(marked["inexact"], 0);
  EXPECT_THAT(marked["text"].get<std::string>(),
              StartsWith("7 of 50 flows were slow, the worst with 30.6 ms"));
  EXPECT_EQ(marked["by"]["name"], "filter");
  EXPECT_EQ(marked["slowest"][0]["flow_id"], "20");
  EXPECT_EQ(marked["slowest"][0]["stall"]["verdict"], "own_code");
  EXPECT_EQ(marked["slowest"][1]["stages"][1]["in_queue_ns"], ms(25.011));

  const Json inferred = route({"--infer"});
  EXPECT_EQ(inferred["count"], 50);
  EXPECT_EQ(inferred["inexact"], 8);
  EXPECT_EQ(inferred["by"]["name"], "filter");
  EXPECT_THAT(inferred["latency_max_at_least_ns"].get<Nanos>(),
              testing::AllOf(testing::Gt(ms(30)), testing::Le(ms(30.6))));
  EXPECT_GT(inferred["latency_max_ns"], ms(30.6));
  EXPECT_THAT(schedwhy({"flows", "--infer"}).out, HasSubstr("For 8 of 50 flows a backlog"));
}

TEST_F(FlowList, AStageThatNeverCatchesUpIsNamedAndHasNoUpperBound) {
  FlowStory story;
  const int camera = story.add("camera");
  const int encoder = story.add("encoder");
  for (int frame = 1; frame <= 40; ++frame) {
    story.wake(5 * frame, camera);
    story.nap(5 * frame + 0.2, camera);
  }
  story.wake(5.1, encoder, camera);
  story.sleep(9, encoder);
  story.wake(10.1, encoder, camera);
  tell_flows(story);
  const Json flows = route();
  EXPECT_EQ(flows["by"]["name"], "encoder");
  EXPECT_EQ(flows["latency_p50_ns"], nullptr);
  EXPECT_EQ(limit({"--max-flow", "1s"})["outcome"], "undecided");
}

TEST_F(FlowList, AStageThatSleepsOverEachItemAndNeverCatchesUpIsNoSource) {
  FlowStory story;
  SimulatedPipeline pipeline(story, "sensor", 30, [] { return 5.0; });
  pipeline.pass({"filter", [](int) { return 8.0; }, true}, false);
  pipeline.pass({"actuator", [](int) { return 0.5; }}, true);
  story.wake(0.5, 11);
  story.sleep(1, 11);
  tell_flows(story);
  const Json flows = route({"--infer"});
  EXPECT_EQ(flows["name"], "sensor → filter → actuator");
  EXPECT_EQ(flows["by"]["name"], "filter");
  EXPECT_GT(flows["latency_max_ns"], route()["latency_max_ns"]);
}

TEST_F(FlowList, ASourceThatIsNeverIdleIsNamedOnEachOfItsRoutes) {
  FlowStory story;
  const int decoder = story.add("decoder");
  const int sound = story.add("sound");
  const int picture = story.add("picture");
  story.wake(1, decoder);
  for (int frame = 1; frame <= 20; ++frame) {
    story.wake(8 * frame, sound, decoder);
    story.sleep(8 * frame + 1, sound);
    story.wake(8 * frame + 0.02, picture, decoder);
    story.sleep(8 * frame + 1, picture);
  }
  tell_flows(story);
  const Json all = routes();
  EXPECT_EQ(all.size(), 2U);
  for (const Json& flows : all) EXPECT_EQ(flows["by"]["name"], "decoder") << flows["name"];
  EXPECT_THAT(schedwhy({"flows"}).out, HasSubstr("decoder (pid 10) has a backlog"));
}

TEST_F(FlowList, TheThreadThatSetsUpASourceDoesNotFeedIt) {
  FlowStory story;
  const int setup = story.add("main");
  SimulatedPipeline pipeline(story, "sensor", 30, [] { return 5.0; });
  pipeline.pass({"actuator", [](int) { return 1.0; }}, true);
  story.wake(0.1, setup);
  for (int step = 1; step <= 8; ++step) {
    story.wake(0.2 * step, setup + 1, setup);
    story.sleep(0.2 * step + 0.05, setup + 1, "futex condition - loop;@wait");
  }
  story.sleep(2, setup);
  tell_flows(story);
  const Json flows = route({"--infer"});
  EXPECT_EQ(flows["name"], "sensor → actuator");
  EXPECT_EQ(flows["count"], 30);
}

TEST_F(FlowList, ThreadsThatWakeNobodyHaveNoFlows) {
  FlowStory story;
  for (const char* name : {"left", "right"}) {
    const int tid = story.add(name);
    for (int tick = 1; tick <= 20; ++tick) {
      story.wake(5 * tick + tid, tid);
      story.nap(5 * tick + tid + 2, tid);
    }
  }
  tell_flows(story);
  EXPECT_EQ(routes().size(), 0U);
  EXPECT_THAT(limit({"--max-flow", "1s"})["text"].get<std::string>(), HasSubstr("no flow was timed"));
}

TEST_F(FlowList, AReplyGoesBackThroughAnEventLoop) {
  FlowStory story;
  const int proxy = story.add("proxy");
  const int app = story.add("app", 11);
  for (int request = 1; request <= 20; ++request) {
    const double time = 10.0 * request;
    story.wake_from_network(time, proxy);
    story.wake(time + 0.1, app, proxy);
    story.sleep(time + 0.2, proxy, "epoll_wait poll - loop;@epoll_wait");
    story.wake(time + 1, proxy, app);
    story.sleep(time + 1.1, app, "accept4 socket port%2080 serve;@accept4");
    story.sleep(time + 4, proxy, "epoll_wait poll - loop;@epoll_wait");
  }
  tell_flows(story);
  const Json flows = route();
  EXPECT_EQ(flows["name"], "proxy → app → proxy");
  EXPECT_EQ(flows["count"], 20);
  EXPECT_EQ(flows["latency_p50_ns"], ms(4));
  EXPECT_EQ(flows["by"]["stage"], 3);
}

TEST_F(FlowList, ABatchIsTheWorkOfItsThreadAndNotTheQueueOfTheNext) {
  FlowStory story;
  const int source = story.add("source");
  const int batcher = story.add("batcher");
  const int sink = story.add("sink", 12);
  for (int item = 0; item < 3; ++item) {
    story.wake(1 + item, source);
    story.mark(1.1 + item, source, "begin", item);
    story.nap(1.2 + item, source);
    story.mark(5.02 + 0.001 * item, batcher, "step", item);
    story.mark(9.02 + item, sink, "step", item);
    story.mark(10 + item, sink, "end", item);
  }
  story.wake(5, batcher);
  story.wake(9, sink, batcher);
  story.nap(9.1, batcher);
  story.sleep(12.1, sink);
  tell_flows(story);
  const Json legs = only(route()["slowest"], "flow_id", "1")["stages"];
  EXPECT_THAT(names_of(legs), ElementsAre("source", "batcher", "sink"));
  EXPECT_EQ(legs[1]["in_queue_ns"], ms(2.8));
  EXPECT_EQ(legs[1]["running_ns"], ms(4.09));
  EXPECT_EQ(legs[2]["pid"], 12);
}

TEST_F(FlowList, WhereBranchesJoinTheFlowTakesTheSlowest) {
  FlowStory story;
  const int frame = story.add("frame");
  const int slow = story.add("physics");
  const int quick = story.add("audio");
  story.wake(1, frame);
  story.mark(1.1, frame, "begin", 7);
  story.wake(2, slow, frame);
  story.wake(2.1, quick, frame);
  story.sleep(2.2, frame, "futex condition - loop;join;@wait");
  story.mark(2.02, slow, "step", 7);
  story.mark(2.12, quick, "step", 7);
  story.sleep(3, quick);
  story.wake(8, frame, slow);
  story.sleep(8.1, slow);
  story.mark(9, frame, "end", 7);
  tell_flows(story);
  const Json stages = route()["stages"];
  EXPECT_THAT(names_of(stages), ElementsAre("frame", "physics", "frame"));
  EXPECT_EQ(stages[1]["duration_ns"], ms(6));
}

TEST_F(FlowList, IdsThatRepeatOrNeverEndAreCounted) {
  FlowStory story;
  const int app = story.add("app");
  story.wake(1, app);
  story.mark(2, app, "end", 5);
  story.mark(3, app, "begin", UINT64_MAX);
  story.mark(4, app, "begin", UINT64_MAX);
  story.mark(5, app, "begin", UINT64_MAX - 1);
  story.mark(6, app, "end", UINT64_MAX);
  story.line(7, app, "marks_lost 3");
  tell_flows(story);
  const Json flows = route();
  EXPECT_EQ(flows["count"], 1);
  EXPECT_EQ(flows["slowest"][0]["flow_id"], "18446744073709551615");
  EXPECT_EQ(flows["latency_max_at_least_ns"], ms(2));
  EXPECT_EQ(flows["latency_max_ns"], ms(3));
  for (const char* key : {"repeated", "unended", "stray_marks", "inexact"}) EXPECT_EQ(flows[key], 1) << key;
  EXPECT_THAT(schedwhy({"flows"}).out, HasSubstr("The recording lost 3 markers"));
  EXPECT_THAT(limit({"--max-flow", "10ms"})["text"].get<std::string>(), HasSubstr("did not end"));
  EXPECT_THAT(limit({"--max-flow", "1s"})["text"].get<std::string>(), HasSubstr("markers were lost"));
}

TEST_F(FlowList, TheOldestFlowIsGivenUpWhenTooManyAreUnderWay) {
  constexpr int kBegun = 66'000;
  std::string story = "has 10 app running 0\n";
  for (int id = 0; id < kBegun; ++id) story += fmt::format("1 0 mark 10 flow_begin item {}\n", id);
  tell(story + fmt::format("2 0 mark 10 flow_end item 0\n2 0 mark 10 flow_end item {}\n3 end", kBegun - 1));
  const Json flows = route();
  EXPECT_EQ(flows["count"], 1);
  EXPECT_EQ(flows["unended"], kBegun - 1);
  EXPECT_EQ(flows["stray_marks"], 1);
}

TEST_F(FlowList, CheckPassesOnlyWhatTheBoundsProve) {
  tell_control_loop(30);
  const Json broken = limit({"--max-flow", "30ms"});
  EXPECT_EQ(broken["outcome"], "broken");
  EXPECT_EQ(broken["value"], ms(30.6));
  EXPECT_EQ(broken["stall"]["name"], "filter");
  EXPECT_EQ(limit({"--max-flow", "31ms"})["outcome"], "passed");
  EXPECT_EQ(limit({"--max-p99-flow", "2ms", "--to", "100ms"})["outcome"], "passed");
  EXPECT_EQ(limit({"--max-p99-flow", "2ms"})["outcome"], "broken");
  EXPECT_EQ(limit({"--infer", "--max-flow", "29ms"})["outcome"], "broken");
  EXPECT_EQ(limit({"--infer", "--max-flow", "31ms"})["outcome"], "undecided");
  EXPECT_EQ(limit({"--start", "sensor", "--end", "actuator", "--max-flow", "50ms"})["outcome"], "passed");
  EXPECT_EQ(schedwhy({"check", "--max-queue", "1ms", "--start", "sensor"}).status, 2);
}

TEST_F(FlowList, CheckDoesNotPassOverARouteWhoseOnlyFlowHangs) {
  FlowStory story;
  const int sensor = story.add("sensor"), actuator = story.add("actuator");
  const int camera = story.add("camera", 12), encoder = story.add("encoder", 12);
  const auto pass_on = [&story](double time, int from, int to, bool hangs) {
    story.wake(time, from);
    story.wake(time + 0.1, to, from);
    story.nap(time + 0.2, from);
    if (!hangs) story.sleep(time + 1, to);
  };
  for (int turn = 1; turn <= 40; ++turn) {
    pass_on(10 * turn, sensor, actuator, false);
    if (turn <= 20) pass_on(10 * turn + 3, camera, encoder, turn == 20);
  }
  tell_flows(story);
  EXPECT_EQ(limit({"--max-flow", "20ms", "--from", "201ms"})["outcome"], "undecided");
  EXPECT_EQ(limit({"--max-flow", "20ms", "--from", "209ms"})["outcome"], "passed");
}

TEST_F(FlowList, SqlHasEachFlowAndItsLegsAddUp) {
  tell_control_loop(30);
  const Outcome rows = schedwhy({"sql", "--format", "csv",
                                 "SELECT count(*), max(latency_ns) FROM flows f WHERE latency_ns = "
                                 "(SELECT sum(in_queue_ns + queued_ns + running_ns + waiting_ns) "
                                 "FROM flow_stages s WHERE s.number = f.number)"});
  EXPECT_THAT(rows.out, HasSubstr("\n50,30600000\n")) << rows.err;
}

TEST_F(FlowList, PerfettoGetsAnArrowFromEachLegToTheNext) {
  constexpr protozero::pbf_tag_type kPacket = 1, kEvent = 11, kGoesOn = 47, kEnds = 48;
  tell_control_loop();
  ASSERT_EQ(schedwhy({"export", "--to-format", "perfetto", "-o", "out"}).status, 0);
  const std::string bytes = read_file("out");
  std::map<std::uint64_t, std::string> arrows;
  for (protozero::pbf_reader trace(bytes); trace.next(kPacket);) {
    protozero::pbf_reader packet = trace.get_message();
    if (!packet.next(kEvent)) continue;
    for (protozero::pbf_reader event = packet.get_message(); event.next();) {
      if (const auto tag = event.tag(); tag == kGoesOn || tag == kEnds) {
        arrows[event.get_fixed64()] += tag == kEnds ? "." : ">";
      } else {
        event.skip();
      }
    }
  }
  EXPECT_EQ(arrows.size(), 50U);
  for (const auto& [number, legs] : arrows) EXPECT_EQ(legs, ">>.");
}

// Pipelines of two to five stages, with pools and timed sleeps, seen with all, some or none of their sites.
class SeededPipelines : public FlowList {
 protected:
  static constexpr int kItems = 60;
  struct Latency {
    Nanos at_least = 0;
    Nanos at_most = 0;
    bool is_exact = false;
  };

  void tell_pipeline(unsigned seed, bool has_backlog) {
    std::mt19937 random(seed);
    const auto between = [&random](double least, double most) {
      return least + (most - least) * static_cast<double>(random() % 1000) / 1000;
    };
    FlowStory story(std::array{1, 4, 0}[seed % 3]);
    SimulatedPipeline pipeline(story, "stage1", kItems, [&] { return between(4, 6); });
    const unsigned stages = 2 + seed % 4;
    const unsigned stalling = 2 + random() % (stages - 1);
    for (unsigned number = 2; number <= stages; ++number) {
      const double mean = between(0.3, 2);
      const bool stalls = has_backlog && number == stalling;
      const auto work = [&](int item) {
        return stalls && item % 20 / 2 == 5 ? between(12, 25) : mean * between(0.8, 1.2);
      };
      pipeline.pass({fmt::format("stage{}", number), work, random() % 3 == 0, random() % 4 == 0 ? 2 : 1},
                    number == stages);
    }
    tell_flows(story);
  }

  // In the order of their starts.
  std::vector<Latency> latencies(const Words& more) const {
    const Json all = route(Words{"--top", "1000"} + more)["slowest"];
    std::map<Nanos, Latency> by_start;
    for (const Json& flow : all) {
      by_start[flow["start_ns"]] = {
          flow["latency_at_least_ns"],
          flow["latency_ns"].is_null() ? kEndOfTime : flow["latency_ns"].get<Nanos>(), flow["exact"]};
    }
    std::vector<Latency> in_order;
    for (const auto& [start, latency] : by_start) in_order.push_back(latency);
    return in_order;
  }

  // Returns how many flows were called exact.
  int expect_bounds_to_hold() const {
    const std::vector<Latency> truth = latencies({});
    const std::vector<Latency> inferred = latencies({"--infer"});
    EXPECT_EQ(truth.size(), std::size_t{kItems});
    EXPECT_EQ(inferred.size(), truth.size());
    for (std::size_t item = 0; item < std::min(truth.size(), inferred.size()); ++item) {
      // The marks lie a few microseconds inside the first job and the last.
      EXPECT_LE(inferred[item].at_least, truth[item].at_most + ms(0.006)) << item;
      EXPECT_GE(inferred[item].at_most, truth[item].at_most) << item;
    }
    return static_cast<int>(std::ranges::count(inferred, true, &Latency::is_exact));
  }
};

TEST_F(SeededPipelines, InferredFlowsAreExactWithoutABacklog) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    tell_pipeline(seed, false);
    EXPECT_EQ(expect_bounds_to_hold(), kItems);
  }
}

TEST_F(SeededPipelines, TheBoundsHoldUnderOne) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    tell_pipeline(seed, true);
    EXPECT_LT(expect_bounds_to_hold(), kItems);
  }
}

}  // namespace
}  // namespace schedwhy::test
