#include "event/recorder_commands.hpp"

namespace schedwhy {

RecorderCommands commands_of_perf(const std::string& name) {
  return {
      name + " record -a -e sched:sched_switch,sched:sched_waking,sched:sched_migrate_task",
      "-e irq:irq_handler_entry,irq:irq_handler_exit,timer:hrtimer_expire_entry,timer:hrtimer_expire_exit",
      name + " record -m"};
}

RecorderCommands commands_of_recorder(const TraceInfo& info) {
  if (info.source == "perfetto") {
    return {"perfetto -t 10s -o trace.pftrace sched/sched_switch sched/sched_waking sched/sched_migrate_task",
            "irq/irq_handler_entry irq/irq_handler_exit timer/hrtimer_expire_entry timer/hrtimer_expire_exit",
            "perfetto -b"};
  }
  // Both perf and LTTng write CTF. The importer names the clock only for LTTng.
  if (info.source == "ctf" && info.clock != "unknown") {
    return {"lttng enable-event --kernel sched_switch,sched_waking,sched_migrate_task",
            "irq_handler_entry,irq_handler_exit,timer_hrtimer_expire_entry,timer_hrtimer_expire_exit",
            "lttng enable-channel --subbuf-size"};
  }
  if (info.source == "trace.dat" || info.source == "ftrace text") {
    return {"trace-cmd record -e sched_switch -e sched_waking -e sched_migrate_task",
            "-e irq -e hrtimer_expire_entry -e hrtimer_expire_exit", "trace-cmd record -b"};
  }
  return commands_of_perf(info.source.starts_with("simpleperf") ? "simpleperf" : "perf");
}

}  // namespace schedwhy
