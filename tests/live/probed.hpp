#pragma once

#include <csignal>
#include <map>
#include <optional>

#include "live/live_test.hpp"
#include "support/machine.hpp"

namespace schedwhy::test {

#ifdef __arm__
constexpr bool kIsArm32 = true;
#else
constexpr bool kIsArm32 = false;
#endif

// How many marks there are of each "kind origin text".
using MarkCounts = std::map<std::string, int>;

// With tests/probed in the folder, as ./probed.
class ProbedTest : public LiveTest {
 protected:
  ProbedTest() {
    namespace fs = std::filesystem;
    const fs::path built = fs::read_symlink("/proc/self/exe").parent_path();
    for (const char* name : {"probed", "libprobed_library.so"}) {
      fs::copy_file(built / name, path(name));
      fs::permissions(path(name), fs::perms(0755));
    }
  }

  Words record(const Words& arguments) const {
    return Words{binary_, "record", "-q", "--source", source_} + arguments;
  }

  std::vector<Json> marks() const {
    return schedwhy({"events", "--all", "--kind", "mark", "--format", "json"}).json_lines();
  }

  MarkCounts count_marks() const {
    MarkCounts counts;
    for (const Json& mark : marks()) {
      const auto text = [&](const char* key) { return mark.at(key).get<std::string>(); };
      ++counts[text("kind") + " " + text("origin") + " " + text("text")];
    }
    return counts;
  }

  std::int64_t count_of(const char* key) const { return json_of({"summary"})["trace"].at(key); }

  // Some 32-bit Arm machines cannot step over a breakpoint. There, and only there, a recorder that needs one
  // must refuse, and the rest of the test is skipped. Anywhere else breakpoints must work.
  bool refused_breakpoints(const Outcome& outcome) const {
    static const bool kMayRefuse = kIsArm32 && !breakpoints_work();
    if (!kMayRefuse || outcome.status != 1 || outcome.err.find("hardware breakpoint") == std::string::npos)
      return false;
    EXPECT_FALSE(std::filesystem::exists(path("trace.schedwhy")));
    std::printf("refused: %s", outcome.err.c_str());
    // In a guest a skip is a failure, and the refusal is the expected answer.
    if (!in_guest()) skip_without_breakpoints();
    return true;
  }
  static void skip_without_breakpoints() { GTEST_SKIP() << "hardware breakpoints do not work here"; }

  // Returns what the recorder said, or nothing if it has refused breakpoints.
  std::optional<std::string> expect_marks(const Words& arguments, const MarkCounts& expected) const {
    const Outcome outcome = run(record(arguments), launch_);
    if (refused_breakpoints(outcome)) return std::nullopt;
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(count_marks(), expected) << outcome.err;
    EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("no mark")));
    return outcome.err;
  }

  // Returns false if the recorder has refused breakpoints.
  bool wait_for_recorder(Process& recorder) const {
    eventually([&] { return std::filesystem::exists(path("trace.schedwhy")) || !recorder.running(); });
    if (recorder.running()) return true;
    const Outcome outcome = recorder.wait();
    EXPECT_TRUE(refused_breakpoints(outcome)) << outcome.err;
    return false;
  }
};

}  // namespace schedwhy::test
