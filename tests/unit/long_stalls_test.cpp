// Stalls across very many switches and threads: what they are put down to, and the memory that it takes.
#include <gmock/gmock.h>

#include <numeric>

#include "support/scratch.hpp"

namespace schedwhy::test {
namespace {

class LongStalls : public ScratchTest {
 protected:
  // See tests/generate for the threads.
  void generate(const std::string& name, int switches, int peers, int links) const {
    const std::filesystem::path built = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const Outcome outcome = run({built / "generate", path(name), "stall", std::to_string(switches),
                                 std::to_string(peers), std::to_string(links), "--parts-only"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
};

class StallMemory : public LongStalls {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "The sanitizer holds on to freed memory.";
#endif
  }

  // Through time(1), since a child of ours would start with our own peak. The output must hold `words`.
  long peak_megabytes(const Words& arguments, const std::string& words) const {
    const Outcome outcome =
        run(Words{"/usr/bin/time", "-q", "-o", "peak", "-f", "%M", binary_} + arguments, launch_);
    EXPECT_NE(outcome.out.find(words), std::string::npos) << outcome.out << outcome.err;
    return std::stol(read_file("peak")) / 1024;
  }

  // A command that kept its stall would take over 50 MB more for the larger input of each test.
  static constexpr long kSlackMegabytes = 16;
};

TEST_F(StallMemory, DoesNotGrowWithTheSwitches) {
  generate("small", 150'000, 1, 3);
  generate("large", 600'000, 1, 3);
  for (const auto& [command, words] : std::vector<std::pair<Words, std::string>>{
           {{"summary"}, "starved (tid 11) waited"},
           {{"explain", "--thread", "waiter"}, "waiter waited for holder"},
           {{"explain", "--at", "200ms", "--thread", "link"}, "which was queued for core 0"},
           {{"check", "--max-queue", "1ms"}, "starved was queued for core 0"}}) {
    EXPECT_LT(peak_megabytes(command + Words{"large"}, words),
              peak_megabytes(command + Words{"small"}, words) + kSlackMegabytes)
        << command.front();
  }
}

TEST_F(StallMemory, DoesNotGrowWithTheChainsOfWakers) {
  generate("small", 150'000, 20, 0);
  generate("large", 600'000, 20, 0);
  const Words command{"explain", "--thread", "waiter"};
  EXPECT_LT(peak_megabytes(command + Words{"large"}, "waiter waited for holder"),
            peak_megabytes(command + Words{"small"}, "waiter waited for holder") + kSlackMegabytes);
}

TEST_F(StallMemory, DoesNotGrowWithTheNumberOfStalls) {
  generate("chain", 0, 1, 1000);
  EXPECT_LT(peak_megabytes({"explain", "chain", "--top", "400"}, "smaller causes"),
            peak_megabytes({"explain", "chain", "--top", "130"}, "smaller causes") + kSlackMegabytes);
}

TEST_F(LongStalls, EverySwitchIsCounted) {
  generate("trace.schedwhy", 400'000, 1, 0);
  const Json causes = json_of({"explain", "--thread", "starved"})["stalls"][0]["causes"];
  // Each of the 200,000 turns of the peer takes 3 us.
  EXPECT_EQ(causes.at(1)["by"]["name"], "peer");
  EXPECT_EQ(causes.at(1)["duration_ns"], 600'000'000);
  EXPECT_EQ(causes.at(1)["conditions"].at(0)["text"], "Core 1 was idle for 1.30 s.");
}

TEST_F(LongStalls, SmallCausesAreMergedAndStillAddUp) {
  generate("chain", 0, 1, 1000);
  generate("rivals", 4000, 1000, 0);
  for (const auto& [file, thread] : {std::pair("chain", "link"), {"rivals", "starved"}}) {
    const Json stall = json_of({"explain", file, "--thread", thread, "--top", "1"})["stalls"][0];
    std::vector<std::int64_t> times;
    for (const Json& cause : stall["causes"]) times.push_back(cause["duration_ns"]);
    EXPECT_LT(times.size(), 220U) << file;
    EXPECT_TRUE(std::ranges::is_sorted(times, std::greater())) << file;
    EXPECT_EQ(std::reduce(times.begin(), times.end()), stall["duration_ns"]) << file;
    EXPECT_THAT(stall.dump(), testing::HasSubstr("more small causes of the kind core_taken")) << file;
  }
}

TEST_F(LongStalls, ChainsPastTheLimitAreCutButNameTheirFirstAndLastThread) {
  generate("trace.schedwhy", 60'000, 20, 0);
  const Outcome csv = schedwhy({"explain", "--thread", "waiter", "--top", "1", "--format", "csv"});
  EXPECT_THAT(csv.out,
              testing::HasSubstr(
                  "waiter waited for holder (tid 100), which waited, directly or through others, for peer"));
  EXPECT_LT(std::ranges::count(csv.out, '\n'), 20'000);
}

TEST_F(LongStalls, AnExportedPageCountsTheCausesThatItLeavesOut) {
  generate("trace.schedwhy", 2000, 100, 0);
  const std::string page = schedwhy({"export", "--to-format", "html", "-o", "-"}).out;
  // The holder, its peers and the waiter all took the core from the starved thread.
  const std::size_t data = page.find(R"({"outline")");
  const Json stalls = Json::parse(page.substr(data, page.find("</script>", data) - data))["stalls"];
  const Json starved = only(stalls, "cause_count", 102);
  EXPECT_EQ(starved["name"], "starved");
  EXPECT_EQ(starved["causes"].size(), 20U);
}

}  // namespace
}  // namespace schedwhy::test
