#pragma once

#include <fmt/core.h>

#include "unit/foreign.hpp"

// Small traces in ftrace's text. Times are in milliseconds.

namespace schedwhy::test::ftrace_lines {

inline std::string line(double time, int cpu, int tid, const std::string& event,
                        const char* flags = "d..2.") {
  return fmt::format("{:>16}-{:<7} [{:03}] {} {:12.6f}: {}\n", tid == 0 ? "<idle>" : "<...>", tid, cpu, flags,
                     1 + time / 1000, event);
}

inline std::string name(int tid) {
  return tid == 0 ? "swapper" : tid == 10 ? "app" : tid == 20 ? "hog" : "other";
}

inline std::string switched(double time, int prev, const std::string& state, int next, int cpu = 0) {
  return line(time, cpu, prev,
              fmt::format("sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state={} ==> "
                          "next_comm={} next_pid={} next_prio=120",
                          name(prev), prev, state, name(next), next));
}

inline std::string woken(double time, int tid, int by, const char* event = "waking", int target = 0,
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
inline std::string story(const Codes& codes = {}, const char* wake = "waking") {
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

}  // namespace schedwhy::test::ftrace_lines
