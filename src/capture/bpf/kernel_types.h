/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The few kernel types that the programs touch. libbpf fixes each offset for the running kernel. */
#ifndef SCHEDWHY_CAPTURE_BPF_KERNEL_TYPES_H
#define SCHEDWHY_CAPTURE_BPF_KERNEL_TYPES_H

/* What libbpf's headers expect from <linux/types.h> and <linux/bpf.h>. */
typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
enum {
  BPF_MAP_TYPE_HASH = 1,
  BPF_MAP_TYPE_ARRAY = 2,
  BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
  BPF_MAP_TYPE_PERCPU_ARRAY = 6,
  BPF_MAP_TYPE_RINGBUF = 27
};
enum { BPF_F_MMAPABLE = 1 << 10, BPF_RB_NO_WAKEUP = 1, BPF_F_CURRENT_CPU = 0xffffffffULL };

/* Bits of a task's own state word, which are not those that the sched_switch event reports. */
enum {
  TASK_INTERRUPTIBLE = 0x1,
  TASK_UNINTERRUPTIBLE = 0x2,
  TASK_STOPPED = 0x4,
  TASK_TRACED = 0x8,
  TASK_PARKED = 0x40,
  TASK_DEAD = 0x80,
  TASK_WAKING = 0x200,
  TASK_NOLOAD = 0x400,
  TASK_NEW = 0x800,
};
enum {
  PF_KTHREAD = 0x00200000,
  TIMER_SOFTIRQ = 1,
  NET_RX_SOFTIRQ = 3,
  X86_USER_CS = 0x33,
  ARM64_MODE = 0x1f
};

enum cgroup_subsys_id { cpu_cgrp_id };
enum bpf_func_id___ours { BPF_FUNC_task_pt_regs___ours }; /* from 5.15 */
enum btf_arg_tag { ARG_TAG_UNTRUSTED };                   /* from 6.17 */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
  int nr;
  void* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[1];
};
struct kernfs_node {
  __u64 id;
};
struct cgroup_root {
  int hierarchy_id;
};
struct cgroup {
  struct kernfs_node* kn;
  struct cgroup_root* root;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
};
struct css_set {
  struct cgroup_subsys_state* subsys[1];
  struct cgroup* dfl_cgrp;
};
struct thread_info {
  __u32 cpu;
};
struct hrtimer {
  __s64 _softexpires;
};
struct cfs_bandwidth {
  __s64 period;
  __u64 quota;
  struct hrtimer period_timer;
};
struct task_group {
  struct cgroup_subsys_state css;
  struct cfs_bandwidth cfs_bandwidth;
};
struct cfs_rq {
  struct task_group* tg;
  int throttled; /* one bit on recent kernels */
  int throttle_count;
};
struct pt_regs___x86 {
  unsigned long orig_ax;
  unsigned long cs;
  unsigned long di;
  unsigned long si;
  unsigned long dx;
  unsigned long ip;
  unsigned long sp;
  unsigned long bp;
  unsigned long r14;
};
struct pt_regs___arm64 {
  __u64 regs[31];
  __u64 sp;
  __u64 pc;
  __u64 pstate;
  __u64 orig_x0;
  __s32 syscallno;
};
struct mm_struct {
  unsigned long start_code;
  unsigned long end_code;
  unsigned long start_stack;
};
struct vm_area_struct {
  unsigned long vm_start;
  unsigned long vm_end;
  struct mm_struct* vm_mm;
  unsigned long vm_pgoff;
  struct file* vm_file;
};
struct vm_fault {
  unsigned long address;
};
struct super_block {
  unsigned long s_magic;
};
struct hlist_bl_node {
  struct hlist_bl_node** pprev;
};
struct qstr {
  __u64 hash_len;
  const unsigned char* name;
};
struct dentry {
  struct hlist_bl_node d_hash;
  struct super_block* d_sb;
  struct dentry* d_parent;
  struct qstr d_name;
};
struct vfsmount {
  struct dentry* mnt_root;
};
struct mount {
  struct mount* mnt_parent;
  struct dentry* mnt_mountpoint;
  struct vfsmount mnt;
  struct mnt_namespace* mnt_ns;
};
struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};
struct inode {
  unsigned short i_mode;
  unsigned long i_ino;
};
struct file {
  struct path f_path;
  struct inode* f_inode;
  void* private_data;
};
struct backing_file {
  struct path user_path; /* from 6.7 */
};
struct pipe_inode_info {
  unsigned int head;
  unsigned int tail;
  unsigned int max_usage;
};
struct fs_struct {
  struct path pwd;
};
struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};
struct files_struct {
  struct fdtable* fdt;
};
struct in6_addr {
  __u8 bytes[16];
};
struct sock_common {
  __be32 skc_daddr;
  __be16 skc_dport;
  __u16 skc_num;
  unsigned short skc_family;
  struct in6_addr skc_v6_daddr;
};
struct sock {
  struct sock_common __sk_common;
  __u16 sk_protocol;
};
struct socket {
  struct sock* sk;
};
struct sockaddr_un {
  char sun_path[108];
};
struct unix_address {
  int len;
  struct sockaddr_un name[1];
};
struct unix_sock {
  struct unix_address* addr;
  struct sock* peer;
};
struct sched_entity {
  struct sched_entity* parent;
  struct cfs_rq* cfs_rq;
  __u64 sum_exec_runtime;
  __u64 nr_migrations;
  unsigned char sched_delayed; /* from 6.12 */
};
struct sched_dl_entity {
  unsigned int dl_yielded : 1;
  struct hrtimer dl_timer;
};
struct sched_info {
  unsigned long long run_delay;
};
struct cpumask {
  unsigned long bits[1];
};
struct task_struct {
  struct thread_info thread_info;
  unsigned int __state;
  unsigned int flags;
  int on_cpu; /* these two are one byte wide on recent kernels */
  int on_rq;
  int prio;
  unsigned int policy;
  struct sched_entity se;
  struct sched_dl_entity dl;
  struct sched_info sched_info;
  int nr_cpus_allowed;
  struct cpumask cpus_mask;
  unsigned int in_iowait : 1;
  int pid;
  int tgid;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  unsigned long nvcsw;
  unsigned long nivcsw;
  unsigned long min_flt;
  unsigned long maj_flt;
  char comm[16];
  struct css_set* cgroups;
  void* stack;
  struct mm_struct* mm;
  struct files_struct* files;
  struct fs_struct* fs;
};
struct task_struct___older {
  long state;       /* before 5.14 */
  unsigned int cpu; /* before 5.16 */
};
struct linux_binprm {
  const char* filename;
};
struct bpf_iter_meta {
  struct seq_file* seq;
};
struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

#pragma clang attribute pop

#endif
