#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "live/probed.hpp"
#include "sys/files.hpp"
#include "sys/tracefs.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

class ProbesTraceMarker : public ProbedTest {
 protected:
  void SetUp() override {
    ProbedTest::SetUp();
    if (IsSkipped()) return;
    const Result<Descriptor> tracefs = open_tracefs();
    ASSERT_TRUE(tracefs) << tracefs.error().message;
    kernel_copies_ = read_small_file("options/copy_trace_marker", tracefs->get()).has_value();
    launch_.before_exec = [] {
      if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
        _exit(99);
      if (mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, nullptr) != 0 && errno != EBUSY) _exit(99);
    };
  }

  bool kernel_copies_ = false;
};

const MarkCounts kTwoFrames{{"begin marker frame", 2},    {"end marker frame", 2},
                            {"begin marker physics", 2},  {"end marker physics", 2},
                            {"counter marker bodies", 2}, {"instant marker plain text", 2}};

TEST_F(ProbesTraceMarker, AskingForTheFtraceSourceIsEnough) {
  source_ = "ftrace";
  expect_marks({"./probed", "atrace=1", "thread:atrace=1"}, kernel_copies_ ? kTwoFrames : MarkCounts());
}

TEST_F(ProbesTraceMarker, TheOptionKeepsOnlyTheTargetsOrSaysWhyItCannot) {
  Process target({path("probed"), "wait", "atrace=2"}, launch_);
  target.first_line();
  Process recorder(record({"--mark-ftrace", "-p", target.pid_text()}), launch_);
  if (!kernel_copies_) {
    const Outcome outcome = recorder.wait();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("Before Linux 6.16"));
    return;
  }
  wait_until_recording();
  EXPECT_EQ(run({path("probed"), "atrace=3"}, launch_).status, 0);
  target.signal(SIGUSR1);
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(count_marks(), kTwoFrames);
  EXPECT_EQ(marks().at(2).at("value"), 17);
}

TEST_F(ProbesTraceMarker, WritesStillSucceedAfterTheRecorderIsKilled) {
  source_ = "ftrace";
  Process recorder(record({"-a"}), launch_);
  wait_until_recording();
  recorder.signal(SIGKILL);
  recorder.wait();
  EXPECT_EQ(run({path("probed"), "atrace=1"}, launch_).status, 0);
  EXPECT_EQ(run(record({"true"}), launch_).status, 0);  // which clears up
}

}  // namespace
}  // namespace schedwhy::test
