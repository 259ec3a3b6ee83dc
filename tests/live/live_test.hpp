#pragma once

#include "live/sources.hpp"
#include "support/scratch.hpp"

namespace schedwhy::test {

// In a guest, tests may change the machine, and its kernel hides nothing.
bool in_guest();

// Those that this kernel can have at all, narrowed by a property such as &SourceUnderTest::sees_switches.
std::vector<SourceUnderTest> sources_with(bool SourceUnderTest::* property = nullptr);
// The best of them that root can use.
std::string best_source();

// For INSTANTIATE_TEST_SUITE_P, to leave a suite out. A guest must not have a test that it would skip, since
// a skip is a failure there.
inline auto once_if(bool condition) { return ::testing::Range(0, condition ? 1 : 0); }

// Sets a file of /proc/sys or /sys until the end of the test. For guests only.
class ScopedSetting {
 public:
  ScopedSetting(std::string path, const std::string& value);
  ScopedSetting(const ScopedSetting&) = delete;
  ~ScopedSetting();

 private:
  std::string path_;
  std::string before_;
};

// Needs root and two cores, and skips without them.
class LiveTest : public ScratchTest {
 protected:
  struct Measured {
    Json summary;
    Json truth;           // an array of what the workload's threads printed
    double disturbed_ns;  // steal and interrupt time of the machine meanwhile
  };

  void SetUp() override;
  // From here on, everything runs as that source's user.
  void use_source(const SourceUnderTest& source);

  // Gives what the test starts from here on the highest normal priority, so that the machine's other work
  // seldom takes its core.
  void raise_priority();

  // Records a workload to trace.schedwhy.
  Measured record_workload(const Words& workload);
  // The first moment at which a recorder that was started in the background is sure to see everything.
  void wait_until_recording(const std::string& file = "trace.schedwhy") const;

  std::string source_ = "auto";

 private:
  std::optional<ScopedSetting> paranoia_;
};

class SourceTest : public LiveTest, public ::testing::WithParamInterface<SourceUnderTest> {
 protected:
  void SetUp() override;
};

inline std::string source_name(const ::testing::TestParamInfo<SourceUnderTest>& info) {
  return info.param.name;
}
inline std::ostream& operator<<(std::ostream& out, const SourceUnderTest& source) {
  return out << source.name;
}

}  // namespace schedwhy::test
