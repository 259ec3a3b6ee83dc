/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Switches, wake-ups and migrations go to a ring for each core, with no lock and no wake-up of the reader.
 * The kernel reports all three with interrupts off, so no writer of a ring can interrupt another.
 * Forks, exits and renames are rare and can be interrupted, so they use the kernel's ring buffer.
 */
#include "capture/bpf/sites.h"
#include "capture/bpf/throttles.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* `shift` is settings.ring_shift, which the callers read only once. */
static __always_inline void write_record(__u32 cpu, __u64 place, __u64 shift, __u64 stamp, __u64 what) {
  const __u64 lap = place >> shift;
  struct sw_record* record = element(&sw_records, ((cpu - lap) << shift) + place);
  if (!record) return;
  record->stamp = ~lap << SW_LAP_SHIFT | stamp;
  record->what = ~lap << SW_LAP_SHIFT | what;
}

static __always_inline int has_room(const struct sw_core* core, __u32 head, __u64 shift, __u32 records) {
  return (head + records - 1 - *(volatile __u32*)&core->tail) >> shift == 0;
}

static __always_inline int drop_record(struct sw_core* core, __u64 now) {
  if (core->dropped == *(volatile __u32*)&core->dropped_seen) core->first_drop_time = now;
  core->last_drop_time = now;
  asm volatile("" ::: "memory");
  core->dropped++;
  return 0;
}

static __always_inline __u64 what_word(__u64 kind, __u32 a, __u32 b, __u32 extra) {
  return kind << SW_KIND_SHIFT | (__u64)extra << SW_EXTRA_SHIFT | (__u64)b << SW_TID_BITS | a;
}

/*
 * `now` must be read after all that the record says. Any wake-up whose effect the record shows then has an
 * earlier time. `site` may be null. Returns 0 if the ring is full.
 */
static __always_inline int push(struct sw_core* core, __u32 cpu, __u64 now, const struct sw_record* site,
                                __u64 about_a, __u64 what) {
  const __u64 shift = settings.ring_shift;
  __u32 head = core->head;
  if (!has_room(core, head, shift, site ? 2 : 1)) return drop_record(core, now);
  if (site) write_record(cpu, head++, shift, site->stamp, (__u64)SW_SITE << SW_KIND_SHIFT | site->what);
  write_record(cpu, head, shift, about_a << SW_TIME_BITS | (now & ((1ULL << SW_TIME_BITS) - 1)), what);
  asm volatile("" ::: "memory");
  core->head = head + 1;
  return 1;
}

/* The record must not be parted from its switch, so there must be room for that and for its site too. */
static __noinline int push_faults(struct sw_core* core, __u32 cpu, __u32 minor, __u32 major) {
  const __u64 shift = settings.ring_shift;
  if (!has_room(core, core->head, shift, 3)) return drop_record(core, bpf_ktime_get_ns());
  write_record(cpu, core->head, shift, minor,
               (__u64)SW_SITE << SW_KIND_SHIFT | 1ULL << SW_FAULTS_SHIFT | major);
  asm volatile("" ::: "memory");
  core->head++;
  return 1;
}

/*
 * A thread faults only while it runs, so each core needs the counts of only its present thread. A run whose
 * start we did not see has no counts to start from, and is left out.
 */
static __always_inline void count_faults(struct sw_core* core, __u32 cpu, struct task_struct* prev,
                                         struct task_struct* next) {
  const __u32 minor = (__u32)prev->min_flt - core->entered_minor;
  const __u32 major = (__u32)prev->maj_flt - core->entered_major;
  if ((minor | major) != 0 && core->entered_task == (__u64)prev) push_faults(core, cpu, minor, major);
  core->entered_task = (__u64)next;
  core->entered_minor = next->min_flt;
  core->entered_major = next->maj_flt;
}

/*
 * A SCHED_DEADLINE thread that yields stays off its queue until a timer starts its next period. No tracepoint
 * fires then, so the time of that timer is sent now.
 */
static __noinline __u32 deadline_reason(struct task_struct* task, __u32 cpu) {
  if (!BPF_CORE_READ_BITFIELD_PROBED(task, dl.dl_yielded)) return SW_PREEMPTED;
  struct sw_brief out = {.kind = SW_REPLENISH, .cpu = cpu, .number = task->pid};
  out.time = BPF_CORE_READ(task, dl.dl_timer._softexpires);
  send(&out, sizeof out);
  return SW_YIELD;
}

static __always_inline void begin_wait(struct sw_thread* thread, struct task_struct* task, __u32 reason,
                                       __u64 now) {
  if (reason != SW_PREEMPTED) thread->left_at = now;
  if (reason == SW_SLEEP) thread->slept_at = task->se.sum_exec_runtime;
}

/*
 * Records a switch that begins a wait of a target. `about_prev` and `what` are as for `push`. Most waits
 * repeat their thread's last site, so that path keeps the rest of the call out of the registers.
 */
static __always_inline void push_wait(void* context, struct sw_core* core, __u32 cpu,
                                      struct sw_thread* thread, struct task_struct* prev,
                                      const struct call* call, __u32 reason, __u64 about_prev, __u64 what) {
  const int in_kernel = reason == SW_BLOCK || reason == SW_IOWAIT || call->number == SW_NO_NUMBER;
  const __u64 quick_key =
      call->ip ^ call->sp << 16 ^ call->arguments[0] * 0x9e3779b97f4a7c15ULL ^ (__u32)prev->pid;
  if (!in_kernel && quick_key == thread->quick_key) {
    const __u64 now = bpf_ktime_get_ns();
    if (now - thread->checked_at <= RECHECK_NS) {
      begin_wait(thread, prev, reason, now);
      if (!push(core, cpu, now, 0, about_prev, what)) thread->quick_key = 0;
      return;
    }
  }
  const struct sw_record* site = look_into_wait(context, core, prev, in_kernel);
  const __u64 now = bpf_ktime_get_ns();
  thread->quick_key = in_kernel || has_goroutine(site) ? 0 : quick_key;
  thread->checked_at = now;
  begin_wait(thread, prev, reason, now);
  if (!push(core, cpu, now, site, about_prev, what)) thread->quick_key = 0;
}

static __noinline int follow_throttles(struct sw_core* core, __u32 cpu, struct task_struct* prev) {
  review_throttles(core, cpu);
  if (!is_throttled(prev)) return 0;
  notice_settings(prev, prev->pid);
  return begin_throttle(core, cpu, prev);
}

SEC("tp_btf/sched_switch")
int sw_switch(__u64* args) {
  struct task_struct* prev = (void*)args[1];
  struct task_struct* next = (void*)args[2];
  const __u32 cpu = bpf_get_smp_processor_id();
  struct sw_core* core = bpf_map_lookup_elem(&sw_cores, &cpu);
  if (!core) return 0;
  core->interrupts = 0; /* PREEMPT_RT can switch in the middle of a softirq */
  core->sender = 0;

  /*
   * A task that is preempted stays queued whatever its state word says. The word is read here, not taken
   * from the fourth argument, which from 5.18 to 6.15 can claim a sleep that a signal prevented.
   */
  const __u32 state = (__u8)args[0] ? 0 : task_state(prev);
  const __u32 reason = state != 0       ? wait_reason(prev, state)
                       : prev->prio < 0 ? deadline_reason(prev, cpu)
                                        : SW_PREEMPTED;
  if (core->any_throttle || is_throttled(prev)) follow_throttles(core, cpu, prev);
  /* Check the settings at the switch-in, so that they are up to date at the end of each wait. */
  notice_settings(next, next->pid);
  count_faults(core, cpu, prev, next);

  const __u64 what =
      what_word(SW_SWITCH, prev->pid, next->pid, task_priority(next) << SW_NEXT_PRIORITY_SHIFT | reason);
  __u64 about_prev = task_priority(prev) << SW_CALL_BITS;
  struct call call;
  /* A yield goes through the scheduler's own entry, and so is not flagged as a preemption. */
  if (reason != SW_EXIT && !(__u8)args[0] && prev->pid != 0 && read_call(prev, &call) &&
      (state != 0 || (reason == SW_PREEMPTED && wait_call_of(&call) == SW_YIELD_CALL))) {
    about_prev |= wait_call_of(&call);
    struct sw_thread* thread = reason != SW_STOP && prev->mm ? target_of(prev->pid) : 0;
    if (thread) {
      push_wait(args, core, cpu, thread, prev, &call, reason & ((1 << SW_CALL_BITS) - 1), about_prev,
                what | (__u64)SW_HAS_SITE << SW_EXTRA_SHIFT);
      return 0;
    }
  }
  push(core, cpu, bpf_ktime_get_ns(), 0, about_prev, what);
  return 0;
}

enum {
  IN_NET_RX = (SW_BY_SOFTIRQ - SW_BY_TASK) << 14 | NET_RX_SOFTIRQ,
  IN_TIMER = (SW_BY_TIMER - SW_BY_TASK) << 14,
  LARGEST_KERNEL_STACK = 64 << 10,
};

/* Returns the entry of the interrupt that is waking the task, or 0 if the current task is. */
static __always_inline __u32 waking_interrupt(const struct sw_core* core, struct task_struct* task,
                                              __u32 current) {
  /* A packet for this machine is received while its sender is still on the core. */
  if (core->interrupts == IN_NET_RX && core->sender == current) {
    struct task_struct* sender = (void*)bpf_get_current_task();
    if (!(BPF_CORE_READ(sender, flags) & PF_KTHREAD)) return 0;
  }
  const __u32 interrupt = core->interrupts & 0xffff;
  /* The timer of a call's timeout lies on the stack of the task that made the call. */
  if (interrupt == IN_TIMER && core->timer != 0 &&
      core->timer - (__u64)BPF_CORE_READ(task, stack) >= LARGEST_KERNEL_STACK)
    return IN_TIMER | SW_OTHER_TIMER;
  return interrupt;
}

/* Loopback, veth and tun hand their packets to the receive queue here. */
SEC("?tp_btf/netif_rx")
int sw_send(__u64* args) {
  const __u32 cpu = bpf_get_smp_processor_id();
  struct sw_core* core = bpf_map_lookup_elem(&sw_cores, &cpu);
  if (core && core->interrupts == 0) core->sender = bpf_get_current_pid_tgid();
  return 0;
}

SEC("tp_btf/sched_waking")
int sw_waking(__u64* args) {
  struct task_struct* task = (void*)args[0];
  const __u32 current = current_tid();
  const __u32 tid = task->pid;
  /*
   * Skip a wake-up of the current task. It changes nothing, and it is the only kind that can come with
   * interrupts on.
   */
  if (tid == current) return 0;
  const __u32 cpu = bpf_get_smp_processor_id();
  struct sw_core* core = bpf_map_lookup_elem(&sw_cores, &cpu);
  if (!core) return 0;
  const __u32 interrupt = core->interrupts == 0 ? 0 : waking_interrupt(core, task, current);
  const __u64 what = what_word(SW_WAKING, tid, interrupt ? interrupt & SW_UNKNOWN_INTERRUPT : current,
                               task_cpu(task) << SW_WAKE_CPU_SHIFT | (SW_BY_TASK + (interrupt >> 14)));
  __u64 now = bpf_ktime_get_ns();
  if (end_wait(args, core, tid, now, interrupt == 0)) now = bpf_ktime_get_ns();
  push(core, cpu, now, 0, 0, what);
  return 0;
}

/* A wake-up can throttle a queue too. The recorder attaches this only once a target has been throttled. */
SEC("tp_btf/sched_wakeup")
int sw_wakeup(__u64* args) {
  struct task_struct* task = (void*)args[0];
  if (!is_throttled(task)) return 0;
  const __u32 cpu = task_cpu(task);
  struct sw_core* core = bpf_map_lookup_elem(&sw_cores, &cpu);
  return core ? begin_throttle(core, cpu, task) : 0;
}

SEC("tp_btf/sched_migrate_task")
int sw_migrate(__u64* args) {
  struct task_struct* task = (void*)args[0];
  const __u32 from = task_cpu(task);
  const __u32 to = args[1];
  const __u32 cpu = bpf_get_smp_processor_id();
  struct sw_core* core = bpf_map_lookup_elem(&sw_cores, &cpu);
  if (core && from != to)
    push(core, cpu, bpf_ktime_get_ns(), 0, 0, what_word(SW_MIGRATE, task->pid, from, to));
  return 0;
}

/* These events can come with interrupts on, so they must not use the core's ring. */
static __always_inline void send_interrupt(struct sw_core* core, __u32 cpu, __u16 kind) {
  if (!settings.interrupts || core->interrupts == 0) return;
  struct sw_brief out = {
      .time = bpf_ktime_get_ns(), .kind = kind, .cpu = cpu, .number = core->interrupts & 0xffff};
  send(&out, sizeof out);
}

/*
 * No BPF helper tells whether an interrupt is running, and the preempt count cannot be read on every kernel.
 * So each core keeps a stack of the interrupts that it has entered.
 */

static __always_inline int enter_interrupt(__u32 kind, __u32 number, __u64 timer) {
  const __u32 cpu = bpf_get_smp_processor_id();
  struct sw_core* core = bpf_map_lookup_elem(&sw_cores, &cpu);
  if (number > SW_UNKNOWN_INTERRUPT) number = SW_UNKNOWN_INTERRUPT;
  if (!core) return 0;
  if (kind == SW_BY_TIMER) core->timer = timer;
  core->interrupts = core->interrupts << 16 | (kind - SW_BY_TASK) << 14 | number;
  send_interrupt(core, cpu, SW_INTERRUPT_BEGIN);
  return 0;
}

enum { PLAIN, MAY_REFILL, IS_TIMER };

static __always_inline int leave_interrupt(void* context, __u32 sort) {
  const __u32 cpu = bpf_get_smp_processor_id();
  struct sw_core* core = bpf_map_lookup_elem(&sw_cores, &cpu);
  if (!core) return 0;
  send_interrupt(core, cpu, SW_INTERRUPT_END);
  if (core->interrupts == IN_NET_RX) core->sender = 0;
  core->interrupts >>= 16;
  if (sort != PLAIN) review_throttles(core, cpu);
  if (sort == IS_TIMER) core->timer = 0;
  if (sort == IS_TIMER && settings.sites) sample_run(context, core);
  return 0;
}

/*
 * Programs are attached in this order, so the exit comes first: no entry is then seen without its exit. A
 * program marked "?" is loaded only if its tracepoint exists.
 */
#define INTERRUPT(optional, name, sort, kind, number)                    \
  SEC(optional "tp_btf/" #name "_exit")                                  \
  int sw_out_##name(__u64* args) { return leave_interrupt(args, sort); } \
  SEC(optional "tp_btf/" #name "_entry")                                 \
  int sw_in_##name(__u64* args) { return enter_interrupt(kind, number, sort == IS_TIMER ? args[0] : 0); }

INTERRUPT("", irq_handler, PLAIN, SW_BY_INTERRUPT, args[0])
INTERRUPT("", softirq, PLAIN, (__u32)args[0] == TIMER_SOFTIRQ ? SW_BY_TIMER : SW_BY_SOFTIRQ,
          (__u32)args[0] == TIMER_SOFTIRQ ? 0 : args[0])
INTERRUPT("", hrtimer_expire, IS_TIMER, SW_BY_TIMER, 0)
/* On x86 these do not pass through irq_handler_entry. */
INTERRUPT("?", local_timer, PLAIN, SW_BY_TIMER, 0)
INTERRUPT("?", irq_work, PLAIN, SW_BY_INTERRUPT, SW_UNKNOWN_INTERRUPT)
INTERRUPT("?", call_function, PLAIN, SW_BY_INTERRUPT, SW_UNKNOWN_INTERRUPT)
INTERRUPT("?", call_function_single, MAY_REFILL, SW_BY_INTERRUPT, SW_UNKNOWN_INTERRUPT)

/* Unlike sched_process_fork, this also fires for io_uring's threads, and the first core is known by then. */
SEC("tp_btf/sched_wakeup_new")
int sw_fork(__u64* args) {
  struct sw_task out = {};
  inherit_target((void*)args[0]);
  describe(&out, (void*)args[0], SW_FORK);
  return send_task(&out, sizeof out);
}

/* PATH_MAX, and room for the "/dev/fd/N/" that execveat puts before it. */
enum { SW_LONGEST_PATH = 4096 + 32 };

SEC("tp_btf/sched_process_exec")
int sw_exec(__u64* args) {
  struct {
    struct sw_task task;
    char path[SW_PATH_SIZE];
  } out = {};
  describe(&out.task, (void*)args[0], SW_EXEC);
  out.task.related_tid = args[1];
  const char* path = ((struct linux_binprm*)args[2])->filename;
  if (bpf_probe_read_kernel_str(out.path, sizeof out.path, path) < (long)sizeof out.path)
    return send_task(&out.task, sizeof out);
  /* The stack has no room for a longer path, so that one is read straight into the buffer. */
  struct sw_task* record = bpf_ringbuf_reserve(&sw_tasks, sizeof out.task + SW_LONGEST_PATH, 0);
  if (!record) return count_lost_record();
  bpf_probe_read_kernel(record, sizeof out.task, &out.task);
  bpf_probe_read_kernel_str(record + 1, SW_LONGEST_PATH, path);
  record->time = bpf_ktime_get_ns();
  bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
  return 0;
}

SEC("tp_btf/task_rename")
int sw_rename(__u64* args) {
  struct task_struct* task = (void*)args[0];
  if (task_state(task) & TASK_NEW) return 0; /* its fork event will carry the name */
  struct sw_task out = {};
  describe(&out, task, SW_RENAME);
  bpf_probe_read_kernel_str(out.name, sizeof out.name, (const char*)args[1]);
  return send_task(&out, sizeof out);
}

SEC("tp_btf/sched_process_exit")
int sw_exit(__u64* args) {
  struct sw_task out = {};
  describe(&out, (void*)args[0], SW_TASK_EXIT);
  return send_task(&out, sizeof out);
}

/* Reading a state is quick. If it takes longer than this, the recorder was preempted meanwhile. */
enum { LONGEST_READING_NS = 100000 };

/* Runs in the recorder, once for each thread of its pid namespace. */
SEC("iter/task")
int sw_snapshot(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  struct sw_globals* viewer = globals();
  if (!task || !viewer) return 0;
  if (viewer->viewer_namespace == 0) {
    struct task_struct* recorder = (void*)bpf_get_current_task();
    find_registers();
    struct pid* pid = BPF_CORE_READ(recorder, thread_pid);
    viewer->viewer_level = BPF_CORE_READ(pid, level);
    viewer->viewer_namespace = pid_namespace(pid, viewer->viewer_level);
  }

  struct sw_task out = {};
  describe(&out, task, SW_SNAPSHOT);
  const __u64 before = bpf_ktime_get_ns();
  const __u32 state = task_state(task);
  out.state = task_place(task, state);
  out.task_cpu = task_cpu(task);
  out.time = bpf_ktime_get_ns();
  if ((state & TASK_NEW) || ((state & TASK_DEAD) && out.state != SW_TASK_RUNNING)) return 0;
  if (out.state == SW_TASK_WAITING) out.wait_reason = wait_reason(task, state);
  /* After a preemption, the time may be on the wrong side of an event that changed the state. */
  if (out.time - before > LONGEST_READING_NS) out.state = SW_TASK_UNSURE;
  bpf_seq_write(context->meta->seq, &out, sizeof out);
  return 0;
}
