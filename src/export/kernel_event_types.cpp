#include "export/kernel_events.hpp"

namespace schedwhy::exports {

std::span<const KernelEventType> kernel_event_types() {
  using enum KernelEventType::Shape;
  using Fields = std::vector<KernelEventType::Field>;
  static const Fields wake{
      {"comm", comm, 1}, {"pid", integer, 2}, {"prio", integer, 3}, {"target_cpu", integer, 5}};
  static const std::vector<KernelEventType> types{
      {"sched",
       "sched_switch",
       4,
       {{"prev_comm", comm, 1},
        {"prev_pid", integer, 2},
        {"prev_prio", integer, 3},
        {"prev_state", state, 4},
        {"next_comm", comm, 5},
        {"next_pid", integer, 6},
        {"next_prio", integer, 7}}},
      {"sched", "sched_waking", 20, wake},
      {"sched", "sched_wakeup", 17, wake},
      {"sched", "sched_wakeup_new", 114, wake},
      {"sched",
       "sched_migrate_task",
       491,
       {{"comm", comm, 1},
        {"pid", integer, 2},
        {"prio", integer, 3},
        {"orig_cpu", integer, 4},
        {"dest_cpu", integer, 5}}},
      {"sched",
       "sched_process_exec",
       237,
       {{"filename", text, 1}, {"pid", integer, 2}, {"old_pid", integer, 3}}},
      {"sched", "sched_process_exit", 238, {{"comm", comm, 1}, {"pid", integer, 2}, {"prio", integer, 4}}},
      {"sched", "sched_process_free", 240, {{"comm", comm, 1}, {"pid", integer, 2}, {"prio", integer, 3}}},
      {"sched", "sched_blocked_reason", 18, {{"pid", integer, 1}, {"io_wait", integer, 3}}},
      {"task",
       "task_newtask",
       235,
       {{"pid", integer, 1}, {"comm", comm, 2}, {"clone_flags", flags, 3}, {"oom_score_adj", integer, 4}}},
      {"task",
       "task_rename",
       236,
       {{"pid", integer, 1}, {"oldcomm", comm, 2}, {"newcomm", comm, 3}, {"oom_score_adj", integer, 4}}},
      {"irq", "irq_handler_entry", 36, {{"irq", integer, 1}, {"name", text, 2}}},
      {"irq", "irq_handler_exit", 37, {{"irq", integer, 1}, {"ret", integer, 2}}},
      {"irq", "softirq_entry", 24, {{"vec", integer, 1}}},
      {"irq", "softirq_exit", 25, {{"vec", integer, 1}}},
      {"ftrace", "print", 3, {{"ip", flags, 1}, {"buf", text, 2}}},
      {"schedwhy", "schedwhy_note", 0, {{"text", text, 0}}},
  };
  return types;
}

std::string_view state_letter(std::int64_t state) {
  return state == 0 ? "R" : state == 1 ? "S" : state == 2 ? "D" : state == 4 ? "T" : "X";
}

}  // namespace schedwhy::exports
