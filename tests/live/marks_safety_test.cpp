// Neither a program nor a recorder can hurt the other through markers, and other users have no part in them.
#define SCHEDWHY_NO_MARKS
#include <fcntl.h>
#include <sched.h>
#include <schedwhy/mark.h>
#include <unistd.h>

#include <csignal>

#include "base/time.hpp"
#include "live/marking.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class MarkSafety : public Marking<LiveTest> {
 protected:
  static std::string area_of(const Process& program) {
    for (const auto& file : fs::directory_iterator("/proc/" + program.pid_text() + "/fd")) {
      if (fs::read_symlink(file).string().starts_with("/memfd:schedwhy")) return file.path();
    }
    throw std::runtime_error("it has no area");
  }

  static schedwhy_header_ header_of(const Process& program) {
    schedwhy_header_ header{};
    const Descriptor file(open(area_of(program).c_str(), O_RDONLY | O_CLOEXEC));
    EXPECT_EQ(pread(file.get(), &header, sizeof header, 0), sizeof header);
    return header;
  }

  // Instead of waiting for it.
  static void let_lease_run_out(const Process& program) {
    const unsigned long_ago = 1;
    const Descriptor file(open(area_of(program).c_str(), O_WRONLY | O_CLOEXEC));
    ASSERT_EQ(pwrite(file.get(), &long_ago, sizeof long_ago, 0), sizeof long_ago);
    ASSERT_TRUE(eventually([&] { return header_of(program).lease == 0; }));
  }

  const Words kFrames{workload_, "mark-frames", "100000", "0.002"};
};

TEST_F(MarkSafety, AProgramOutlivesAKilledRecorderGoesQuietAndCanBeRecordedAgain) {
  const Process program(kFrames);
  program.first_line();
  source_ = "proc";  // which leaves nothing behind when it is killed
  Process killed(recorder({"-p", program.pid_text(), "-o", "killed"}), launch_);
  wait_until_recording("killed");
  killed.signal(SIGKILL);
  killed.wait();
  const schedwhy_header_ then = header_of(program);
  EXPECT_LE(then.lease, monotonic_now() / kSecond + 10);
  EXPECT_TRUE(
      eventually([&] { return header_of(program).lanes[0].next_ticket > then.lanes[0].next_ticket + 4; }));
  let_lease_run_out(program);

  ASSERT_EQ(run(recorder({"-p", program.pid_text(), "-d", "0.2"}), launch_).status, 0);
  EXPECT_GT(trace()["marks"], 0);
  EXPECT_EQ(trace()["lost_marks"], 0);
  EXPECT_LE(header_of(program).lease, monotonic_now() / kSecond + 1);
}

TEST_F(MarkSafety, ARecorderThatWasStoppedTooLongSaysSo) {
  const Process program(kFrames);
  program.first_line();
  Process recording(recorder({"-p", program.pid_text()}), launch_);
  wait_until_recording();
  recording.signal(SIGSTOP);
  usleep(600'000);
  let_lease_run_out(program);
  recording.signal(SIGINT);
  recording.signal(SIGCONT);
  EXPECT_THAT(recording.wait().err, HasSubstr("held up"));
  EXPECT_EQ(trace()["lost_marks"], 1);
}

TEST_F(MarkSafety, AnotherUsersRecorderIsToldNothing) {
  Launch recorders = launch_;
  recorders.user = kNobody;
  source_ = "proc";
  launch_.user = kNobody - 1;
  Process recording(recorder({"-a"}), recorders);
  wait_until_recording();
  const Process program(kFrames, launch_);
  program.first_line();
  schedwhy({"mark", "secret"});
  usleep(200'000);
  recording.signal(SIGINT);
  ASSERT_EQ(recording.wait().status, 0);
  EXPECT_NE(run({"cat", area_of(program)}, recorders).status, 0);
  launch_.user.reset();
  EXPECT_THAT(told({"--pid", program.pid_text()}), testing::IsEmpty());
  EXPECT_THAT(told(), Not(testing::Contains("frame_end secret")));
}

TEST_F(MarkSafety, AnotherUserCannotSpeakForItsParent) {
  record({workload_, "mismark-parent", std::to_string(kNobody)});
  const Json mark = only(marks(), "kind", "instant");
  EXPECT_EQ(mark["text"], mark["pid"].dump());
  record({workload_, "mismark-parent", "0"});
  const Json trusted = only(marks(), "kind", "instant");
  EXPECT_NE(trusted["text"], trusted["pid"].dump());
}

TEST_F(MarkSafety, ImpossibleMarkersAreCountedAsLost) {
  for (const char* source : {"auto", "proc"}) {
    source_ = source;
    record({"sh", "-c", "$0 mismark-fields; true", workload_});
    EXPECT_THAT(told({"--all"}), ElementsAre("instant honest", "instant fake", "instant honest")) << source;
    EXPECT_EQ(trace()["lost_marks"], 9) << source;
  }
}

TEST_F(MarkSafety, NoiseInOneProgramsMemoryCostsOnlyItsOwnMarkers) {
  const Outcome outcome = record({"sh", "-c",
                                  "$0 mismark-scribble 0.2 & $0 mismark-scribble 0.2 1 &"
                                  "$0 mark-frames 50 0.005; wait",
                                  workload_});
  EXPECT_THAT(outcome.err, HasSubstr("wrote over the memory of its markers"));
  EXPECT_EQ(std::ranges::count(told(), "frame_end frame"), 50);
  EXPECT_EQ(trace()["marks"], 102);
  EXPECT_GT(trace()["lost_marks"], 0);
}

TEST_F(MarkSafety, FilesThatAreNoAreasAreIgnored) {
  record({workload_, "mismark-files"});
  EXPECT_THAT(told(), ElementsAre("instant honest"));
}

TEST_F(MarkSafety, AnotherUsersFilesThatDoNotCloseHoldUpNeitherTheRecordingNorItsEnd) {
  // So that no other recorder gets them.
  launch_.before_exec = [] {
    if (unshare(CLONE_NEWNET) != 0) _exit(126);
  };
  const Nanos start = monotonic_now();
  record({workload_, "mismark-slow-files", std::to_string(kNobody)});
  EXPECT_LT(monotonic_now() - start, 55 * kSecond);
  EXPECT_THAT(told(), ElementsAre("instant honest"));
}

TEST_F(MarkSafety, AnyTextIsKeptAndShownHarmlessly) {
  record({workload_, "mark-odd-texts"});
  EXPECT_THAT(told(),
              ElementsAre("instant ", "instant a", "instant ab", "instant abc", "instant abcd",
                          "instant line\nbreak", "instant \033[31mred", "instant \ufffd\ufffd(",
                          "instant =1+2,\"x\"", "instant ", "end " + std::string(68, 'x'), "counter nan"));
  EXPECT_EQ(marks().back().at("value"), nullptr);
  for (const Words& command : {Words{"events"}, Words{"timeline"}, Words{"events", "--format", "csv"}}) {
    const std::string out = schedwhy(command).out;
    EXPECT_THAT(out, HasSubstr("line\\nbreak"));
    EXPECT_THAT(out, Not(HasSubstr("\033")));
    EXPECT_THAT(out, Not(HasSubstr(",\"=1+2")));
  }
}

}  // namespace
}  // namespace schedwhy::test
