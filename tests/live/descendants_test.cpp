// Which processes -p takes: a master, the workers that it has, and those that it starts later.
#include <set>

#include "live/marking.hpp"
#include "live/unprivileged.hpp"

namespace schedwhy::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

// A shell with an idle child, and a grandchild that makes frames. On SIGUSR1 it starts one more child.
class Service {
 public:
  Service(const std::string& workload, const Launch& launch) {
    for (const char* name : {"worker", "late"})
      std::filesystem::copy_file(workload, std::filesystem::path(launch.folder) / name);
    master_.emplace(Words{"sh", "-c",
                          "trap './late tickers 1 60 > started &' USR1; sleep 60 & "
                          "(./worker mark-frames 9999 0.005; true) & while :; do wait; done"},
                    launch);
    master_->first_line();
  }

  const Process* operator->() const { return &*master_; }

 private:
  std::optional<Process> master_;
};

Words names_of(const Json& rows) {
  Words names;
  for (const Json& row : rows) names.push_back(row.at("name"));
  return names;
}

class Descendants : public Marking<SourceTest> {
 protected:
  // Returns what the recorder said.
  std::string record_with_a_birth(const Service& service, const Words& options) {
    Process recording(Words{binary_, "record", "--source", source_, "-p", service->pid_text()} + options,
                      launch_);
    wait_until_recording();
    service->signal(SIGUSR1);
    EXPECT_TRUE(eventually(
        [&] { return std::filesystem::exists(path("started")) && !read_file("started").empty(); }));
    usleep(100'000);
    recording.signal(SIGINT);
    const Outcome outcome = recording.wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  }
  Words targets() const { return names_of(json_of({"summary"})["processes"]); }
};
INSTANTIATE_TEST_SUITE_P(Sources, Descendants, ::testing::ValuesIn(sources_with()), source_name);

TEST_P(Descendants, AreTargetsWithTheirMarkersAndAreCounted) {
  const Service service(workload_, launch_);
  EXPECT_THAT(record_with_a_birth(service, {}), HasSubstr("and 3 descendants"));
  EXPECT_THAT(targets(), UnorderedElementsAre("sh", "sleep", "sh", "worker", "late"));
  EXPECT_GT(named(json_of({"summary"})["threads"], "worker")["voluntary"], 0);
  EXPECT_THAT(told(), Contains("frame_end frame"));
}

TEST_P(Descendants, AreAllLeftOutOnRequest) {
  const Service service(workload_, launch_);
  EXPECT_THAT(record_with_a_birth(service, {"--no-inherit"}), Not(HasSubstr("descendant")));
  EXPECT_THAT(targets(), UnorderedElementsAre("sh"));
  EXPECT_THAT(marks({"--all"}), IsEmpty());

  ASSERT_EQ(run(recorder({"--no-inherit", "sh", "-c", "./worker mark-frames 5 0.02; true"}), launch_).status,
            0);
  EXPECT_THAT(targets(), UnorderedElementsAre("sh"));
  EXPECT_THAT(marks({"--all"}), IsEmpty());
}

TEST_P(Descendants, DoNotIncludeTheRecorderOrItsCommand) {
  const Outcome outcome =
      run(Words{"sh", "-c", "sleep 60 & \"$@\" -p $$ sleep 61; kill $!", "sh"} + recorder({"-d", "100ms"}),
          launch_);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(targets(), UnorderedElementsAre("sh", "sleep"));
}

TEST_P(Descendants, ThatAreBornWhileTheRecorderStartsAreNotMissed) {
  Process master(
      {"sh", "-c", "while [ ! -e trace.schedwhy ]; do sleep 60 & echo $!; sleep 0.002; done; sleep 0.2"},
      launch_);
  master.first_line();
  const Outcome recorded = run(recorder({"-p", master.pid_text()}), launch_);
  kill(-master.pid(), SIGKILL);
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  std::set<Json> pids;
  const Json processes = json_of({"summary"})["processes"];
  for (const Json& process : processes) pids.insert(process["pid"]);
  for (const Json& pid : master.wait().json_lines()) EXPECT_TRUE(pids.contains(pid)) << pid;
}

using DescendantsOfAService = UnprivilegedTest;

TEST_F(DescendantsOfAService, AreInCoresAndWatchButNotInStat) {
  const Service service(workload_, launch_);
  const Words target{"-p", service->pid_text(), "-d", "200ms"};
  EXPECT_THAT(names_of(json_of(Words{"cores"} + target)["processes"]),
              UnorderedElementsAre("sh", "sleep", "sh", "worker"));
  EXPECT_THAT(names_of(json_of(Words{"cores", "--no-inherit"} + target)["processes"]),
              UnorderedElementsAre("sh"));
  EXPECT_THAT(schedwhy(Words{"watch", "--queued"} + target).out, HasSubstr("worker"));
  EXPECT_THAT(schedwhy(Words{"watch", "--queued", "--no-inherit"} + target).out, Not(HasSubstr("worker")));
  EXPECT_EQ(json_of(Words{"stat"} + target)["counters"]["voluntary-switches"], 0);
}

TEST_F(DescendantsOfAService, HaveStacks) {
  const Service service(workload_, launch_);
  for (const bool inherit : {true, false}) {
    const Words options = inherit ? Words{} : Words{"--no-inherit"};
    ASSERT_EQ(record(Words{"-g", "-p", service->pid_text(), "-d", "200ms"} + options).status, 0);
    const Outcome report = schedwhy({"report", "--all", "--off-cpu", "--stdio"});
    EXPECT_EQ(report.out.find("workload::nap") != std::string::npos, inherit) << report.out << report.err;
  }
}

TEST_F(DescendantsOfAService, ThatPerfMayNotWatchAreHiddenAndNotIdle) {
  use_source({.name = "perf", .as_nobody = true});
  if (IsSkipped()) return;
  const Process master({"sh", "-c", setuid_workload() + " tickers 1 3; true"}, launch_);
  master.first_line();
  const Outcome outcome = record({"-p", master.pid_text(), "-d", "100ms"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("perf cannot see what it does"));
  const Json summary = json_of({"summary"});
  EXPECT_TRUE(named(summary["threads"], "ticker")["running_ns"].is_null());
  EXPECT_NO_THROW(only(summary["findings"], "kind", "hidden"));
}

TEST_F(DescendantsOfAService, CannotBeLeftOutWhereThereAreNone) {
  for (const Words& words :
       {Words{"record", "-a"}, {"watch", "--queued"}, {"watch", "file"}, {"cores", "file"}, {"view"}}) {
    const Outcome outcome = schedwhy(words + Words{"--no-inherit"});
    EXPECT_EQ(outcome.status, 2) << words.front();
    EXPECT_THAT(outcome.err, HasSubstr("--no-inherit is for"));
  }
}

}  // namespace
}  // namespace schedwhy::test
