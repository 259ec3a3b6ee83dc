/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reading a task_struct on any supported kernel. */
#ifndef SCHEDWHY_CAPTURE_BPF_TASK_FIELDS_H
#define SCHEDWHY_CAPTURE_BPF_TASK_FIELDS_H

/* The types come first, since the headers of libbpf need them. */
/* clang-format off */
#include "capture/bpf/kernel_types.h"

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
/* clang-format on */

#include "decode/bpf_records.h"

static __always_inline __u32 task_state(struct task_struct* task) {
  if (bpf_core_field_exists(task->__state)) return task->__state;
  return ((struct task_struct___older*)task)->state;
}

static __always_inline __u32 task_cpu(struct task_struct* task) {
  struct task_struct___older* older = (void*)task;
  if (bpf_core_field_exists(older->cpu)) return older->cpu;
  return task->thread_info.cpu;
}

static __always_inline __u32 task_priority(struct task_struct* task) {
  return ((task->prio + 1) & 0xff) | (task->policy & 7) << 8;
}

/* Returns why a task leaves its core. `state` is its state word, and must not be 0. */
static __always_inline __u32 wait_reason(struct task_struct* task, __u32 state) {
  if (state & (TASK_INTERRUPTIBLE | TASK_NOLOAD)) return SW_SLEEP;
  if (state & TASK_WAKING) return SW_SLEEP | SW_WAKE_UNDER_WAY;
  if (state & TASK_DEAD) return SW_EXIT;
  if (state & (TASK_STOPPED | TASK_TRACED | TASK_PARKED)) return SW_STOP;
  return BPF_CORE_READ_BITFIELD(task, in_iowait) ? SW_IOWAIT : SW_BLOCK;
}

/*
 * Returns whether a task is running, queued or waiting. The state word alone would mislead, because a task
 * that has set a sleeping state is still runnable until it leaves the run queue.
 */
static __always_inline __u8 task_place(struct task_struct* task, __u32 state) {
  if (!bpf_core_field_exists(task->on_cpu)) return state == 0 ? SW_TASK_UNSURE : SW_TASK_WAITING;
  if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu)) return SW_TASK_RUNNING;
  if (state == 0 || (state & TASK_WAKING)) return SW_TASK_QUEUED;
  if (bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed) return SW_TASK_WAITING;
  return BPF_CORE_READ_BITFIELD_PROBED(task, on_rq) ? SW_TASK_QUEUED : SW_TASK_WAITING;
}

/* The group that decides the task's share of CPU: that of the v1 cpu controller, or else the v2 group. */
static __always_inline __u64 task_cgroup_id(struct task_struct* task) {
  if (!bpf_core_field_exists(task->cgroups)) return 0;
  struct css_set* set = task->cgroups;
  if (bpf_core_enum_value_exists(enum cgroup_subsys_id, cpu_cgrp_id)) {
    const __u32 pointer_size = bpf_core_field_size(set->dfl_cgrp);
    const __u64 index = bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id);
    struct cgroup_subsys_state* cpu = 0;
    bpf_probe_read_kernel(&cpu, pointer_size,
                          (char*)set + bpf_core_field_offset(set->subsys) + index * pointer_size);
    if (BPF_CORE_READ(cpu, cgroup, root, hierarchy_id) != 0) return BPF_CORE_READ(cpu, cgroup, kn, id);
  }
  return BPF_CORE_READ(set, dfl_cgrp, kn, id);
}

static __always_inline struct upid* pid_at_level(struct pid* pid, __u64 level) {
  return (void*)((char*)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid));
}

static __always_inline __u32 pid_number(struct pid* pid, __u64 level) {
  struct upid* upid = pid_at_level(pid, level);
  return BPF_CORE_READ(upid, nr);
}

static __always_inline __u64 pid_namespace(struct pid* pid, __u64 level) {
  struct upid* upid = pid_at_level(pid, level);
  return (__u64)BPF_CORE_READ(upid, ns);
}

#endif
