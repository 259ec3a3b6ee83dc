/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * No tracepoint reports that a cgroup's quota has run out. A throttled run queue is noticed when one of its
 * threads leaves the core or is woken. From then on, its core checks at each switch and interrupt whether the
 * throttle has ended.
 */
#ifndef SCHEDWHY_CAPTURE_BPF_THROTTLES_H
#define SCHEDWHY_CAPTURE_BPF_THROTTLES_H

#include "capture/bpf/describe.h"

/* How many levels of nested cgroups are searched. The BPF verifier needs a bound on the loop. */
enum { DEEPEST_CGROUP = 12 };
/* A refill timer that is overdue by this much is taken to be the freed memory of a removed group. */
enum { STALE_TIMER_NS = 2000000000 };
/* The end of a throttle is backdated by at most this, which must stay below EventStream::kLag. */
enum { MOST_BACKDATING_NS = 8000000 };

static __always_inline int has_quotas(void) {
  return bpf_core_field_exists(((struct cfs_rq*)0)->throttle_count);
}

static __always_inline int is_throttled(struct task_struct* task) {
  return has_quotas() && task->se.cfs_rq->throttle_count != 0;
}

static __always_inline struct cfs_rq* innermost_throttled_queue(struct task_struct* task) {
  struct cfs_rq* queue = BPF_CORE_READ(task, se.cfs_rq);
  struct sched_entity* above = BPF_CORE_READ(task, se.parent);
  for (int depth = 0; depth < DEEPEST_CGROUP; depth++) {
    if (BPF_CORE_READ_BITFIELD_PROBED(queue, throttled)) return queue;
    if (!above) break;
    queue = BPF_CORE_READ(above, cfs_rq);
    above = BPF_CORE_READ(above, parent);
  }
  return 0;
}

/* This is called with that core's run queue locked. */
static __noinline int begin_throttle(struct sw_core* core, __u32 cpu, struct task_struct* task) {
  if (!has_quotas()) return 0;
  struct cfs_rq* queue = innermost_throttled_queue(task);
  if (!queue) return 0;
  __u32 vacant = SW_THROTTLES;
  for (__u32 i = 0; i < SW_THROTTLES; i++) {
    if (core->throttles[i].queue == (__u64)queue) return 0;
    if (core->throttles[i].queue == 0) vacant = i;
  }
  if (vacant >= SW_THROTTLES) return 0;

  struct task_group* group = BPF_CORE_READ(queue, tg);
  struct sw_brief out = {.kind = SW_THROTTLE, .cpu = cpu, .number = task->pid, .queue = (__u64)queue};
  out.cgroup_id = BPF_CORE_READ(group, css.cgroup, kn, id);
  out.runtime = BPF_CORE_READ(group, cfs_bandwidth.quota);
  out.period = BPF_CORE_READ(group, cfs_bandwidth.period);
  out.time = bpf_ktime_get_ns();
  core->throttles[vacant].since = out.time;
  core->throttles[vacant].queue = out.queue;
  core->any_throttle = 1;
  return send(&out, sizeof out);
}

static __noinline int end_throttle(struct sw_throttle* throttle, __u32 cpu) {
  struct cfs_rq* queue = (void*)throttle->queue;
  if (!has_quotas() || !queue) return 0;
  struct task_group* group = BPF_CORE_READ(queue, tg);
  const __u64 now = bpf_ktime_get_ns();
  const __u64 next_refill = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires);
  /* Returning 1 means that the queue is still throttled. */
  if (BPF_CORE_READ_BITFIELD_PROBED(queue, throttled) && next_refill + STALE_TIMER_NS > now) return 1;

  /* Another core may have refilled the quota up to a tick ago, so the end is backdated to the refill. */
  __u64 refill = next_refill - BPF_CORE_READ(group, cfs_bandwidth.period);
  if (refill <= throttle->since || refill > now) refill = now;
  struct sw_brief out = {.kind = SW_UNTHROTTLE, .cpu = cpu, .queue = throttle->queue};
  out.time = now - refill > MOST_BACKDATING_NS ? now - MOST_BACKDATING_NS : refill;
  throttle->queue = 0;
  return send(&out, sizeof out);
}

static __always_inline void review_throttles(struct sw_core* core, __u32 cpu) {
  if (!core->any_throttle) return;
  core->any_throttle = 0; /* cleared first, since a waker on another core may set it meanwhile */
  for (__u32 i = 0; i < SW_THROTTLES; i++) {
    if (core->throttles[i].queue != 0 && end_throttle(&core->throttles[i], cpu)) core->any_throttle = 1;
  }
}

#endif
