#include "live/live_test.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "base/strings.hpp"
#include "support/machine.hpp"
#include "sys/files.hpp"
#include "sys/machine.hpp"

namespace schedwhy::test {
namespace {

constexpr const char* kParanoia = "/proc/sys/kernel/perf_event_paranoid";

}  // namespace

bool in_guest() { return getenv("SCHEDWHY_GUEST") != nullptr; }

std::vector<SourceUnderTest> sources_with(bool SourceUnderTest::* property) {
  std::vector<SourceUnderTest> sources = all_sources();
  std::erase_if(sources, [&](const SourceUnderTest& source) {
    return (property != nullptr && !(source.*property)) ||
           (source.name == "bpf" && access("/sys/kernel/btf/vmlinux", F_OK) != 0);
  });
  return sources;
}

std::string best_source() { return sources_with().at(0).name; }

ScopedSetting::ScopedSetting(std::string path, const std::string& value)
    : path_(std::move(path)), before_(read_small_file(path_).value_or("")) {
  if (!in_guest()) throw std::logic_error("only a guest's settings may be changed");
  if (!(std::ofstream(path_) << value << std::flush)) throw std::runtime_error("cannot write " + path_);
}

ScopedSetting::~ScopedSetting() { std::ofstream(path_) << before_; }

void LiveTest::SetUp() {
  if (geteuid() != 0 || allowed_core_count() < 2) GTEST_SKIP() << "needs root and two cores";
}

void LiveTest::use_source(const SourceUnderTest& source) {
  source_ = source.name;
  if (source.as_nobody) launch_.user = kNobody;
  if (source.name != "perf" || parse_number<int>(trim(read_small_file(kParanoia).value_or(""))) <= 2) return;
  if (!in_guest()) GTEST_SKIP() << "perf_event_paranoid is above 2";
  paranoia_.emplace(kParanoia, "2");
}

void SourceTest::SetUp() {
  LiveTest::SetUp();
  if (!IsSkipped()) use_source(GetParam());
}

void LiveTest::raise_priority() {
  // A container may refuse, and the test is then only more likely to be disturbed.
  launch_.before_exec = [] { setpriority(PRIO_PROCESS, 0, -20); };
}

LiveTest::Measured LiveTest::record_workload(const Words& workload) {
  const double disturbed_before = static_cast<double>(steal_and_interrupt_time());
  const Outcome recorded = schedwhy(Words{"record", "-q", "--source", source_, "--", workload_} + workload);
  if (recorded.status != 0) throw std::runtime_error("record failed: " + recorded.err);
  const double disturbed = static_cast<double>(steal_and_interrupt_time()) - disturbed_before;
  return {json_of({"summary"}), recorded.json_lines(), disturbed};
}

void LiveTest::wait_until_recording(const std::string& file) const {
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(path(file)); }));
}

}  // namespace schedwhy::test
