// A real recording that is large enough for an index.
#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

// An emulated guest would take minutes for a million events.
class IndexOnHost : public LiveTest, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Host, IndexOnHost, once_if(!in_guest()));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(IndexOnHost);

TEST_P(IndexOnHost, ALargeRecordingHasOneAndGetsTheSameAnswers) {
  EXPECT_EQ(schedwhy({"record", "-q", "--", "sh", "-c", "$0 ping-pong 400000; exit 7", workload_}).status, 7);
  const std::string file = read_file("trace.schedwhy");
  const std::size_t closing = file.rfind("\xa7SWB\x03");
  EXPECT_LT(file.find("\xa7SWB\x05"), closing);
  EXPECT_NE(file.find("\xa7SWB\x05", closing), std::string::npos);
  for (const Words& command : std::vector<Words>{{"summary", "--format", "json"},
                                                 {"summary", "--format", "json", "--from", "10ms"},
                                                 {"explain", "--format", "json"},
                                                 {"waits", "--format", "json"},
                                                 {"jobs"}}) {
    const Outcome quick = schedwhy(command);
    EXPECT_EQ(quick.status, 0) << quick.err;
    EXPECT_EQ(quick.out, schedwhy(command + Words{"--no-index"}).out) << command.front();
  }
}

}  // namespace
}  // namespace schedwhy::test
