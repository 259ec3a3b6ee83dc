// A process whose main thread has exited, so that /proc/PID shows no memory, files or namespaces.
#include "live/marking.hpp"

namespace schedwhy::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

using WithoutMainThread = Marking<SourceTest>;
INSTANTIATE_TEST_SUITE_P(Sources, WithoutMainThread, ::testing::ValuesIn(sources_with()), source_name);

TEST_P(WithoutMainThread, AProcessKeepsItsMarkersAndIsRecordedToItsEnd) {
  const Process target({workload_, "without-main", "mark-frames", "9999", "0.005"}, launch_);
  target.first_line();
  Process recording(recorder({"-p", target.pid_text()}), launch_);
  wait_until_recording();
  usleep(200'000);
  EXPECT_TRUE(recording.running());
  target.signal(SIGKILL);
  EXPECT_EQ(recording.wait().status, 0);
  EXPECT_THAT(told(), Contains("frame_end frame"));
  const Json summary = json_of({"summary"});
  EXPECT_EQ(summary["trace"]["lost_marks"], 0);
  EXPECT_EQ(only(summary["processes"], "pid", target.pid())["thread_count"], 1);
}

TEST_P(WithoutMainThread, AThreadKeepsTheMarkersOfItsLastMoments) {
  record({workload_, "without-main", "mark-frames", "40", "0.003"});
  EXPECT_EQ(marks().size(), 80U);
}

TEST_P(WithoutMainThread, AProcessKeepsItsSymbolsAndItsLoad) {
  const Process target({workload_, "without-main", "steady", "60"}, launch_);
  target.first_line();
  const Words options{"-p", target.pid_text(), "-d", "300ms"};
  const Words stacks = GetParam().sees_switches ? Words{"-g", "-F", "199"} : Words{};
  const Outcome outcome = run(recorder(stacks + options), launch_);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  if (!stacks.empty()) EXPECT_THAT(schedwhy({"report", "--stdio"}).out, HasSubstr("workload::spin"));
  EXPECT_GT(json_of({"cores"})["processes"].at(0)["running_ns"], 0);
  EXPECT_GT(json_of(Words{"stat", "--source", source_} + options)["counters"]["task-clock"], 0);
}

}  // namespace
}  // namespace schedwhy::test
