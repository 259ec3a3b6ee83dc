// Markers reach the trace under every source, however the program and the recorder come and go.
#include <sched.h>
#include <unistd.h>

#include <csignal>

#include "base/strings.hpp"
#include "live/marking.hpp"
#include "support/machine.hpp"
#include "sys/cgroups.hpp"
#include "sys/files.hpp"

namespace schedwhy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Words kEachKind{"frame_start main", "begin physics",  "instant hit", "counter fps",
                      "end physics",      "frame_end main", "trigger save"};

class Marks : public Marking<SourceTest> {
 protected:
  // The frames of mark-frames that were recorded have no hole.
  void expect_unbroken_frames(const Words& arguments, std::size_t least) const {
    std::vector<int> numbers;
    for (const Json& mark : marks(arguments)) {
      if (mark["kind"] == "counter") numbers.push_back(mark["value"]);
    }
    ASSERT_GE(numbers.size(), least);
    EXPECT_EQ(numbers.back() - numbers.front() + 1, numbers.size());
  }
};

TEST_P(Marks, OfAProgramThatLivesAMillisecondAreAllThere) {
  const Json truth = record({workload_, "mark-each-kind"}).json();
  EXPECT_EQ(told(), kEachKind);
  const std::vector<Json> all = marks();
  EXPECT_EQ(only(all, "kind", "counter")["value"], 59.5);
  for (const Json& mark : all) {
    EXPECT_EQ(mark["tid"], truth["pid"]);
    EXPECT_GE(mark["time_ns"].get<double>() / 1e9, truth["before"].get<double>());
    EXPECT_LE(mark["time_ns"].get<double>() / 1e9, truth["after"].get<double>());
    EXPECT_EQ(mark["cpu"].is_null(), !GetParam().sees_switches);
  }
  EXPECT_EQ(trace()["lost_marks"], 0);
}

TEST_P(Marks, BelongToTheirOwnThreadsHoweverShortLived) {
  record({workload_, "mark-count", "20", "40"});
  const std::vector<Json> all = marks();
  EXPECT_EQ(all.size(), 800);
  std::map<int, int> counted;
  for (const Json& mark : all) {
    ASSERT_EQ(mark["text"], mark["tid"].dump());
    ASSERT_EQ(mark["value"], counted[mark["tid"]]++);
  }
}

TEST_P(Marks, FollowForkAndExec) {
  record({workload_, "mark-family"});
  const std::vector<Json> all = marks();
  ASSERT_EQ(all.size(), 4);
  const std::string parent = all[0]["pid"].dump();
  const std::string child = all[1]["pid"].dump();
  EXPECT_NE(parent, child);
  EXPECT_THAT(told(), ElementsAre("instant before " + parent, "instant child " + child,
                                  "instant execed " + child, "instant after " + parent));
  for (const Json& mark : all) EXPECT_THAT(mark["text"], testing::EndsWith(" " + mark["tid"].dump()));
}

TEST_P(Marks, OfARunningProgramReachTwoRecordersAndNotAThirdThatWatchesAnother) {
  const Process program({workload_, "mark-frames", "100000", "0.005"}, launch_);
  program.first_line();
  Process first(recorder({"-p", program.pid_text(), "-o", "first"}), launch_);
  wait_until_recording("first");
  ASSERT_EQ(run(recorder({"-p", program.pid_text(), "-d", "0.3"}), launch_).status, 0);
  expect_unbroken_frames({}, 5);
  record({workload_, "mark-each-kind"});
  EXPECT_EQ(told({"--all"}), kEachKind);
  first.signal(SIGINT);
  EXPECT_EQ(first.wait().err, "");
  expect_unbroken_frames({"first", "--all"}, 5);
  EXPECT_THAT(told({"first", "--all"}), testing::Not(testing::Contains("instant hit")));
  EXPECT_EQ(json_of({"summary", "first"})["trace"]["lost_marks"], 0);
}

TEST_P(Marks, FromAScriptAreTheShells) {
  const Outcome outcome =
      record({"sh", "-c",
              "echo $$; $0 mark --start a; $0 mark --begin b; $0 mark --counter -2.5 c;"
              "$0 mark --instant d; $0 mark --end b; $0 mark --trigger e; $0 mark a; true",
              binary_});
  EXPECT_THAT(told(), ElementsAre("frame_start a", "begin b", "counter c", "instant d", "end b", "trigger e",
                                  "frame_end a"));
  for (const Json& mark : marks()) EXPECT_EQ(mark["tid"], outcome.json());
  EXPECT_EQ(only(marks(), "text", "c")["value"], -2.5);
}

INSTANTIATE_TEST_SUITE_P(Sources, Marks, testing::ValuesIn(sources_with()), source_name);

class Markers : public Marking<LiveTest> {
 protected:
  // What the program starts has namespaces of its own.
  Launch apart(int namespaces) const {
    Launch launch = launch_;
    launch.before_exec = [namespaces] {
      if (unshare(namespaces) != 0) _exit(126);
    };
    return launch;
  }
};

TEST_F(Markers, OfTheWholeSystemAreFoundInOldAndNewPrograms) {
  Launch as_nobody = launch_;
  as_nobody.user = kNobody;
  const Process old({workload_, "mark-frames", "100000", "0.005"}, as_nobody);
  old.first_line();
  const Outcome outcome =
      run(recorder({"-a", "--", "sh", "-c", "$0 mark-each-kind; sleep 0.2", workload_}), launch_);
  EXPECT_EQ(told({"--pid", outcome.json()["pid"].dump()}), kEachKind);
  EXPECT_THAT(told({"--pid", old.pid_text()}), testing::Contains("frame_end frame"));
}

TEST_F(Markers, OfACgroupAreFound) {
  if (!has_cpu_cgroup_mount()) GTEST_SKIP() << "needs the cpu controller";
  const Process program({workload_, "mark-frames", "100000", "0.005"});
  program.first_line();
  const std::string ours(cpu_cgroup_in(read_small_file("/proc/self/cgroup").value()));
  ASSERT_EQ(run(recorder({"--cgroup", ours, "-d", "0.2"}), launch_).status, 0);
  EXPECT_THAT(told({"--pid", program.pid_text()}), testing::Contains("frame_end frame"));
}

TEST_F(Markers, OfAProgramInAContainerAreFoundLateWithAWarning) {
  Process recording(recorder({"-a"}), launch_);
  wait_until_recording();
  std::filesystem::copy_file(workload_, path("contained"));
  // The first child is pid 1 of the new namespace.
  Process shell({"sh", "-c", "./contained mark-frames 200 0.005; true"}, apart(CLONE_NEWNET | CLONE_NEWPID));
  ASSERT_EQ(shell.wait().status, 0);
  recording.signal(SIGINT);
  EXPECT_THAT(recording.wait().err, HasSubstr("could not reach the recorder"));
  EXPECT_GE(trace()["lost_marks"], 1);
  EXPECT_THAT(marks({"--thread", "contained"}), testing::Contains(testing::Truly([](const Json& mark) {
                return mark.value("value", 0) == 199 && mark["tid"] != 1;
              })));
}

TEST_F(Markers, ThatABriefTargetMayHaveMadeInAUserNamespaceGetOneWarningAndNoCount) {
  if (run({"unshare", "-U", "true"}, launch_).status != 0) GTEST_SKIP() << "There are no user namespaces.";
  const std::string script = "for i in 1 2 3; do " + binary_ + " mark loop; done";
  const std::string said = run(recorder({"--", "unshare", "-U", "sh", "-c", script}), launch_).err;
  EXPECT_THAT(said, HasSubstr("ended before they were searched"));
  EXPECT_EQ(said.find("Process"), said.rfind("Process"));
  EXPECT_EQ(trace()["lost_marks"], 0);
  EXPECT_EQ(run(recorder({"--", "sh", "-c", script}), launch_).err, "");
}

TEST_F(Markers, ThatAFileSizeLimitPreventsGetAWarning) {
  const std::string script = "ulimit -f 1000; exec " + workload_ + " mark-each-kind";
  EXPECT_THAT(run(recorder({"--", "sh", "-c", script}), launch_).err, HasSubstr("raise ulimit -f"));
  EXPECT_EQ(trace()["marks"], 0);
}

TEST_F(Markers, InAContainerThatWasThereBeforeAreAllKept) {
  const std::string script = "echo ready; while [ ! -e trace.schedwhy ]; do sleep 0.01; done; " + workload_ +
                             " mark-each-kind; " + binary_ + " mark loop; true";
  for (const SourceUnderTest& source : sources_with(&SourceUnderTest::sees_wakeups)) {
    source_ = source.name;
    std::filesystem::remove(path("trace.schedwhy"));
    // The first child is pid 1 of the new namespace.
    const Process outside({"sh", "-c", "sh -c '" + script + "'; true"}, apart(CLONE_NEWNET | CLONE_NEWPID));
    outside.first_line();
    const Outcome outcome = run(recorder({"-p", outside.pid_text()}), launch_);
    EXPECT_EQ(outcome.err, "");
    const std::vector<Json> found = marks();
    ASSERT_EQ(found.size(), 8U) << source_;
    EXPECT_EQ(found.back()["name"], "sh") << source_;
  }
}

TEST_F(Markers, WhoseDescriptorWasClosedBeforeAreFoundByRootAndCountedByOthers) {
  launch_.user = kNobody;
  const Process target({workload_, "mark-frames-after-closing", "9999", "0.005"}, launch_);
  target.first_line();
  const Words command = recorder({"-p", target.pid_text(), "-d", "200ms"});
  EXPECT_THAT(run(command, launch_).err, HasSubstr("has closed the descriptor"));
  EXPECT_EQ(trace()["lost_marks"], 1);
  launch_.user.reset();
  std::filesystem::remove(path("trace.schedwhy"));
  EXPECT_EQ(run(command, launch_).err, "");
  EXPECT_THAT(told(), testing::Contains("frame_end frame"));
}

TEST_F(Markers, OfABriefProcessInAPidNamespaceAreKept) {
  for (const SourceUnderTest& source : sources_with(&SourceUnderTest::sees_wakeups)) {
    source_ = source.name;
    record({workload_, "mark-in-pid-namespace"});
    EXPECT_THAT(told(), ElementsAre("instant 1")) << source_;
  }
}

TEST_F(Markers, InAFloodAreRecordedOrCountedAndNeverMixedUp) {
  record({workload_, "mark-count", "150000", "6"});
  const Json counts = trace();
  EXPECT_GT(counts["lost_marks"], 0);
  EXPECT_EQ(counts["marks"].get<int>() + counts["lost_marks"].get<int>(), 900000);
  EXPECT_THAT(schedwhy({"summary"}).out, testing::ContainsRegex("markers, and\\s[0-9,]+\\slost"));
  const std::string listing = schedwhy({"events", "--kind", "mark"}).out;
  const auto lines = split(listing, '\n');
  ASSERT_EQ(lines.size(), counts["marks"].get<std::size_t>() + 1);
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::string_view tid = split_once(split_once(lines[i], '(').second, ')').first;
    ASSERT_EQ(split_once(split_once(lines[i], '"').second, '"').first, tid) << lines[i];
  }
}

TEST_F(Markers, WorkInASignalHandlerThatInterruptsOne) {
  const int made = record({workload_, "mark-interrupted", "0.05"}).json();
  const Json counts = trace();
  EXPECT_EQ(counts["marks"].get<int>() + counts["lost_marks"].get<int>(), made);
}

TEST_F(Markers, GoOnAfterTheProgramClosesEveryDescriptor) {
  record({workload_, "mark-closing"});
  EXPECT_THAT(told(), ElementsAre("instant open", "instant closed"));
}

TEST_F(Markers, AreHarmlessWhereTheirMemoryCannotBeMade) {
  for (const char* limit : {"ulimit -f 1", "exec 3>&-; ulimit -n 4"}) {
    const Outcome outcome = run({"sh", "-c", std::string(limit) + "; exec $0 mark-each-kind", workload_});
    EXPECT_EQ(outcome.status, 0) << limit << outcome.err;
  }
}

TEST_F(Markers, FromSchedwhyMarkAloneAreItsOwn) {
  record({binary_, "mark", "alone"});
  EXPECT_THAT(told(), ElementsAre("frame_end alone"));
}

}  // namespace
}  // namespace schedwhy::test
