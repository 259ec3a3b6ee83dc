/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The memory that the programs share with each other and with the recorder. */
#ifndef SCHEDWHY_CAPTURE_BPF_MAPS_H
#define SCHEDWHY_CAPTURE_BPF_MAPS_H

#include "capture/bpf/task_fields.h"

const volatile struct sw_settings settings SEC(".rodata") = {};

#define MAPPED_ARRAY(name, value_type)      \
  struct {                                  \
    __uint(type, BPF_MAP_TYPE_ARRAY);       \
    __uint(map_flags, BPF_F_MMAPABLE);      \
    __uint(max_entries, 1);                 \
    __uint(key_size, sizeof(__u32));        \
    __uint(value_size, sizeof(value_type)); \
  } name SEC(".maps")

MAPPED_ARRAY(sw_globals, struct sw_globals);
MAPPED_ARRAY(sw_cores, struct sw_core);
MAPPED_ARRAY(sw_records, struct sw_record);

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} sw_tasks SEC(".maps");

static __always_inline struct sw_globals* globals(void) {
  const __u32 zero = 0;
  return bpf_map_lookup_elem(&sw_globals, &zero);
}

static __always_inline int count_lost_record(void) {
  struct sw_globals* counts = globals();
  if (counts) __sync_fetch_and_add(&counts->lost_task_records, 1);
  return 0;
}

static __always_inline int send(void* record, __u64 size) {
  return bpf_ringbuf_output(&sw_tasks, record, size, BPF_RB_NO_WAKEUP) == 0 ? 0 : count_lost_record();
}

#endif
