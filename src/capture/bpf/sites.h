/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Gives each wait of a target a site, and takes the stacks that go with sites, long runs and long waits. A
 * stack is copied only if it is new. A known one is recognised by its return addresses.
 */
#ifndef SCHEDWHY_CAPTURE_BPF_SITES_H
#define SCHEDWHY_CAPTURE_BPF_SITES_H

#include "capture/bpf/faults.h"
#include "capture/bpf/goroutines.h"
#include "capture/bpf/objects.h"

/* One byte for each tid, eight to an element. It is set for a target, or without targets for the recorder. */
MAPPED_ARRAY(sw_targets, __u64);
MAPPED_ARRAY(sw_threads, struct sw_thread);
MAPPED_ARRAY(sw_steps, __u64);

struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
} sw_stacks SEC(".maps");

/* The last copy that was taken at each step that the recorder has yet to teach. */
struct copied {
  __u64 key;
  __u64 time;
};
enum { COPIED_SLOTS = 1 << 12 };
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, COPIED_SLOTS);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct copied));
} sw_copied SEC(".maps");

SCRATCH(sw_sample_room, struct sw_sample);

/* This uses the maps above. */
#include "capture/bpf/python.h"

enum {
  /* A thread that waits with the same registers again within this time is taken to be at the same site. */
  RECHECK_NS = 200000,
  /* Until a stack has been taught, it is copied at most this often. */
  RECOPY_NS = 1000000,
  /* The budget: each core may take one stack in this time, on average. */
  STACK_COST_NS = 500000,
  /* A run gets its first sample after this time, and later ones ever more rarely, up to the second. */
  SHORTEST_SAMPLED_RUN_NS = 2000000,
  LONGEST_SAMPLE_GAP_NS = 20000000,
  /* The waker's stack is taken for a wait of this length if that is unusual, and for the second in any case.
   */
  LONG_WAIT_NS = 2000000,
  VERY_LONG_WAIT_NS = 100000000,
  UNUSUAL_FACTOR = 4,
};

static __always_inline __u8* target_flag(__u32 tid) {
  __u8* flags = element(&sw_targets, tid / sizeof(__u64));
  return flags ? flags + tid % sizeof(__u64) : 0;
}

/* Returns null unless the thread gets sites. */
static __always_inline struct sw_thread* target_of(__u32 tid) {
  if (!settings.sites) return 0;
  const __u8* flag = target_flag(tid);
  if (!flag || *flag == settings.everyone) return 0;
  return element(&sw_threads, tid % SW_THREADS);
}

static __always_inline void inherit_target(struct task_struct* child) {
  if (!settings.sites) return;
  const __u64 parent = bpf_get_current_pid_tgid();
  const __u8* from = target_flag(parent);
  __u8* to = target_flag(child->pid);
  struct sw_thread* thread = element(&sw_threads, (__u32)child->pid % SW_THREADS);
  if (!from || !to || !thread) return;
  *to = parent >> 32 == child->tgid || (settings.inherit && !settings.everyone) ? *from : 0;
  *thread = (struct sw_thread){};
}

static __always_inline struct sw_sample* blank_sample(struct task_struct* task, __u32 kind) {
  struct sw_sample* sample = element(&sw_sample_room, 0);
  if (!sample) return 0;
  __builtin_memset(sample, 0, __builtin_offsetof(struct sw_sample, kernel_frames));
  sample->tid = task->pid;
  sample->kind = kind;
  return sample;
}

static __always_inline void take_kernel_stack(void* context, struct sw_sample* sample) {
  const long size = bpf_get_stack(context, sample->kernel_frames, sizeof sample->kernel_frames, 0);
  sample->kernel_frame_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

/* A stack that matters less may use only half of the burst, which keeps the rest for the others. */
static __always_inline int copy_stack(void* context, struct sw_core* core, struct sw_sample* sample,
                                      __u64 now, int matters) {
  const __u64 paid = core->stacks_paid_until > now ? core->stacks_paid_until : now;
  const __u64 credit = (__u64)settings.stack_burst * STACK_COST_NS;
  if (paid - now >= (matters ? credit : credit / 2) ||
      bpf_perf_event_output(context, &sw_stacks, BPF_F_CURRENT_CPU, sample, sizeof *sample) != 0) {
    core->dropped_stacks++;
    return 0;
  }
  core->stacks_paid_until = paid + STACK_COST_NS;
  return 1;
}

static __always_inline void describe_call(struct task_struct* task, const struct call* call,
                                          struct sw_record* site) {
  __u32 holder = 0;
  site->what = object_of(task, call, &holder) | (__u64)call->number << SW_OBJECT_BITS;
  site->stamp = (__u64)holder << SW_HOLDER_SHIFT;
}

/* Follows the steps that the recorder has taught. Returns whether they lead to a known stack. */
static __noinline int find_stack(__u64* key, __u64 sp) {
#pragma clang loop unroll(disable)
  for (int depth = 0; depth <= SW_MOST_STEPS; depth++) {
    const __u64 wanted = *key;
    const __u64* first = element(&sw_steps, wanted % SW_STEPS & ~1);
    const __u64* second = element(&sw_steps, wanted % SW_STEPS | 1);
    if (!first || !second) return 0;
    __u64 step = *(volatile __u64*)first;
    if ((step ^ wanted) >> 16 != 0) step = *(volatile __u64*)second;
    if ((step ^ wanted) >> 16 != 0) return 0;
    if ((__u16)step == SW_LAST_STEP) return 1;
    __u64 address = 0;
    bpf_probe_read_user(&address, sizeof address, (__u64*)sp + (__u16)step);
    *key = sw_mix(wanted, address);
  }
  return 0;
}

/* Processes that were forked from one program have their code at the same addresses, and so share stacks. */
static __always_inline __u64 first_step_of(struct task_struct* task, const struct call* call) {
  return sw_mix(sw_mix(sw_mix(program_of(task), call->ip), call->sp), call->link);
}

static __always_inline __u64 stack_word(__u64 key, __u64 checked) {
  return checked << SW_CHECKED_SHIFT | key >> (64 - SW_STACK_KEY_BITS);
}

/* Returns the record for the ring, or null. The kernel's stack tells an uninterruptible wait's cause. */
static __noinline const struct sw_record* look_into_wait(void* context, struct sw_core* core,
                                                         struct task_struct* task, int in_kernel) {
  struct call whole;
  const struct call* call = &whole;
  struct sw_sample* sample = blank_sample(task, SW_WAIT_SAMPLE);
  if (!sample || !read_call(task, &whole)) return 0;
  describe_call(task, call, &sample->site);
  add_python(task, call, sample);
  __u64 key = first_step_of(task, call) ^ sample->python_key;
  if (sleeps_like_go(call)) key = add_parked_goroutine(task, sample, key);
  /* Only the kernel's stack shows that a path leads to a FIFO or a device. */
  if (in_kernel || argument_of(call) == SW_ARG_PATH || argument_of(call) == SW_ARG_PATH_AT) {
    take_kernel_stack(context, sample);
    sample->faulted_file = object_of_fault(context, task);
    key = sw_mix(key, sample->faulted_file);
    for (int i = 0; i < SW_KERNEL_FRAMES; i++) key = sw_mix(key, sample->kernel_frames[i]);
  }
  sample->first_step = key;
  if (find_stack(&key, call->sp)) {
    sample->site.stamp |= stack_word(key, 1);
    return &sample->site;
  }

  const __u64 now = bpf_ktime_get_ns();
  struct copied* last = element(&sw_copied, key % COPIED_SLOTS);
  if (!last) return 0;
  const __u64 holder = sample->site.stamp;
  const int is_new = last->key != key;
  sample->site.stamp = holder | stack_word(sw_mix(key, now), 1);
  if ((is_new || now - last->time >= RECOPY_NS) && copy_stack(context, core, sample, now, is_new)) {
    *last = (struct copied){key, now};
  } else {
    sample->site.stamp = holder | (is_new ? stack_word(0, 1) : stack_word(sw_mix(key, last->time), 0));
  }
  return &sample->site;
}

/* This is called from a timer's interrupt, so the scheduler's tick is the only clock that samples need. */
static __noinline int sample_run(void* context, struct sw_core* core) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct sw_thread* thread = target_of(task->pid);
  if (!thread || !task->mm) return 0;
  const __u64 running = task->se.sum_exec_runtime;
  const __u64 awake = running - thread->slept_at;
  const __u64 gap = running - (thread->sampled_at > thread->slept_at ? thread->sampled_at : thread->slept_at);
  if (gap < SHORTEST_SAMPLED_RUN_NS || (gap < awake / 4 && gap < LONGEST_SAMPLE_GAP_NS)) return 0;
  thread->sampled_at = running;
  struct call call;
  struct sw_sample* sample = blank_sample(task, SW_RUN_SAMPLE);
  if (!sample || !read_call(task, &call)) return 0;
  describe_call(task, &call, &sample->site);
  add_python(task, &call, sample);
  take_kernel_stack(context, sample);
  add_running_goroutine(task, sample);
  /* A thread that was running before the recording began has a first gap of its whole life. */
  sample->covered = gap < 2 * LONGEST_SAMPLE_GAP_NS ? gap : LONGEST_SAMPLE_GAP_NS;
  return copy_stack(context, core, sample, bpf_ktime_get_ns(), 0);
}

static __noinline int sample_waker(void* context, struct sw_core* core, __u32 woken, __u64 now, int matters) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct call call;
  if (!target_of(task->pid) || !task->mm || !read_call(task, &call)) return 0;
  struct sw_sample* sample = blank_sample(task, SW_WAKE_SAMPLE);
  if (!sample) return 0;
  sample->site.what = (__u64)call.number << SW_OBJECT_BITS;
  sample->woken = woken;
  add_python(task, &call, sample);
  add_running_goroutine(task, sample);
  return copy_stack(context, core, sample, now, matters);
}

/* Returns whether it took the waker's stack, which takes some microseconds. */
static __always_inline int end_wait(void* context, struct sw_core* core, __u32 tid, __u64 now, int by_task) {
  struct sw_thread* thread = target_of(tid);
  if (!thread || thread->left_at == 0) return 0;
  const __u64 length = now - thread->left_at;
  const __u64 usual = thread->usual_wait;
  thread->left_at = 0;
  thread->usual_wait = usual - usual / 8 + length / 8;
  if (length < LONG_WAIT_NS || !by_task) return 0;
  if (length < VERY_LONG_WAIT_NS && length < UNUSUAL_FACTOR * usual) return 0;
  return sample_waker(context, core, tid, now, length >= VERY_LONG_WAIT_NS);
}

#endif
