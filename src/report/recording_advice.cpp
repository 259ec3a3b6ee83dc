#include "report/recording_advice.hpp"

namespace schedwhy {
namespace {

struct Tool {
  std::string scheduler;  // a whole command
  std::string interrupts;
  std::string buffer;
};

Tool like_perf(const std::string& name) {
  return {
      name + " record -a -e sched:sched_switch,sched:sched_waking,sched:sched_migrate_task",
      "-e irq:irq_handler_entry,irq:irq_handler_exit,timer:hrtimer_expire_entry,timer:hrtimer_expire_exit",
      name + " record -m"};
}

Tool tool_of(const TraceInfo& info) {
  if (info.source == "perfetto") {
    return {"perfetto -t 10s -o trace.pftrace sched/sched_switch sched/sched_waking sched/sched_migrate_task",
            "irq/irq_handler_entry irq/irq_handler_exit timer/hrtimer_expire_entry timer/hrtimer_expire_exit",
            "perfetto -b"};
  }
  // perf writes CTF too, but only LTTng's clock is given a name.
  if (info.source == "ctf" && info.clock != "unknown") {
    return {"lttng enable-event --kernel sched_switch,sched_waking,sched_migrate_task",
            "irq_handler_entry,irq_handler_exit,timer_hrtimer_expire_entry,timer_hrtimer_expire_exit",
            "lttng enable-channel --subbuf-size"};
  }
  if (info.source == "trace.dat" || info.source == "ftrace text") {
    return {"trace-cmd record -e sched_switch -e sched_waking -e sched_migrate_task",
            "-e irq -e hrtimer_expire_entry -e hrtimer_expire_exit", "trace-cmd record -b"};
  }
  return like_perf(info.source.starts_with("simpleperf") ? "simpleperf" : "perf");
}

}  // namespace

std::string advise_full_recording(const TraceInfo& info) {
  return info.imported ? "Record with: " + tool_of(info).scheduler : "Record with sudo";
}

std::string advise_interrupt_events(const TraceInfo& info) {
  return info.imported ? "To see which, add these events to the recording: " + tool_of(info).interrupts : "";
}

// Of the other tools, only perf's stacks are read.
std::string advise_wait_stacks(const TraceInfo& info) {
  return "Record them with: " + (info.imported ? like_perf("perf").scheduler + " -g"
                                               : "sudo schedwhy record -g --off-cpu -- COMMAND");
}

std::string advise_larger_buffer(const TraceInfo& info) {
  return info.imported ? "If the recorder fell behind, give it a larger buffer: " + tool_of(info).buffer
                       : "Record again with a larger --buffer-size";
}

}  // namespace schedwhy
