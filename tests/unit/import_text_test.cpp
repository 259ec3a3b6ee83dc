// The text of ftrace, trace-cmd and perf script, and what is inferred for every foreign format.
#include <fmt/core.h>

#include "unit/foreign.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;

std::string line(double time, int cpu, int tid, const std::string& event, const char* flags = "d..2.") {
  return fmt::format("{:>16}-{:<7} [{:03}] {} {:12.6f}: {}\n", tid == 0 ? "<idle>" : "<...>", tid, cpu, flags,
                     1 + time / 1000, event);
}

std::string name(int tid) { return tid == 0 ? "swapper" : tid == 10 ? "app" : tid == 20 ? "hog" : "other"; }

std::string switched(double time, int prev, const std::string& state, int next, int cpu = 0) {
  return line(time, cpu, prev,
              fmt::format("sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state={} ==> "
                          "next_comm={} next_pid={} next_prio=120",
                          name(prev), prev, state, name(next), next));
}

std::string woken(double time, int tid, int by, const char* event = "waking", int target = 0,
                  const char* flags = "d..2.") {
  return line(
      time, 0, by,
      fmt::format("sched_{}: comm={} pid={} prio=120 target_cpu={:03}", event, name(tid), tid, target),
      flags);
}

struct Codes {
  std::string runnable = "R", preempted = "R+", sleeps = "S", blocks = "D", exits = "X";
};

// app runs for 5 ms, is queued for 4, sleeps for 3 and is blocked for 4.
std::string story(const Codes& codes = {}, const char* wake = "waking") {
  return switched(0, 0, codes.runnable, 10) + switched(1, 10, codes.preempted, 20) +
         switched(3, 20, codes.runnable, 10) + switched(4, 10, codes.sleeps, 20) + woken(7, 10, 20, wake) +
         switched(8, 20, codes.runnable, 10) + switched(9, 10, codes.blocks, 20) + woken(13, 10, 20, wake) +
         switched(14, 20, codes.runnable, 10) + switched(16, 10, codes.exits, 20) +
         switched(20, 20, codes.sleeps, 0);
}

class ImportText : public ForeignTest {
 protected:
  Json app_in(std::string_view text) const { return only(summary_of(text)["threads"], "tid", 10); }

  void expect_the_story(const std::string& text) const {
    const Json app = app_in(text);
    EXPECT_EQ((Json{app["lifetime_ns"], app["running_ns"], app["queued_ns"], app["sleeping_ns"],
                    app["blocked_ns"]}),
              (Json{ms(16), ms(5), ms(4), ms(3), ms(4)}))
        << text.substr(0, 600);
  }

  std::string states_in(const std::string& text, const std::string& thread = "app") {
    write_file("trace.schedwhy", text);
    return states_of(thread);
  }
};

TEST_F(ImportText, KnowsEachEncodingOfAState) {
  for (const Codes& codes : std::vector<Codes>{{},
                                               {"R", "R+", "S", "D|K", "x"},
                                               {"R", "R", "I", "D", "Z"},
                                               {"0", "256", "1", "2", "32"},
                                               {"0x0", "0x100", "0x80", "0x2", "0x10"},
                                               {"0", "512", "1", "2", "64"},
                                               {"0", "1024", "1", "130", "64"},
                                               {"0", "2048", "1026", "2", "64"},
                                               {"0", "4096", "1", "2", "64"},
                                               {"0", "0", "1", "2", "64"},
                                               {"0", "4096", "1", "2", "5"},  // ordinals
                                               {"1", "1", "2", "4", "32"},    // one bit too high
                                               {"S", "S", "D", "T", "Z"}})
    expect_the_story(story(codes));
}

TEST_F(ImportText, BelievesTheValuesOverTheReleaseOfAKernelWithBackports) {
  expect_the_story("# os release : 4.15.0-65-generic\n" + story({"0", "256", "1", "2", "16"}));
}

TEST_F(ImportText, StatesThatCannotBeRightAreUnknown) {
  for (const Codes& codes :
       std::vector<Codes>{{"R", "R", "R", "R", "R"}, {"0", "0", "0", "0", "0"}, {"D", "R", "S", "D", "X"}}) {
    const Json summary = summary_of(story(codes));
    const Json app = named(summary["threads"], "app");
    EXPECT_THAT(summary["trace"]["warnings"].at(0), HasSubstr("cannot be right"));
    for (const char* key : {"sleeping_ns", "blocked_ns", "preempted_ns", "voluntary", "involuntary"})
      EXPECT_TRUE(app.at(key).is_null()) << key;
    EXPECT_EQ(app["running_ns"], ms(5));
    EXPECT_EQ(app["queued_ns"], ms(2)) << "only after the wake-ups";
    EXPECT_EQ(sum_of_states(app), app["lifetime_ns"]);
  }
}

TEST_F(ImportText, NeedsOneKindOfWakeUpOrDoesWithout) {
  expect_the_story(story({}, "wakeup"));
  EXPECT_EQ(summary_of(story({}, "wakeup"))["trace"]["wakers_inferred"], true);
  EXPECT_EQ(summary_of(story())["trace"]["wakers_inferred"], false);
  const Json app = app_in(story({}, "stat_wait"));
  EXPECT_EQ(app["queued_ns"], ms(2));
  EXPECT_EQ(app["unknown_ns"], ms(9));
  EXPECT_TRUE(app.at("sleeping_ns").is_null());
}

TEST_F(ImportText, ReadsAsPeoplePassItAround) {
  const std::string clean = story();
  std::string little = "\xff\xfe", big;
  for (const char c : replaced(clean, "\n", "\r\n")) {
    little.append({c, '\0'});
    big.append({'\0', c});
  }
  for (const std::string& text :
       {replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r\r\n"), replaced(clean, "\n", "\r"),
        "\xef\xbb\xbf" + clean, little, big,
        "pi@board:~ $ sudo cat /sys/kernel/tracing/trace\n" + clean + "pi@board:~ $ ",
        "\n\n" + replaced(clean, "\n", "\n \n"), "Trace of Monday\n=====\n" + clean,
        clean.substr(0, clean.size() - 1), replaced(clean, "sched_switch", "\x1b[31msched_switch\x1b[0m"),
        "<!DOCTYPE html>\n<html><script>\nvar a = 1;\n</script>\n<script class=\"trace-data\" "
        "type=\"application/text\">\n# tracer: nop\n" +
            clean + "  </script>\n</html>\n",
        replaced(clean, " d..2. ", " "), replaced(clean, " [000]", " (     10) [000]")})
    expect_the_story(text);
  write_file("plain", clean);
  for (const char* command : {"gzip <plain | $0 summary -", "gzip <plain >packed; $0 summary packed",
                              "cat plain | $0 summary /dev/stdin"})
    EXPECT_EQ(shell(command + std::string(" --format csv")).out,
              schedwhy({"summary", "plain", "--format", "csv"}).out)
        << command;
}

TEST_F(ImportText, ACutLastLineIsWholeOrLeftOut) {
  const std::string last = switched(30, 0, "R", 1234);
  const Json without = summary_of(story())["threads"], with = summary_of(story() + last)["threads"];
  for (std::size_t size = 1; size < last.size(); size += 3) {
    Json threads = summary_of(story() + last.substr(0, size))["threads"];
    if (threads.size() > without.size()) threads.back()["priority"] = with.back()["priority"];
    EXPECT_TRUE(threads == without || threads == with) << last.substr(0, size);
  }
}

TEST_F(ImportText, ANameMayHoldAnything) {
  for (const std::string hostile :
       {"a b", "a-1", "a:1 [2]", "-7 [001] 1.5:", "x prev_pid=1", "a ==> b", "pid=3 prio=1", "#1", "(1)"}) {
    const std::string text = replaced(replaced(story(), "=app ", "=" + hostile + " "), "           <...>-10 ",
                                      fmt::format("{:>16}-10 ", hostile));
    expect_the_story(text);
    EXPECT_EQ(app_in(text)["name"], hostile);
  }
}

TEST_F(ImportText, CountsWhatItDoesNotUnderstand) {
  write_file("foreign",
             "# tracer: nop\n" + story() + "stray \x01words\n" + line(21, 0, 0, "sched_switch: prev_comm=a"));
  EXPECT_THAT(schedwhy({"summary", "foreign"}).err,
              HasSubstr("2 lines were not understood. The first is line 13: stray \\x01words"));
}

TEST_F(ImportText, RefusesWhatHasNoAnswer) {
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {line(1, 0, 10, "kmalloc: bytes=8"),
            "no scheduler events. To record them: sudo trace-cmd record -e sched"},
           {"Dear diary,\nnothing happened today.\n", "none of its lines is an event"},
           {replaced(story(), " 1.0", " 10"), "clock that does not count time"},
           {std::string(100, '\x02'), "nor one of the others that it reads"}}) {
    write_file("foreign", text);
    const Outcome outcome = schedwhy({"summary", "foreign"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
}

TEST_F(ImportText, TimeBeforeAWrappedCoreBeginsIsUnknown) {
  const std::string late = switched(21, 0, "R", 30, 1) + switched(22, 30, "S", 0, 1);
  expect_the_story(story() + late);
  const Json summary = summary_of("# entries-in-buffer/entries-written: 13/113   #P:2\n" + story() + late);
  const Json app = named(summary["threads"], "app");
  EXPECT_EQ(summary["trace"]["lost_events"], 100);
  EXPECT_EQ(app["running_ns"], ms(5));
  EXPECT_EQ(app["unknown_ns"], ms(11)) << "it may have run on core 1";
}

TEST_F(ImportText, AThreadSentToACoreThatIsNotRecordedIsNotQueuedForEver) {
  const std::string start = switched(0, 10, "S", 20) + woken(1, 10, 20, "wakeup", 1);
  for (const std::string& text : {start + switched(90, 20, "S", 0), start + switched(90, 0, "R", 10, 1),
                                  start + switched(1.5, 0, "R", 30, 1) + woken(89.9, 10, 20, "wakeup", 1) +
                                      switched(90, 30, "R", 10, 1)})
    EXPECT_LT(app_in(text)["queued_ns"], ms(1)) << text;
}

TEST_F(ImportText, AnyWaitMayHaveEndedOnACoreThatIsNotRecorded) {
  for (const char* state : {"R+", "S", "D"}) {
    const std::string text =
        switched(0, 0, "R", 10) + switched(1, 10, state, 20) + woken(2, 30, 20, "waking", 1);
    const std::string end = switched(100, 20, "S", 0);
    for (const std::string& rest : {end, woken(99, 10, 20, "waking", 1) + end}) {
      const Json summary = summary_of(text + rest);
      EXPECT_THAT(summary["trace"]["warnings"].dump(), HasSubstr("no events of the cores 1"));
      EXPECT_GE(only(summary["threads"], "tid", 10)["unknown_ns"], ms(98)) << state;
    }
  }
}

TEST_F(ImportText, RefusesTimesThatRunBackwards) {
  write_file("foreign", story() + story());
  EXPECT_THAT(schedwhy({"summary", "foreign"}).err, HasSubstr("run backwards"));
}

TEST_F(ImportText, ABystandersIdleSleepIsNoStall) {
  for (const char* sleeper : {"app", "migration/0"}) {
    std::string text;
    for (int round = 0; round < 60; ++round) {
      const double start = round * 10 + (round > 40 ? 2000 : 0);
      text += woken(start, 10, 0) + switched(start + 0.1, 0, "R", 10) + switched(start + 0.2, 10, "S", 0);
    }
    text += woken(2700, 20, 0) + switched(2700.1, 0, "R", 30) + switched(2720, 30, "S", 20) +
            woken(2721, 10, 20) + switched(2721.1, 20, "S", 10);
    write_file("foreign", replaced(text, "=app", std::string("=") + sleeper));
    const std::string answer = schedwhy({"explain", "foreign"}).out;
    EXPECT_THAT(answer, testing::StartsWith("hog "));
    EXPECT_THAT(answer, testing::Not(HasSubstr("missed")));
  }
}

TEST_F(ImportText, LostEventsAreCountedAndLeaveAHole) {
  const std::string text =
      replaced(story(), woken(13, 10, 20), "CPU:0 [LOST 7 EVENTS]\n" + woken(13, 10, 20));
  EXPECT_EQ(summary_of(text)["trace"]["lost_events"], 7);
  EXPECT_THAT(states_in(text), HasSubstr("running 8-9, unknown/lost_events 9-13, queued/woken 13-14"));
}

TEST_F(ImportText, AWakerIsTheInterruptThatWasRunning) {
  write_file("foreign",
             switched(0, 10, "D", 20) + line(1, 0, 20, "irq_handler_entry: irq=24 name=nvme0", "d.h1.") +
                 woken(2, 10, 20, "waking", 0, "d.h2.") +
                 line(2, 0, 20, "sched_blocked_reason: pid=10 iowait=1 caller=f") +
                 line(3, 0, 20, "irq_handler_exit: irq=24 ret=handled", "d.h1.") + switched(4, 20, "R", 10) +
                 switched(5, 10, "S", 20) + woken(6, 10, 20, "waking", 0, "dNs2.") +
                 switched(7, 20, "R", 10) + switched(8, 10, "S", 0));
  const Json runs = json_of({"timeline", "foreign", "--thread", "app"})["runs"];
  EXPECT_EQ((Json{runs[0]["waker_kind"], runs[0]["waker_number"], runs[1]["waker_kind"]}),
            (Json{"interrupt", 24, "softirq"}));
  EXPECT_EQ(named(json_of({"summary", "foreign"})["threads"], "app")["iowait_ns"], ms(2));
}

TEST_F(ImportText, MigrationsAreCountedWithoutTheirEvent) {
  EXPECT_EQ(app_in(switched(0, 0, "R", 10) + switched(1, 10, "S", 0) + switched(2, 0, "R", 10, 1) +
                   switched(3, 10, "S", 0, 1))["migrations"],
            1);
}

TEST_F(ImportText, MarkersMakeJobs) {
  std::string text;
  for (int frame = 0; frame < 20; ++frame) {
    const double start = frame * 10;
    text += woken(start, 10, 0) + switched(start + 1, 0, "R", 10) +
            line(start + 2, 0, 10, "tracing_mark_write: B|10|frame") +
            line(start + 4, 0, 10,
                 frame % 2 == 0 ? "print:      tracing_mark_write: E|10" : "print: ip=0xffff buf=E") +
            switched(start + 5, 10, "S", 0);
  }
  write_file("foreign", text);
  const Json loop = named(json_of({"jobs", "foreign", "--mark", "frame"})["threads"], "app");
  EXPECT_EQ((Json{loop["boundaries"], loop["job_count"], loop["period_ns"]}), (Json{"marker", 20, ms(10)}));
}

TEST_F(ImportText, ATidThatIsUsedAgainIsAnotherThread) {
  const Json threads = summary_of(
      story() + line(21, 0, 20, "task_newtask: pid=10 comm=hog clone_flags=1200011 oom_score_adj=0") +
      replaced(woken(22, 10, 20, "wakeup_new") + switched(23, 0, "R", 10) + switched(25, 10, "Z", 0), "app",
               "next"))["threads"];
  EXPECT_EQ(named(threads, "app")["lifetime_ns"], ms(16));
  EXPECT_EQ((Json{named(threads, "next")["lifetime_ns"], named(threads, "next")["pid"]}), (Json{ms(3), 10}));
}

TEST_F(ImportText, ReadsPerfScriptInBothSpellings) {
  const std::string text =
      R"(         swapper     0 [000]     1.000000: sched:sched_switch: swapper/0:0 [120] R ==> my app:1:10 [120]
        my app:1  9/10 [000]     1.002000: sched:sched_switch: prev_comm=my app:1 prev_pid=10 prev_prio=120 prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120
	ffffffff81000000 schedule+0x5e ([kernel.kallsyms])
	            1234 wait_for_it+0x1 (/bin/app)

         swapper     0 [000]     1.005000: sched:sched_wakeup: my app:1:10 [120] success=1 CPU:000
         swapper     0 [000]     1.006000: sched:sched_switch: swapper/0:0 [120] R ==> my app:1:10 [120]
             :-1    -1 [000]     1.007000: sched:sched_switch: my app:1:10 [120] Z ==> swapper/0:0 [120]
)";
  const Json app = app_in(text);
  EXPECT_EQ((Json{app["name"], app["pid"], app["running_ns"], app["sleeping_ns"]}),
            (Json{"my app:1", 9, ms(3), ms(3)}));
  EXPECT_THAT(schedwhy({"export", "foreign", "--to-format", "folded", "--off-cpu"}).out,
              HasSubstr("my app:1;wait_for_it;[sleeping] 3000\n"));
}

TEST_F(ImportText, AFileTooLongToSortInMemoryGivesTheSame) {
  std::string cores[2];
  for (int lap = 0; lap < 40'000; ++lap) {
    for (const int cpu : {0, 1})
      cores[cpu] += switched(lap, 0, "R", 10 + cpu, cpu) + switched(lap + 0.25, 10 + cpu, "S", 0, cpu);
  }
  const Json summary = summary_of(cores[0] + cores[1]);
  EXPECT_EQ((Json{summary["trace"]["late_events"], summary["trace"]["gaps"]}), (Json{0, 0}));
  for (const Json& thread : summary["threads"]) EXPECT_EQ(thread["running_ns"], ms(10'000));
}

}  // namespace
}  // namespace schedwhy::test
