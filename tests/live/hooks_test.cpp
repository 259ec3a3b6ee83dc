// --exec at the end of a wait, and for the traces of the flight recorder.
#include <csignal>

#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

class Hooks : public LiveTest {
 protected:
  // An emulated machine has stalls of its own.
  Words with_stall(const Words& command) const {
    return command + Words{"--longer-than",
                           in_guest() ? "400ms" : "60ms",
                           "--thread",
                           "victim",
                           "--",
                           workload_,
                           "one-stall",
                           in_guest() ? "3" : "0.4",
                           in_guest() ? "0.6" : "0.1"};
  }
  bool appears(const std::string& name) const {
    return eventually([&] { return std::filesystem::exists(path(name)); });
  }
};

TEST_F(Hooks, TheEndOfAWaitHasItsLengthAndItsCauseRightAfterItsStart) {
  const Outcome outcome = schedwhy(with_stall(
      {"watch", "--format", "json", "--exec-on", "start,end", "--exec-every", "60s", "--exec",
       R"(echo "$SCHEDWHY_QUEUED_NS $SCHEDWHY_CAUSE $SCHEDWHY_CAUSE_NAME: $SCHEDWHY_TEXT" >$SCHEDWHY_EVENT)"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json end = outcome.json_lines().at(1);
  EXPECT_THAT(read_file("still_queued"), testing::EndsWith("  : \n"));
  EXPECT_THAT(read_file("resumed"), testing::StartsWith(end["queued_ns"].dump() + " core_taken culprit: "));
}

TEST_F(Hooks, ATraceThatIsSavedAtTheEndGetsItsCommandWithItsPath) {
  const std::string name = "-$(touch x) 'a\n";
  const Outcome outcome = schedwhy(with_stall(
      {"record", "-q", "--last", "9s", "--after", "9s", "--output=" + name + ".schedwhy", "--exec",
       R"(sleep 0.1; cp "$SCHEDWHY_TRACE" copy; echo "$SCHEDWHY_TRIGGER $SCHEDWHY_NAME" >facts)"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(read_file("facts"), "long_wait victim\n");
  EXPECT_EQ(read_file("copy"), read_file(name + "-001.schedwhy"));
  EXPECT_EQ(json_of({"summary", "copy"})["trace"]["complete"], true);
  EXPECT_FALSE(std::filesystem::exists(path("x")));
}

TEST_F(Hooks, TheCommandForATraceRunsAsTheCallerOfSudoAndItsFailureIsTold) {
  launch_.environment = {"SUDO_UID=65534", "SUDO_GID=65534"};
  const Words record{binary_,
                     "record",
                     "--last",
                     "1s",
                     "--save-at-end",
                     "--on-freeze",
                     "-d",
                     "10ms",
                     "--no-sites",
                     "--exec",
                     R"(test -r "$SCHEDWHY_TRACE" && id -u; false)"};
  const Outcome outcome = run(record, launch_);
  EXPECT_EQ(outcome.out, "65534\n");
  EXPECT_THAT(outcome.err, HasSubstr("--exec failed in 1 of 1 run."));
  EXPECT_EQ(run(record + Words{"--keep-root"}, launch_).out, "0\n");
}

TEST_F(Hooks, CommandsThatHangAreCountedAndTheLastTraceStillGetsOne) {
  // Each command hangs until the test's folder has gone.
  Process recorder({binary_, "record", "--last", "1s", "--after", "0", "--no-sites", "--exec",
                    R"(exec >&- 2>&-; echo "$SCHEDWHY_SKIPPED" >"$SCHEDWHY_TRACE.ran"
                       while [ -e "$SCHEDWHY_TRACE" ]; do sleep 0.2; done)",
                    "--", "sh", "-c", "echo ready; exec sleep 600"},
                   launch_);
  ASSERT_EQ(recorder.first_line(), "ready");
  for (int number = 1; number <= 6; ++number) {
    recorder.signal(SIGUSR1);
    ASSERT_TRUE(appears("trace-00" + std::to_string(number) + (number <= 4 ? ".schedwhy.ran" : ".schedwhy")));
  }
  // The first signal ends the capture, and a later one the wait for the commands.
  ASSERT_TRUE(eventually([&] {
    if (std::filesystem::exists(path("trace-006.schedwhy.ran"))) return true;
    recorder.signal(SIGTERM);
    return false;
  }));
  const Outcome outcome = recorder.wait();
  EXPECT_THAT(outcome.err, HasSubstr("--exec skipped 1 trace"));
  EXPECT_THAT(outcome.err, HasSubstr("--exec leaves 5 commands running"));
  EXPECT_TRUE(eventually([&] { return read_file("trace-006.schedwhy.ran") == "1\n"; }));
}

}  // namespace
}  // namespace schedwhy::test
