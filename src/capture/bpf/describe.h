/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Fills in and sends an sw_task, the long record that rare events use. */
#ifndef SCHEDWHY_CAPTURE_BPF_DESCRIBE_H
#define SCHEDWHY_CAPTURE_BPF_DESCRIBE_H

#include "capture/bpf/maps.h"

/*
 * No tracepoint reports a change of affinity or cgroup. So the last reported settings are kept, indexed by
 * the low bits of the tid, and compared at each switch.
 */
struct reported {
  __u64 cores; /* the mask, or a hash of it */
  void* cgroups;
  __u32 tid;
  __u32 core_count;
};
enum { REPORTED_SLOTS = 1 << 16 };
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, REPORTED_SLOTS);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct reported));
} sw_reported SEC(".maps");

static __always_inline void* cgroups_of(struct task_struct* task) {
  return bpf_core_field_exists(task->cgroups) ? task->cgroups : 0;
}

/* A mask of more than one word is hashed into one, so that a change in any of its words shows. */
enum { AFFINITY_WORDS = SW_AFFINITY_BYTES / sizeof(__u64) };
static __always_inline __u64 mix_words(const __u64* words) {
  __u64 digest = 0;
#pragma unroll
  for (__u32 i = 0; i < AFFINITY_WORDS; i++) {
    digest = (digest ^ words[i]) * 0x9e3779b97f4a7c15ULL;
    digest ^= digest >> 32;
  }
  return digest;
}

static __always_inline int has_wide_masks(void) { return settings.affinity_bytes > sizeof(unsigned long); }

static __noinline __u64 mix_affinity(struct task_struct* task) {
  __u64 words[AFFINITY_WORDS] = {};
  bpf_core_read(words, settings.affinity_bytes, &task->cpus_mask);
  return mix_words(words);
}

static __always_inline struct reported* reported_slot(__u32 tid) {
  const __u32 index = tid % REPORTED_SLOTS;
  return bpf_map_lookup_elem(&sw_reported, &index);
}

static __always_inline void describe_ids(struct sw_task* out, struct task_struct* task) {
  out->tid = task->pid;
  out->pid = task->tgid;
  out->parent_pid = BPF_CORE_READ(task, real_parent, tgid);
  const struct sw_globals* viewer = globals();
  if (!viewer) return;
  struct pid* tid = BPF_CORE_READ(task, thread_pid);
  struct pid* pid = BPF_CORE_READ(task, group_leader, thread_pid);
  const __u64 level = BPF_CORE_READ(tid, level);
  if (level < viewer->viewer_level || pid_namespace(tid, viewer->viewer_level) != viewer->viewer_namespace)
    return;
  out->visible_tid = pid_number(tid, viewer->viewer_level);
  out->visible_pid = pid_number(pid, viewer->viewer_level);
  if (level == viewer->viewer_level) return;
  out->container_tid = pid_number(tid, level);
  out->container_pid = pid_number(pid, level);
}

static __always_inline void describe(struct sw_task* out, struct task_struct* task, __u8 kind) {
  out->kind = kind;
  describe_ids(out, task);
  out->cgroup_id = task_cgroup_id(task);
  out->running_ns = task->se.sum_exec_runtime;
  out->queued_ns = bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : ~0ULL;
  out->voluntary = task->nvcsw;
  out->involuntary = task->nivcsw;
  out->migrations = task->se.nr_migrations;
  out->cpu = bpf_get_smp_processor_id();
  out->task_cpu = task_cpu(task);
  out->priority = task_priority(task);
  out->is_kernel_thread = (task->flags & PF_KTHREAD) != 0;
  out->related_tid = bpf_get_current_pid_tgid();
  out->is_current = out->related_tid == out->tid;
  bpf_core_read(out->name, sizeof out->name, &task->comm);
  bpf_core_read(out->affinity, settings.affinity_bytes, &task->cpus_mask);
  struct reported* last = reported_slot(task->pid);
  if (!last) return;
  const __u64 cores = has_wide_masks() ? mix_words((const __u64*)out->affinity) : task->cpus_mask.bits[0];
  *last = (struct reported){cores, cgroups_of(task), task->pid, task->nr_cpus_allowed};
}

static __always_inline int send_task(struct sw_task* task, __u64 size) {
  task->time = bpf_ktime_get_ns();
  return send(task, size);
}

static __noinline int send_settings(struct task_struct* task) {
  struct sw_task out = {};
  describe(&out, task, SW_SETTINGS);
  return send_task(&out, sizeof out);
}

static __always_inline void notice_settings(struct task_struct* task, __u32 tid) {
  if (tid == 0) return;
  const struct reported* last = reported_slot(tid);
  if (!last) return;
  const __u64 cores = has_wide_masks() ? mix_affinity(task) : task->cpus_mask.bits[0];
  if (last->tid != tid || last->cores != cores || last->cgroups != cgroups_of(task) ||
      last->core_count != task->nr_cpus_allowed)
    send_settings(task);
}

#endif
