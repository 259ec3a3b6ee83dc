// The terminal view of a running capture, in tmux.
#include <sys/stat.h>

#include <csignal>

#include "base/time.hpp"
#include "live/live_test.hpp"
#include "support/tmux.hpp"
#include "sys/files.hpp"

namespace schedwhy::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// The parameter only keeps these out of a guest, which has no tmux.
class LiveScreen : public LiveTest, public ::testing::WithParamInterface<bool> {
 protected:
  std::string open(const std::string& arguments, const std::string& expected) {
    terminal_.emplace(folder_, 80, 24);
    terminal_->start("LANG=C schedwhy watch " + arguments);
    return terminal_->wait_for(expected);
  }
  std::string press(const Words& keys, const std::string& expected) {
    terminal_->press(keys);
    return terminal_->wait_for(expected);
  }
  static double clock_of(const std::string& screen) {
    const std::string header = line_with(screen, "^schedwhy .* s  [A-Z]+");
    return header.empty() ? -1 : std::stod(header.substr(header.rfind(' ', header.rfind(" s ") - 1)));
  }
  std::string wait_for_clock(double seconds) {
    return terminal_->wait_until([&](const std::string& screen) { return clock_of(screen) >= seconds; },
                                 "the clock");
  }

  std::optional<Tmux> terminal_;
};

TEST_P(LiveScreen, ShowsHogsPausesExplainsAndSaves) {
  open("--stall 1ms -- workload hogs 30", "hog-a +queued .*hog-b");
  terminal_->wait_for("hog-b +[0-9]+ +[1-5][0-9]\\.[0-9]% +[4-8][0-9]\\.[0-9]%");
  const std::string paused = press({"Space"}, "PAUSED");
  usleep(200'000);
  EXPECT_EQ(clock_of(terminal_->screen()), clock_of(paused));
  press({"Down", "z"}, "us/cell|^[0-9.]+ ms/cell");
  terminal_->wait_for("hog-[ab] .*!!!!!!");
  press({"Enter"}, "^hog-[ab] queued");

  press({"Escape", "s", "C-u", "missing/kept", "Enter"}, "^Not saved");
  press({"Escape", "s", "C-u", "kept.schedwhy", "Enter"}, "^Saved .* as kept");
  const Json summary = json_of({"summary", "kept.schedwhy"});
  EXPECT_TRUE(summary["trace"]["complete"]);
  EXPECT_NEAR((summary["trace"]["end_ns"].get<double>() - summary["trace"]["start_ns"].get<double>()) / 1e9,
              clock_of(paused), 0.002);
  EXPECT_GT(named(summary["threads"], "hog-a")["queued_ns"], 0);

  EXPECT_GT(clock_of(press({"End"}, "LIVE")), clock_of(paused) + 0.15);
  EXPECT_THAT(press({"q"}, "status=0"), ContainsRegex("schedwhy: [a-z-]+ queued"));
  EXPECT_TRUE(terminal_->is_restored());
}

TEST_P(LiveScreen, SavesInRootsFolderButNoFileThatCouldGiveRoot) {
  chmod(folder_.c_str(), 0755);
  mkdir(path("etc").c_str(), 0755);
  for (const uid_t caller : {0, 4321}) {
    terminal_.emplace(folder_, 80, 24);
    terminal_->start("LANG=C SUDO_UID=" + std::to_string(caller) + " schedwhy watch -- sleep 30");
    terminal_->wait_for("LIVE");
    for (const std::string name : {".bashrc", "etc/rule.schedwhy"}) {
      press({"s", "C-u", name, "Enter"}, "given up root");
      press({"Escape"}, "^Targets");
      EXPECT_FALSE(std::filesystem::exists(path(name)));
    }
    press({"s", "C-u", "kept.schedwhy", "Enter"}, "^Saved");
    struct stat status{};
    ASSERT_EQ(stat(path("kept.schedwhy").c_str(), &status), 0);
    EXPECT_EQ(status.st_uid, caller);
    press({"s", "C-u", "kept.schedwhy", "Enter"}, "exists already");
    press({"Escape"}, "^Targets");
    std::filesystem::remove(path("kept.schedwhy"));
    press({"q"}, "status=0");
  }
}

TEST_P(LiveScreen, ScrollingLeavesTheScreenAsARedrawWould) {
  open("-- workload tickers 3 30", "ticker");
  press({"+++"}, "^5 ms/cell");
  wait_for_clock(0.8);
  const std::string scrolled = press({"Space"}, "PAUSED");
  EXPECT_THAT(scrolled, ContainsRegex("tick.* \\([0-9]+\\) +[^ ]{64}\n"));
  terminal_->press({"C-l"});
  usleep(100'000);
  EXPECT_EQ(terminal_->wait_for("PAUSED"), scrolled);
}

TEST_P(LiveScreen, KeepsTheCommandsOutputForAfterwards) {
  write_file("noisy",
             "printf '\\033[31mfirst\\033[0m\\n'; echo second >/dev/stderr; seq 1000; read -r key\n"
             "until [ -e go ]; do sleep 0.05; done; echo last; exit 7\n");
  EXPECT_THAT(open("-- sh noisy", "o output"), Not(HasSubstr("second")));
  press({"o"}, "^ 1000$");
  EXPECT_THAT(press({"Home"}, "^ first$"), HasSubstr("\n second\n"));
  press({"Escape"}, "^Targets");
  write_file("go", "");
  terminal_->wait_for("status=7");
  EXPECT_THAT(terminal_->scrollback(), ContainsRegex("\nfirst\nsecond\n1\n2\n.*\n999\n1000\nlast\n"));
  EXPECT_TRUE(terminal_->is_restored());
}

TEST_P(LiveScreen, KeepsAllOfAFlood) {
  terminal_.emplace(folder_, 80, 24);
  terminal_->start("schedwhy watch -- sh -c 'echo first; head -c 9000000 /dev/zero; echo last'");
  terminal_->wait_for("status=0");
  EXPECT_THAT(terminal_->scrollback(), HasSubstr("\nfirst\nlast\n"));
}

TEST_P(LiveScreen, ADroppedConnectionEndsTheCommand) {
  terminal_.emplace(folder_, 80, 24);
  terminal_->start("exec schedwhy watch -- sh -c 'echo $$ >pid; exec sleep 30'");
  terminal_->wait_for("o output|Targets");
  ASSERT_TRUE(eventually([&] { return !read_file("pid").empty(); }));
  terminal_.reset();
  const Nanos patience = monotonic_now() + 10 * kSecond;
  const auto ended = [&] {
    return read_small_file("/proc/" + std::to_string(std::stoi(read_file("pid"))) + "/cmdline")
        .value_or("")
        .empty();
  };
  eventually([&] { return ended() || monotonic_now() > patience; });
  EXPECT_TRUE(ended());
}

TEST_P(LiveScreen, ACrashKeepsTheOutputAndRestoresTheTerminal) {
  open("-- sh -c 'echo precious; exec sleep 3'", "o output");
  const pid_t job = terminal_->job();
  kill(job, SIGSEGV);
  EXPECT_THAT(terminal_->wait_for("status=139"), HasSubstr("\nprecious\n"));
  EXPECT_TRUE(terminal_->is_restored());
  kill(-job, SIGKILL);
}

TEST_P(LiveScreen, SuspendsResumesAndEndsOnASignal) {
  const double before = clock_of(open("", "^Threads"));
  press({"C-z"}, "Stopped");
  EXPECT_TRUE(terminal_->is_restored());
  press({"fg", "Enter"}, "whole system.*LIVE");
  wait_for_clock(before + 0.1);
  terminal_->resize(100, 30);
  terminal_->wait_for("^.{95}LIVE");
  terminal_->press({"C-c"});
  terminal_->wait_for_no("LIVE");
  EXPECT_TRUE(eventually([&] { return terminal_->is_restored(); }));

  terminal_->start("clear; schedwhy watch --hold -- sleep 30");
  terminal_->wait_for("sleep +[0-9]+ ");
  kill(terminal_->job(), SIGTERM);
  terminal_->wait_for("status=143");
  EXPECT_TRUE(terminal_->is_restored());
}

TEST_P(LiveScreen, HoldsTheViewAfterTheCommand) {
  EXPECT_THAT(open("--hold -- workload hop 10", "ENDED"),
              ContainsRegex("hopper +[0-9]+ [^\n]* 1[01]( +[^ ]+)*\n"));
  press({"q"}, "status=0");
}

TEST_P(LiveScreen, FindsALoopAsItRuns) {
  open("-- workload tickers 1 30", "ticker .* ~1[0-4]\\.[0-9] ms");
  press({"++++", "Space"}, "ticker +.*\\|\\.{3,5}\\|");
}

TEST_P(LiveScreen, PerfSaysWhatItCannotSee) {
  const std::string screen = open("--source perf --stall 1ms -- workload hogs 30", "hog-a +queued");
  EXPECT_THAT(screen, HasSubstr("perf sees no wake-ups"));
  EXPECT_THAT(screen, HasSubstr("PREEMPTED"));
  EXPECT_THAT(screen, HasSubstr("~ idle or others"));
  EXPECT_THAT(line_with(screen, "^core 0"), Not(HasSubstr(".")));
}

TEST_P(LiveScreen, ProcShowsSampledTotals) {
  const std::string screen =
      open("--source proc -- workload hogs 30", "hog-a +[0-9]+ +[1-5][0-9]\\.[0-9]% +[^ ]+ +\\? ");
  EXPECT_THAT(screen, HasSubstr("proc only samples totals"));
  EXPECT_THAT(screen, HasSubstr("finds no stalls"));
  EXPECT_THAT(screen, Not(HasSubstr("core 0")));
}

INSTANTIATE_TEST_SUITE_P(Tmux, LiveScreen, ::testing::ValuesIn(std::vector<bool>(in_guest() ? 0 : 1)));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(LiveScreen);

}  // namespace
}  // namespace schedwhy::test
