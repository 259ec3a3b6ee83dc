// The lines of `watch`, its hook and its metrics, as things happen.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Watching : public SourceTest {
 protected:
  Words watch(const Words& arguments) const {
    return Words{binary_, "watch", "--source", source_, "--format", "json"} + arguments;
  }
};

TEST_P(Watching, ThePreemptionsOfAHogAreItsInvoluntarySwitchesAndNameTheOther) {
  launch_.before_exec = [] { setpriority(PRIO_PROCESS, 0, -15); };  // above all else on their core
  const Outcome outcome =
      run(watch({"--queued", "--reason", "preempted", "--", workload_, "hogs", "0.5"}), launch_);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  // The hogs' own lines pass through, each whole.
  const std::vector<Json> lines = outcome.json_lines();
  const auto truth_of = [&](const std::string& name) {
    return *std::ranges::find_if(
        lines, [&](const Json& line) { return !line.contains("event") && line["name"] == name; });
  };
  const Json hog = truth_of("hog-a");
  const Json other = truth_of("hog-b");
  std::set<Nanos> other_came_on;
  for (const Json& line : lines) {
    if (line.value("event", "") == "resumed" && line["tid"] == other["tid"])
      other_came_on.insert(line["time_ns"].get<Nanos>());
  }
  int preemptions = 0;
  int by_other = 0;
  int ends = 0;
  for (const Json& line : lines) {
    if (!line.contains("event") || line["tid"] != hog["tid"]) continue;
    EXPECT_EQ(line["reason"], "preempted");
    ++(line["event"] == "queued" ? preemptions : ends);
    if (line["event"] != "queued") continue;
    const bool names_other = !line["by"].is_null() && line["by"]["tid"] == other["tid"];
    by_other += names_other ? 1 : 0;
    EXPECT_TRUE(names_other || !other_came_on.contains(line["time_ns"].get<Nanos>())) << line;
  }
  // It goes on for a moment after it has read its counter.
  EXPECT_THAT(preemptions - hog["involuntary"].get<int>(), testing::AllOf(testing::Ge(0), testing::Le(3)));
  EXPECT_THAT(preemptions - ends, testing::AnyOf(0, 1)) << "only its last wait can outlast its process";
  // The rest are by whatever else woke on that core.
  // An emulated switch takes too long for perf's two halves of it to be told from two switches.
  if (GetParam().sees_wakeups || !in_guest()) EXPECT_GT(by_other, 0) << "of " << preemptions;
}

TEST_P(Watching, TellsALifeInOrderAndPassesOnTheStatus) {
  const Outcome outcome = run(watch({"--", "sh", "-c", "sleep 0.05; exit 3"}), launch_);
  EXPECT_EQ(outcome.status, 3) << outcome.err;
  std::string story;
  for (const Json& line : outcome.json_lines()) {
    if (line.value("name", "") == "sh" && line["pid"] == outcome.json_lines().back()["pid"])
      story += line["event"].get<std::string>() + " ";
  }
  EXPECT_THAT(story,
              testing::ContainsRegex(GetParam().sees_wakeups ? "started slept released started .*exited $"
                                                             : "started slept started .*exited $"));
}

INSTANTIATE_TEST_SUITE_P(Sources, Watching, testing::ValuesIn(sources_with(&SourceUnderTest::sees_switches)),
                         source_name);

class Watch : public LiveTest {
 protected:
  Words watch(const Words& arguments) const {
    return Words{binary_, "watch", "--format", "json"} + arguments;
  }

  // The watcher's stdout is a pipe of ours. Returns its two ends.
  std::pair<Descriptor, Descriptor> pipe_output() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
    launch_.before_exec = [fd = ends[1]] { dup2(fd, STDOUT_FILENO); };
    return {Descriptor(ends[0]), Descriptor(ends[1])};
  }
};

// In a guest the hog is a real-time one. Elsewhere it has only the better nice value.
TEST_F(Watch, AStarvedThreadIsReportedBeforeItRunsAgain) {
  Process workload({workload_, "starve", "5", in_guest() ? "1" : "0"}, launch_);
  ASSERT_EQ(workload.first_line(), "ready");
  // A real-time hog would hold us up too.
  cpu_set_t before;
  cpu_set_t first;
  sched_getaffinity(0, sizeof before, &before);
  CPU_ZERO(&first);
  for (int cpu = 0; CPU_COUNT(&first) == 0; ++cpu) {
    if (CPU_ISSET(cpu, &before)) CPU_SET(cpu, &first);
  }
  sched_setaffinity(0, sizeof first, &first);
  Process watcher(
      watch({"--queued", "--longer-than", "100ms", "--thread", "starved", "-p", workload.pid_text(), "--",
             "sh", "-c", "kill -USR1 $0; exec sleep 60", workload.pid_text()}),
      launch_);
  const std::string line = watcher.first_line();
  const Nanos told_at = monotonic_now();
  workload.signal(SIGUSR2);
  sched_setaffinity(0, sizeof before, &before);
  workload.wait();

  const std::vector<Json> lines = watcher.wait().json_lines();
  ASSERT_GE(lines.size(), 2) << line;
  EXPECT_EQ(lines[0]["event"], "still_queued");
  EXPECT_EQ(lines[0]["queued_ns"], 100 * kMillisecond);
  if (in_guest()) EXPECT_EQ(lines[0]["holder"]["name"], "hog");
  EXPECT_EQ(lines[1]["event"], "resumed");
  EXPECT_GT(lines[1]["time_ns"], told_at);
}

TEST_F(Watch, AStalledReaderCostsCountedLinesAndNeverHoldsUpTheTarget) {
  constexpr int kRounds = 10'000;
  auto [reading, writing] = pipe_output();
  Process watcher(watch({"--queued", "--thread", "p?ng", "--", "sh", "-c",
                         "$0 ping-pong $1 >/dev/null; : >finished", workload_, std::to_string(kRounds)}),
                  launch_);
  ASSERT_TRUE(eventually([&] { return fs::exists(path("finished")); }));
  EXPECT_EQ(fcntl(writing.get(), F_GETFL) & O_NONBLOCK, 0);
  writing.reset();
  usleep(300'000);
  std::string text;
  ASSERT_TRUE(read_to_end(reading.get(), text));
  const Outcome outcome = watcher.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_LT(text.size(), 5 << 20);

  std::int64_t shown = 0;
  std::int64_t dropped = 0;
  for (const std::string_view line : split(text, '\n')) {
    ASSERT_TRUE(line.starts_with("{\"event\": ") && line.ends_with('}')) << line;
    const bool is_count = line.starts_with(R"({"event": "dropped")");
    (is_count ? dropped : shown) += is_count ? Json::parse(line)["count"].get<int>() : 1;
  }
  EXPECT_GT(dropped, 0);
  EXPECT_GE(shown + dropped, 4 * kRounds - 100);
  EXPECT_THAT(outcome.err, HasSubstr("the reader fell behind"));
}

TEST_F(Watch, EndsWhenItsReaderGoesEvenIfThereIsNothingToSay) {
  auto [reading, writing] = pipe_output();
  Process watcher(watch({"--longer-than", "50s", "--", "sleep", "600"}), launch_);
  reading.reset();
  ASSERT_TRUE(eventually([&] { return !watcher.running(); }));
  EXPECT_EQ(watcher.wait().status, 0);
}

TEST_F(Watch, ItsOwnOutputAndHookMakeNoLines) {
  const Outcome outcome = run(
      {"sh", "-c", "$0 watch --queued --format json -d 0.5s --exec true --exec-every 10ms | cat", binary_},
      launch_);
  const std::vector<Json> lines = outcome.json_lines();
  EXPECT_FALSE(lines.empty());
  // Of the whole system, so another copy of us may be in it. Ours would be there at every poll.
  std::map<int, int> woken_by_us;
  for (const Json& line : lines) {
    if (line.value("reason", Json()) == "woken" && line["by"].is_object() &&
        line["by"]["name"] == "schedwhy" && (line["name"] == "cat" || line["name"] == "sh")) {
      EXPECT_LE(++woken_by_us[line["by"].value("pid", 0)], 4) << line;
    }
  }
}

TEST_F(Watch, TheHookGetsTheFactsInItsEnvironmentAsTheCallerOfSudoAtALimitedRate) {
  launch_.environment = {"SUDO_UID=65534", "SUDO_GID=65534"};
  const Outcome outcome = run(
      watch(
          {"--reason", "preempted", "--thread", "hog-*", "--exec-every", "60s", "--exec",
           R"sh(echo "$(id -u) $(cut -d' ' -f19 /proc/self/stat) $SCHEDWHY_EVENT $SCHEDWHY_REASON $SCHEDWHY_TID" >>facts)sh",
           "--", workload_, "hogs", "0.3"}),
      launch_);
  ASSERT_TRUE(eventually([&] { return fs::exists(path("facts")) && read_file("facts").ends_with('\n'); }));
  const std::vector<Json> lines = outcome.json_lines();
  const Json first = *std::ranges::find_if(lines, [](const Json& line) { return line.contains("event"); });
  EXPECT_EQ(read_file("facts"),
            "65534 " + std::to_string(nice(0)) + " queued preempted " + first["tid"].dump() + "\n");
  EXPECT_THAT(outcome.err, HasSubstr("--exec skipped"));
}

TEST_F(Watch, ASamplingSourceIsRefusedBeforeTheCommandRuns) {
  const Outcome outcome = schedwhy({"watch", "--source", "proc", "--", "touch", "ran"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("sees no single switch"));
  EXPECT_FALSE(fs::exists(path("ran")));
}

TEST_F(Watch, MetricsAreReadableByAllAndNeverWrittenThroughALink) {
  write_file("precious", "kept");
  fs::create_symlink("precious", path("linked.prom"));
  const Outcome refused = schedwhy({"watch", "--metrics", "linked.prom", "--", "true"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("a symbolic link. Name another file with --metrics"));
  EXPECT_EQ(read_file("precious"), "kept");

  EXPECT_THAT(schedwhy({"watch", "--metrics", "precious", "--", "true"}).err,
              HasSubstr("Will not replace precious"));
  EXPECT_EQ(read_file("precious"), "kept");
  ASSERT_EQ(schedwhy({"watch", "--metrics", "m.prom", "--", "true"}).status, 0);

  launch_.before_exec = [] { umask(077); };
  // The hogs' counters leave out their exits and the main thread, which take long in emulation.
  const Outcome outcome = schedwhy({"watch", "--metrics", "m.prom", "--every", "100ms", "--", workload_,
                                    "hogs", in_guest() ? "3" : "0.3"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(fs::status(path("m.prom")).permissions(), static_cast<fs::perms>(0644));
  EXPECT_FALSE(fs::exists(path("m.prom.old")));
  const std::string text = read_file("m.prom");
  const std::string key = "schedwhy_queue_latency_seconds_sum{process=\"workload\"} ";
  ASSERT_THAT(text, HasSubstr(key));
  double queued = 0;
  for (const Json& hog : outcome.json_lines()) queued += hog["queued_ns"].get<double>() / kSecond;
  EXPECT_NEAR(std::stod(text.substr(text.find(key) + key.size())), queued, queued / 2);
}

TEST_F(Watch, MetricsOutlastAFailedWrite) {
  fs::create_directory(path("there"));
  const Outcome outcome = schedwhy({"watch", "--metrics", "there/m.prom", "--every", "100ms", "--", "sh",
                                    "-c", "mv there away; sleep 0.5; mv away there"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("Trying again"));
}

class Promtool : public LiveTest, public testing::WithParamInterface<std::string> {};

TEST_P(Promtool, AcceptsTheMetricsOfHostileNames) {
  if (run({"sh", "-c", "command -v promtool"}).status != 0) GTEST_SKIP() << "needs tools/fetch-prometheus";
  const Words names{"a\"b\\", "line\nbreak", "line\\nbreak", "\xff\xc3(", "\033[31m} 1", "(other)", "# EOF"};
  const Outcome outcome = schedwhy(
      Words{"watch", "--metrics", "m.prom", "--by", GetParam(), "--", "sh", "-c",
            R"(for name; do sh -c 'printf %s "$0" >/proc/$$/comm; sleep 0.06; :' "$name" & done; wait)",
            "sh"} +
      names);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  launch_.input = read_file("m.prom");
  if (GetParam() == "process") {
    for (const char* label : {R"("a\"b\\")", R"("line\\nbreak")", R"("\\xff\\xc3(")"})
      EXPECT_THAT(launch_.input, HasSubstr(label));
  }
  const Outcome checked = run({"promtool", "check", "metrics"}, launch_);
  EXPECT_EQ(checked.status, 0) << checked.err;
  // promtool does not mind a series that comes twice, but node_exporter does.
  std::set<std::string_view> series;
  for (const std::string_view line : split(launch_.input, '\n'))
    EXPECT_TRUE(line.starts_with('#') || series.insert(line.substr(0, line.rfind(' '))).second) << line;
}

INSTANTIATE_TEST_SUITE_P(By, Promtool, testing::ValuesIn(in_guest() ? Words() : Words{"process", "cgroup"}));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Promtool);

}  // namespace
}  // namespace schedwhy::test
