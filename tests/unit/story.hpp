#pragma once

#include <cmath>

#include "store/trace_writer.hpp"
#include "support/scratch.hpp"

namespace schedwhy::test {

// A trace starts one second after boot, and a story's times are milliseconds from then.
constexpr Nanos kStoryStart = kSecond;
inline Nanos ms(double count) { return std::llround(count * kMillisecond); }
inline Nanos at(double time) { return kStoryStart + ms(time); }

struct StoryOptions {
  Sight sees{.switches = true,
             .wakeups = true,
             .migrations = true,
             .other_threads = true,
             .iowait = true,
             .settings = true};
  std::vector<std::uint32_t> targets;
  ChunkLimits limits;
  std::string cpus = "0-1";
  std::vector<std::uint32_t> capacities;
  Sampling sampling;
  std::vector<std::string> command = {};      // that the recording follows
  std::vector<std::uint32_t> recorders = {};  // pids
  std::string kernel = {};
  Nanos real_time_runtime = 0;  // in each second
  std::vector<std::uint32_t> top_frequencies = {};
  Nanos wall_clock_start = 0;
};

// Tests that tell what the kernel said, a line for each event, and then ask the commands.
//
//   has TID[/PID] NAME STATE CPU [AFFINITY]   the first snapshot; other cores are idle
//   TIME CPU switch PREV REASON[!] NEXT [CALL]   ! is kWakeUnderWay; tid 0 is idle, - is unseen
//   TIME CPU waking TID LAST_CPU BY [iowait]  BY is a tid, timer, irq or softirq
//   TIME CPU wakeup TID CPU
//   TIME CPU migrate TID FROM TO
//   TIME CPU fork TID[/PID] NAME PARENT       and its first wake-up, on CPU
//   TIME CPU exec TID/PID NAME FORMER_TID [PATH]
//   TIME CPU rename TID[/PID] NAME
//   TIME CPU exit TID[/PID] NAME [RUNNING SWITCHES MIGRATIONS]   by the kernel's counters
//   TIME CPU snapshot TID[/PID] NAME STATE
//   TIME CPU loss_begin | loss_end COUNT | resync | offline
//   TIME CPU mark TID[/PID] KIND TEXT [VALUE] | marks_lost COUNT   the VALUE of a flow's mark is its id
//   TIME CPU priority TID KERNEL_PRIORITY     FIFO below 100
//   TIME CPU settings TID[/PID] NAME AFFINITY CGROUP
//   TIME CPU names PID TITLE [CONTAINER [POD]]   - for none
//   TIME CPU throttle CGROUP QUOTA PERIOD | unthrottle
//   TIME CPU quota CGROUP QUOTA PERIOD THROTTLED COVERED | steal COVERED STOLEN
//   TIME CPU frequency MHZ [polled | measured] | idle_exit STATE LATENCY_US | firmware FLAGS MHZ
//   TIME CPU faults TID MINOR MAJOR           just before the switch that ends its run
//   TIME CPU enter BY | leave BY              an interrupt
//   TIME CPU sample TID WEIGHT STACK | leaves TID STACK   STACK is outer;inner. + before a name is inlined,
//                                             @ is in libc and ! in the kernel. ?HEX is a kernel address
//   TIME CPU site TID[/PID] CALL KIND NAME STACK [HOLDER]   of the wait that the thread is in; - for none
//   TIME CPU runs TID COVERED STACK [spins] | wakes TID WOKEN STACK   a sample of a run, or of a waker
//   TIME CPU found_running TID
//   TIME end
//
// In a name, %XX stands for a byte.
class StoryTest : public ScratchTest {
 protected:
  void tell(std::string_view story, const StoryOptions& options = {});

  Json thread(const std::string& name, const Words& filters = {}) const;
  // As "running 0-10, queued/preempted 10-12".
  std::string states_of(const std::string& name) const;
};

}  // namespace schedwhy::test
