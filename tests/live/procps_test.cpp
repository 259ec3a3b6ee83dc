// ps and top beside procps's, on the same live processes.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <regex>

#include "base/strings.hpp"
#include "live/unprivileged.hpp"
#include "support/tmux.hpp"
#include "sys/files.hpp"

namespace schedwhy::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Words words_of(std::string_view line) {
  const std::vector<std::string_view> words = split(line, ' ');
  return {words.begin(), words.end()};
}

// Whether a listing is what was true at some moment between two others. Each of its words must be the same as
// the text in that place in one of them, or lie between the two.
bool lies_between(const std::string& ours, const std::string& before, const std::string& after) {
  if (ours.size() != before.size() || ours.size() != after.size()) return ours == before || ours == after;
  for (std::size_t start = 0, end = 0; start < ours.size(); start = end) {
    // A word takes the spaces before it along, so aligned numbers compare as their text does.
    end = std::min(ours.find_first_of(" \n", ours.find_first_not_of(" \n", start)), ours.size());
    const auto word = [&](std::string_view listing) { return listing.substr(start, end - start); };
    if (word(ours) < std::min(word(before), word(after)) || word(ours) > std::max(word(before), word(after)))
      return false;
  }
  return true;
}

class Procps : public UnprivilegedTest {
 protected:
  void SetUp() override {
    launch_.environment = {"LC_ALL=C.UTF-8"};
    UnprivilegedTest::SetUp();
    if (IsSkipped()) return;
    threaded_.emplace(Words{workload_, "sleepers", "0", "4"});
    threaded_->first_line();
    pids_ = threaded_->pid_text();
    add_child([] { setpriority(PRIO_PROCESS, 0, 7); }, 'S');
    add_child([] { raise(SIGSTOP); }, 'T');
    add_child([] { _exit(0); }, 'Z');
    add_child([] { prctl(PR_SET_NAME, "a b) R (c\nd"); }, 'S');
    add_child(
        [] {
          const sched_param none{};
          sched_setscheduler(0, SCHED_BATCH, &none);
          setsid();
          while (clock() < CLOCKS_PER_SEC / 20) {
          }
          if (setresuid(kNobody, kNobody - 1, 0) != 0) _exit(1);
        },
        'S');
    if (read_small_file("/proc/2/comm") == "kthreadd\n") pids_ += ",2";
  }

  ~Procps() override {
    for (const pid_t child : children_) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
    }
  }

  void add_child(void (*prepare)(), char state) {
    const pid_t child = children_.emplace_back(fork());
    if (child == 0) {
      prepare();
      for (;;) pause();
    }
    pids_ += "," + std::to_string(child);
    ASSERT_TRUE(eventually([&] {
      const std::string stat = read_small_file("/proc/" + std::to_string(child) + "/stat").value_or("");
      return stat.at(stat.rfind(')') + 2) == state;
    }));
  }

  // Ages and shares of them move, so procps is read both before and after us.
  void expect_the_same(const Words& command,
                       const std::function<std::string(std::string)>& part = std::identity()) const {
    const Outcome before = run(command, launch_);
    const Outcome ours = schedwhy(command);
    const Outcome after = run(command, launch_);
    if (!lies_between(part(ours.out), part(before.out), part(after.out)))
      EXPECT_EQ(part(ours.out), part(after.out)) << testing::PrintToString(command) << ours.err;
    EXPECT_EQ(ours.status, after.status) << testing::PrintToString(command);
  }

  std::optional<Process> threaded_;
  std::vector<pid_t> children_;
  std::string pids_;
};

TEST_F(Procps, EachColumnOfPsIsTheSame) {
  for (const std::string& column : words_of("user euser ruser suser uname uid euid ruid suid gid egid group "
                                            "rgroup pid tgid ppid pgid pgrp sid sess tpgid tid "
                                            "lwp spid tty tt tname stat s state f flags thcount nlwp "
                                            "priority pri opri ni nice cls class policy sched rtprio "
                                            "psr size sz vsz vsize rss rssize rsz pmem %mem cputime time "
                                            "times cputimes bsdtime etime etimes stime start "
                                            "start_time bsdstart lstart wchan wchan:20 comm ucomm ucmd fname "
                                            "cmd args command min_flt maj_flt pending blocked "
                                            "ignored caught cgroup pid=Number comm:30=Name user:20 pid=")) {
    expect_the_same({"ps", "-p", pids_, "-o", column, "-o", "pid"});
  }
}

TEST_F(Procps, SoAreItsLayouts) {
  sleep(2);  // %CPU of a younger process changes from one reading to the next
  for (const char* options : {"",
                              "-f",
                              "-F",
                              "-l",
                              "-L",
                              "-fL",
                              "-FL",
                              "-lL",
                              "-T",
                              "-lf",
                              "-ly",
                              "-j",
                              "-c",
                              "u",
                              "l",
                              "j",
                              "-O ni",
                              "--no-headers",
                              "--sort -ni,pid",
                              "--sort=-vsz,+pid -o pid,vsz",
                              "-o pid=,comm=",
                              "-o pcpu,%cpu,c",
                              "-L -o pid,tid,stat,time,wchan,comm",
                              "--cols 40 -f",
                              "-o user,pid,thcount,priority,size,vsz,pcpu,pmem,cputime,etime,cmd"}) {
    expect_the_same(Words{"ps"} + words_of(options) + Words{"-p", pids_});
  }
}

TEST_F(Procps, SoAreItsChoicesAndItsStatus) {
  const auto of_ours = [&](const std::string& listing) {
    std::string kept;
    for (const std::string_view line : split(listing, '\n')) {
      if (std::ranges::count(split(pids_, ','), trim(line)) > 0) kept += line;
    }
    return kept;
  };
  for (const std::string& options :
       Words{"-e", "-A", "ax", "x", "-d", "-u root", "-u 65533", "-U nobody", "-C workload", "-N -C workload",
             "--ppid " + std::to_string(getpid()), "-s " + std::to_string(children_.back()),
             threaded_->pid_text(), "-p 4194000", "-C no-such-name"}) {
    expect_the_same(Words{"ps", "-o", "pid="} + words_of(options), of_ours);
  }
  const auto heading = [](const std::string& listing) {
    return std::string(split_once(listing, '\n').first);
  };
  for (const char* options : {"aux", "-aux", "-ef", "-eLf", "auxww", "axf"})
    expect_the_same({"ps", options}, heading);
}

TEST_F(Procps, TopsBatchIsTheSame) {
  const auto table = [](const std::string& text) { return text.substr(text.find("\n\n")); };
  const auto shape = [](std::string text) {
    std::erase_if(text, [](char c) { return c == ' ' || std::isdigit(c) != 0; });
    // Debian 12's procps prints "0 user".
    return std::regex_replace(text, std::regex("users,"), "user,");
  };
  for (const char* options : {"-o PID", "-o -PID -c -w 200", "-H -o PID", "-o PID -w", "-o PID -e m -E g -1"})
    expect_the_same(Words{"top", "-b", "-n", "1", "-p", pids_} + words_of(options), table);
  expect_the_same({"top", "-bn2", "-d.2", "-p", threaded_->pid_text()}, shape);
  expect_the_same({"top", "-bn1", "-p", pids_},
                  [](const std::string& text) { return std::string(split(text, '\n').at(1)); });
}

TEST_F(Procps, TopSeesTwoHogsQueueWithoutRoot) {
  const Process hogs({workload_, "hogs", "20"});
  launch_.user = kNobody;
  Words many{"top", "-n", "2", "-d", "1", "--format", "json", "-p", hogs.pid_text()};
  for (int pid = 4194000; pid < 4194030; ++pid) many = many + Words{"-p", std::to_string(pid)};
  const Json row = schedwhy(many).json_lines().at(1)["processes"].at(0);
  EXPECT_NEAR(row["cpu_percent"].get<double>(), 100, 20);
  EXPECT_NEAR(row["queued_percent"].get<double>(), 100, 20);
  EXPECT_GT(row["preemptions_per_second"], 10);
  EXPECT_EQ(row["migrations_per_second"], 0);
  EXPECT_EQ(row["cores_seen"].size(), 1U);
  EXPECT_THAT(schedwhy({"top", "-bn1", "--sched"}).out,
              ContainsRegex("TIME\\+ %QUEUED PRE/s MIG/s CORES COMMAND"));
  EXPECT_THAT(schedwhy({"top", "-n1", "--format", "csv"}).out, HasSubstr("time_unix_ns,pid,"));
}

TEST_F(Procps, SchedColumnsAreTheKernels) {
  const std::string pid = std::to_string(children_.back());
  const Json row =
      json_of({"ps", "-p", pid, "-o", "sum_exec_runtime,queued,nr_switches,vruntime"})["processes"].at(0);
  const Words schedstat = words_of(*read_small_file("/proc/" + pid + "/schedstat"));
  EXPECT_EQ(row["sum_exec_runtime_ns"], std::stoll(schedstat[0]));
  EXPECT_EQ(row["queued_ns"], std::stoll(schedstat[1]));
  EXPECT_EQ(row["nr_switches"], std::stoll(schedstat[2]));
  EXPECT_THAT(schedwhy({"ps", "L"}).out, ContainsRegex("\nvruntime +VRUNTIME +Run time .*\\(ms\\)"));
}

TEST_F(Procps, AProcessHasTheTimeOfItsEndedThreadsAndNoSumsThatLackThem) {
  const Process relay({workload_, "relay", "60"});
  relay.first_line();
  const Json row = json_of({"ps", "-p", relay.pid_text(), "-o",
                            "running,queued,pqueued,voluntary,nr_switches"})["processes"]
                       .at(0);
  EXPECT_GE(row["running_ns"], 20'000'000);
  for (const char* key : {"queued_ns", "queued_percent", "voluntary", "nr_switches"})
    EXPECT_TRUE(row.at(key).is_null()) << key;
  const Json refresh = json_of({"top", "-b", "-n", "1", "-p", relay.pid_text()})["processes"].at(0);
  EXPECT_TRUE(refresh.at("preemptions_per_second").is_null());
  EXPECT_GT(json_of({"ps", "-L", "-p", relay.pid_text(), "-o", "voluntary"})["threads"].at(0)["voluntary"],
            0);
}

TEST_F(Procps, QuickModeKeepsTheOrderOfItsPids) {
  expect_the_same(
      {"ps", "-o", "pid=", "-q", std::to_string(children_.back()) + ",1," + std::to_string(getpid())});
}

TEST_F(Procps, AMistakeIsNamedWithTheNearestWord) {
  for (const auto& [command, hint] : {std::pair{"ps -o pid,pcup", "'pcpu'"},
                                      {"ps --sort rs", "'rss'"},
                                      {"ps --no-hedaers", "'--no-headers'"},
                                      {"ps -E", "'-e'"},
                                      {"top -b -o %CUP", "'%CPU'"},
                                      {"top --dealy 1", "'--delay'"}}) {
    const Outcome outcome = schedwhy(words_of(command));
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr(hint));
  }
}

TEST_F(Procps, ProcessesThatVanishAreNoError) {
  const Process churn({workload_, "churn", "20", "3000"});
  for (int round = 0; round < 20; ++round) {
    for (const char* command : {"ps -eLf --sched", "ps -eo pid,stat,rss,wchan,vruntime,cmd"}) {
      const Outcome outcome = schedwhy(words_of(command));
      ASSERT_EQ(outcome.status, 0);
      ASSERT_EQ(outcome.err, "");
    }
  }
  EXPECT_EQ(schedwhy(words_of("top -b -H -n 40 -d 0.01 --sched")).err, "");
}

TEST_F(Procps, TopOnATerminalLeadsToTheLiveView) {
  const Process hogs({workload_, "hogs", "60"});
  const Tmux terminal(folder_, 80, 30);
  const auto press = [&](const Words& keys, const std::string& expected) {
    terminal.press(keys);
    return terminal.wait_for(expected);
  };
  terminal.start("schedwhy top -d 0.2");
  const std::string of_procps = "PID USER +PR +NI +VIRT +RES +SHR S +%CPU +%MEM +TIME\\+ ";
  terminal.wait_for(of_procps + "COMMAND");
  terminal.resize(120, 30);
  terminal.wait_for(of_procps + "%QUEUED PRE/s MIG/s CORES COMMAND");
  press({"1"}, "^%Cpu1 ");
  press({"H"}, "hog-b");
  EXPECT_THAT(press({"/", "hog-a", "Enter"}, "Only 'hog-a'"), Not(HasSubstr("hog-b")));
  press({"f"}, "^Columns");
  EXPECT_THAT(press({"Down", "Space", "q"}, "PID +PR "), Not(HasSubstr("USER")));
  press({"Enter"}, "^core 0");
  press({"q"}, "Only 'hog-a'");
  press({"q"}, "status=0");
  EXPECT_TRUE(terminal.is_restored());
}

}  // namespace
}  // namespace schedwhy::test
