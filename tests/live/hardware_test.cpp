// Recordings on a machine whose clocks, idle states, firmware and lockdown are faked.
#include <fmt/core.h>

#include "live/live_test.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;

class FakeHardware : public LiveTest {
 protected:
  FakeHardware() {
    const auto library = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "libfake_devices.so";
    launch_.environment = {"LD_PRELOAD=" + library.string(), "FAKE_DEVICES=" + path("fake")};
  }

  void fake(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path("fake" + file)).parent_path());
    write_file("fake" + file, text + "\n");
  }
  void fake_for_cores(const std::string& file, const std::string& text) const {
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu)
      fake(fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, file), text);
  }
  Json events_of_kind(const std::string& kind) const {
    return json_of({"events", "--all", "--kind", kind})["events"];
  }
};

TEST_F(FakeHardware, APiThatIsShortOfPowerIsTheFirstFinding) {
  fake_for_cores("cpufreq/cpuinfo_max_freq", "1800000");
  fake_for_cores("cpufreq/scaling_cur_freq", "1800000");
  fake("/dev/vcio", "0x50005 600064000");
  const Outcome recorded = schedwhy({"record", "-q", "-d", "700ms", "--", "sh", "-c", "while :; do :; done"});
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  const Json found = json_of({"summary"})["findings"].at(0);
  EXPECT_EQ(found["kind"], "slow_clock") << found;
  EXPECT_THAT(found["text"].get<std::string>(), HasSubstr("low voltage"));
  EXPECT_THAT(found["text"].get<std::string>(), HasSubstr("from 1.80 GHz to 600 MHz"));
  EXPECT_EQ(events_of_kind("frequency").at(0)["frequency_mhz"], 1800);

  fake("/dev/vcio", "0x50000 1800000000");
  ASSERT_EQ(schedwhy({"record", "-q", "--", "sleep", "0.3"}).status, 0);
  EXPECT_EQ(json_of({"summary"})["trace"]["firmware_limits"], 0);
}

TEST_F(FakeHardware, TheKernelsReturnsFromIdleAreRecordedIfTheStateIsDeep) {
  for (const char* latency : {"300", "2"}) {
    // A kernel with no driver for idle states calls its only one number 1.
    for (int state = 0; state < 10; ++state)
      fake_for_cores(fmt::format("cpuidle/state{}/latency", state), latency);
    ASSERT_EQ(schedwhy({"record", "-q", "--", "sh", "-c", "sleep 0.1; sleep 0.1"}).status, 0);
    const bool is_deep = latency == std::string("300");
    EXPECT_EQ(json_of({"summary"})["trace"]["sees_idle_exits"], is_deep);
    const Json exits = events_of_kind("idle_exit");
    ASSERT_EQ(exits.empty(), !is_deep);
    if (is_deep) EXPECT_EQ(exits.at(0)["exit_latency_ns"], 300'000);
  }
}

TEST_F(FakeHardware, LockdownIsNamedAsTheCause) {
  fake("/sys/kernel/security/lockdown", "none integrity [confidentiality]");
  for (const char* source : {"bpf", "ftrace"}) {
    const Outcome refused = schedwhy({"record", "--source", source, "--", "true"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr("The kernel is in confidentiality lockdown"));
  }
  EXPECT_THAT(schedwhy({"record", "--", "true"}).err,
              testing::ContainsRegex("using the perf source.*lockdown"));
  EXPECT_EQ(named(json_of({"doctor"})["sources"], "ftrace")["unlock"].size(), 0U);

  fake("/sys/kernel/security/lockdown", "none [integrity] confidentiality");
  EXPECT_EQ(schedwhy({"record", "--source", "ftrace", "--", "true"}).status, 0);
}

}  // namespace
}  // namespace schedwhy::test
