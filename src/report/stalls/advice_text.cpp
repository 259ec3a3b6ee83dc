#include "report/stalls/advice_text.hpp"

#include <fmt/core.h>

#include "event/names.hpp"
#include "event/process_names.hpp"
#include "render/figures.hpp"
#include "report/recording_advice.hpp"
#include "report/stalls/namesakes.hpp"
#include "report/stalls/place_text.hpp"
#include "report/stalls/speed_text.hpp"

namespace schedwhy {
namespace {

std::string command_for_profile(const TraceOutline& trace, const Stall& stall) {
  const auto at = [&](Nanos time) { return format_seconds(time - trace.range.start, 6); };
  // The times are cut to microseconds, so the end is rounded up.
  return fmt::format("report --thread {} --from {}s --to {}s", trace.threads[stall.thread].tid,
                     at(stall.range.start), at(stall.range.end + kMicrosecond));
}

std::string advise_recording_both(const TraceOutline& trace, const Stall& stall, const ThreadInfo& other) {
  const std::string targets = trace.info.command.empty()
                                  ? fmt::format("-p {},{}", trace.threads[stall.thread].pid, other.pid)
                                  : "-a -- COMMAND";
  return fmt::format(
      "{} (pid {}) was not a target, so its objects and code are not known. Record both: sudo schedwhy "
      "record {}",
      process_name(other), other.pid, targets);
}

std::string advice_text(const TraceOutline& trace, const Stall& stall, const Advice& advice) {
  const std::string name = distinct_name(trace, stall, advice.thread);
  const std::string rival = distinct_name(trace, stall, advice.rival);
  const std::string in_function = advice.function.empty() ? "" : " in " + advice.function;
  switch (advice.remedy) {
    case Remedy::shorten_lock:
      return fmt::format("Let {} release {} before the slow part{}, or take it only afterwards.", name,
                         object_phrase(advice.lock), in_function);
    case Remedy::release_gil:
      return fmt::format(
          "Split up the work of {}{}, or move it to another process. One long call keeps the GIL until it "
          "returns.",
          name, in_function);
    case Remedy::block_instead:
      return fmt::format("Let {} sleep on a condition or a lock{}, so that a trace shows whom it waits for.",
                         name, in_function);
    case Remedy::order_locks: return "Take these locks in the same order in every thread.";
    case Remedy::raise_memory_limit:
      return "Raise the cgroup's memory limit (memory.high and memory.max, or the container's limit).";
    case Remedy::record_both: return advise_recording_both(trace, stall, trace.threads[advice.thread]);
    case Remedy::shorten_function:
      return fmt::format("Shorten {}, or move it out of {} to another thread.", advice.function, name);
    case Remedy::profile:
      return fmt::format("Profile {} with schedwhy record -g, to see which code took the time.", name);
    case Remedy::read_profile: return "See all that it ran: " + command_for_profile(trace, stall);
    case Remedy::shorten_work:
      return fmt::format("Shorten what {} does{} before it lets {} go on.", name, in_function,
                         distinct_name(trace, stall, stall.thread));
    case Remedy::inherit_priority:
      return fmt::format("Give the mutex that {} holds priority inheritance (PTHREAD_PRIO_INHERIT).", name);
    case Remedy::widen_affinity:
      return fmt::format("Let {} use core {} too, or move {} to it (taskset, or the cpuset).", name,
                         advice.idle_cpu, rival);
    case Remedy::avoid_real_time_rival:
      return fmt::format(
          "{} is real-time, so it keeps the core for as long as it likes: give {} a higher real-time "
          "priority "
          "(chrt).",
          rival, name);
    case Remedy::run_fewer_threads: return "Run fewer threads at once on these cores.";
    case Remedy::change_nice:
      return fmt::format("Give {} a lower nice value than {}, by 10 or more.", name, rival);
    case Remedy::separate_cores:
      return fmt::format("Keep {} and {} on different cores (taskset, or cpusets).", name, rival);
    case Remedy::raise_quota: return "Raise the cgroup's CPU quota (cpu.max, or the container's CPU limit).";
    case Remedy::raise_runtime: return fmt::format("Give {} a longer runtime (chrt --sched-runtime).", name);
    case Remedy::let_real_time_sleep:
      return "Let the real-time threads on that core sleep for a tenth of the time or more.";
    case Remedy::move_io:
      return fmt::format("Move the I/O{} out of {} to another thread.", in_function, name);
    case Remedy::shorten_sleep:
      return fmt::format("If {} was not meant to sleep that long, shorten the sleep or the timeout{}.", name,
                         in_function);
    case Remedy::supply_power:
    case Remedy::cool_board: return std::string(firmware_advice(advice.remedy == Remedy::supply_power));
    case Remedy::raise_clock:
      return "Hold the clock up with the governor performance (cpupower frequency-set -g performance). If it "
             "has "
             "that already, check the cooling.";
    case Remedy::use_big_core:
      return fmt::format("Keep {} on the faster cores (taskset, or a cpuset).", name);
    case Remedy::limit_idle_states:
      return "Keep the cores out of deep idle states (cpupower idle-set -D 50, or /dev/cpu_dma_latency).";
    case Remedy::move_recorder:
      return "The recorder had the core for most of this stall. Give it another core (taskset).";
    case Remedy::record_other_threads:
      return "The trace does not show who took the core. " + advise_full_recording(trace.info) + ".";
    case Remedy::record_wakeups:
      return trace.info.imported ? advise_full_recording(trace.info)
                                 : "Record with sudo, to see wake-ups and who caused them.";
    case Remedy::enlarge_buffer: return advise_larger_buffer(trace.info) + ".";
    case Remedy::write_java_map:
      return "To see Java's methods, run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
             "-XX:+PreserveFramePointer. If it outlives the recording, run jcmd PID Compiler.perfmap before "
             "that "
             "ends.";
    case Remedy::compile_java:
      return "Java names only the methods that it has compiled. To see the others, run java with -Xcomp, "
             "which "
             "slows its start.";
    case Remedy::write_node_map:
      return "To see JavaScript's functions, run node with --perf-basic-prof "
             "--interpreted-frames-native-stack.";
  }
  return {};
}

}  // namespace

std::vector<std::string> advice_texts(const TraceOutline& trace, const Stall& stall) {
  std::vector<std::string> texts;
  for (const Advice& advice : stall.advice) {
    std::string text = advice_text(trace, stall, advice);
    if (std::ranges::count(texts, text) == 0) texts.push_back(std::move(text));
  }
  return texts;
}

}  // namespace schedwhy
