/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The least that any BPF recorder must do: read the clock and store 16 bytes at each switch and wake-up.
 * Nothing reads the rings, which are as large as the recorder's.
 */
#include "capture/bpf/task_fields.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { RINGS = 4, RING_RECORDS = 1 << 19 };

struct head {
  __u32 records;
  __u32 padding[31];
};
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, RINGS);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct head));
} bare_heads SEC(".maps");
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, RINGS* RING_RECORDS);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct sw_record));
} bare_records SEC(".maps");

static __always_inline int push(__u64 what) {
  const __u32 ring = bpf_get_smp_processor_id() % RINGS;
  struct head* head = bpf_map_lookup_elem(&bare_heads, &ring);
  if (!head) return 0;
  const __u32 index = ring * RING_RECORDS + head->records++ % RING_RECORDS;
  struct sw_record* record = bpf_map_lookup_elem(&bare_records, &index);
  if (record) *record = (struct sw_record){bpf_ktime_get_ns(), what};
  return 0;
}

SEC("tp_btf/sched_switch")
int bare_switch(__u64* args) {
  return push((__u64)((struct task_struct*)args[2])->pid << 32 | (__u32)((struct task_struct*)args[1])->pid);
}

SEC("tp_btf/sched_waking")
int bare_waking(__u64* args) { return push(((struct task_struct*)args[0])->pid); }
