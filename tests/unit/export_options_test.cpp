// Each option of export and sql, with each kind of output, changes what is written or is refused.
#include <regex>

#include "unit/foreign.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;

// A value for each option that makes a difference to the story. A new option fails the tests until it is
// here.
const std::map<std::string, Words> kValues{{"--table", {"markers"}},
                                           {"--compare", {"trace.schedwhy"}},
                                           {"--host", {"elsewhere"}},
                                           {"--flame", {}},
                                           {"--with-pid", {}},
                                           {"--off-cpu", {}},
                                           {"--wall", {}},
                                           {"--job", {"2"}},
                                           {"--no-inline", {}},
                                           {"--deadline", {"1ms"}},
                                           {"--mark", {"tick"}},
                                           {"--marks-are", {"end"}},
                                           {"--infer", {}},
                                           {"--thread", {"render"}},
                                           {"--pid", {"10"}},
                                           {"--cgroup", {"/game.service"}},
                                           {"--unit", {"game"}},
                                           {"--container", {"arcade"}},
                                           {"--cpu", {"1"}},
                                           {"--from", {"21.2ms"}},
                                           {"--to", {"24.2ms"}},
                                           {"--all", {}},
                                           {"--format", {"csv"}}};

class ExportOptions : public ForeignTest {
 protected:
  // Three threads with a loop of 10 ms each, of which two are targets. Frames, ticks and sleeps each begin at
  // another iteration, so they give another job 2.
  void SetUp() override {
    std::ostringstream story;
    story << "has 10 render sleeping 0\nhas 20 audio sleeping 1\nhas 30 other sleeping 2\n"
          << "0.1 0 settings 10 render 0-2 /game.service\n0.2 0 names 10 - arcade\n";
    for (int frame = 0; frame < 5; ++frame) {
      for (const int cpu : {0, 1, 2}) {
        const int tid = 10 + 10 * cpu;
        const auto line = [&](double time) -> std::ostream& {
          return story << 10 * frame + 3 * cpu + time << ' ' << cpu << ' ';
        };
        line(0.5) << "waking " << tid << ' ' << cpu << " timer\n";
        line(0.6) << "switch 0 preempted " << tid << '\n';
        line(0.7) << "sample " << tid << " 1 main;work;+early" << frame << '\n';
        if (frame > 0) line(0.8) << "mark " << tid << " frame_start frame\n";
        line(1) << "sample " << tid << " 1 main;work;+middle" << frame << '\n';
        if (frame > 1) line(1.5) << "mark " << tid << " instant tick\n";
        line(2) << "sample " << tid << " 1 main;work;+late" << frame << '\n';
        line(2.9) << "leaves " << tid << " main;wait\n";
        line(3) << "switch " << tid << " slept 0\n";
      }
    }
    tell(story.str() + "51 end",
         {.targets = {10, 20}, .cpus = "0-2", .sampling = {"cpu-clock", 999, true, true}});
  }

  Words options_of(const std::string& command) const {
    const std::string help = schedwhy({command, "--help"}).out;
    const std::regex option("\n +(?:-., )?(--[a-z-]+)");
    Words names;
    for (auto match = std::sregex_iterator(help.begin(), help.end(), option); match != std::sregex_iterator();
         ++match)
      names.push_back((*match)[1]);
    EXPECT_GE(names.size(), 9U) << help;
    return names;
  }

  // A page has a random nonce, which would make any two differ.
  Outcome without_nonce(const Words& command) const {
    Outcome outcome = schedwhy(command);
    if (const std::size_t at = outcome.out.find("'nonce-"); at != std::string::npos)
      outcome.out = replaced(outcome.out, outcome.out.substr(at + 7, 32), "");
    return outcome;
  }

  void expect_effect_or_refusal(const Words& command, const Words& options) const {
    const Outcome plain = without_nonce(command);
    ASSERT_EQ(plain.status, 0) << plain.err;
    ASSERT_TRUE(without_nonce(command).out == plain.out) << "the output must not differ by itself";
    for (const std::string& option : options) {
      // The index changes no answer, as index_test.cpp shows.
      if (option == "--no-index") continue;
      if (option == "--help" || option == "--output" || std::ranges::count(command, option) > 0) continue;
      const Words line = command + Words{option} + (option == "--schema" ? Words() : kValues.at(option));
      SCOPED_TRACE(::testing::PrintToString(line));
      const Outcome outcome = without_nonce(line);
      if (outcome.status == 0) {
        EXPECT_TRUE(outcome.out != plain.out) << "it is ignored";
      } else {
        EXPECT_EQ(outcome.status, 2) << outcome.err;
        EXPECT_THAT(outcome.err, HasSubstr(option));
      }
    }
  }
};

TEST_F(ExportOptions, NoneOfExportIsIgnored) {
  std::vector<Words> outputs{{"svg", "--flame"}};
  for (const char* format : {"html", "svg", "perfetto", "chrome", "ftrace", "trace-dat", "folded", "pprof",
                             "csv", "sqlite", "schedwhy"})
    outputs.push_back({format});
  for (const char* format : {"svg", "folded", "pprof"}) outputs.push_back({format, "--job", "2"});
  for (const char* table : {"threads", "wakeups", "jobs", "markers", "samples"})
    outputs.push_back({"csv", "--table", table});
  for (const Words& output : outputs) {
    Words options = options_of("export");
    if (output == Words{"svg", "--job", "2"}) std::erase(options, "--flame");  // --job implies it
    expect_effect_or_refusal(Words{"export", "-o", "-", "--to-format"} + output, options);
  }
}

TEST_F(ExportOptions, NoneOfSqlIsIgnored) {
  const Words options = options_of("sql");
  expect_effect_or_refusal({"sql", "--schema"}, options);
  for (const std::string table : {"threads", "intervals", "wakeups", "jobs", "markers", "samples"})
    expect_effect_or_refusal({"sql", "SELECT * FROM " + table}, options);
}

TEST_F(ExportOptions, TheDeadlineDecidesWhichJobsAreLate) {
  for (const auto& [format, late] :
       {std::pair("perfetto", "late job"), {"chrome", "late job"}, {"svg", "4 missed the deadline"}}) {
    const Words command{"export", "-o", "-", "--to-format", format, "--deadline"};
    EXPECT_NE(schedwhy(command + Words{"1ms"}).out.find(late), std::string::npos) << format;
    EXPECT_EQ(schedwhy(command + Words{"50ms"}).out.find(late), std::string::npos) << format;
  }
}

}  // namespace
}  // namespace schedwhy::test
