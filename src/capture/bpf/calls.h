/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reading the system call that a task is in, from the registers that it entered the kernel with. */
#ifndef SCHEDWHY_CAPTURE_BPF_CALLS_H
#define SCHEDWHY_CAPTURE_BPF_CALLS_H

#include "capture/bpf/maps.h"
#include "decode/bpf_site_records.h"

struct call {
  __u64 arguments[3];
  __u64 ip;
  __u64 sp;
  __u64 link;   /* on Arm, the return address of a function that calls no other */
  __u32 number; /* SW_NO_NUMBER outside any call */
  __u32 entry;  /* of sw_settings.calls */
};

/* The verifier allows no arithmetic on these pointers, but a copy that a helper has made is a number. */
static __always_inline __u64 address_in(void* pointer) {
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof address, &pointer);
  return address;
}

/* Where the registers lie on a task's kernel stack, which is the same for all tasks. */
static volatile __u32 registers_offset;

/* The kernels that have this tag also let a program read through a pointer to void. */
static __always_inline int can_read_stacks(void) {
  return bpf_core_enum_value_exists(enum btf_arg_tag, ARG_TAG_UNTRUSTED);
}

/* This must run before any program is attached. */
static __always_inline void find_registers(void) {
  if (!can_read_stacks()) return;
  struct task_struct* task = bpf_get_current_task_btf();
  registers_offset = address_in((void*)bpf_task_pt_regs(task)) - (__u64)BPF_CORE_READ(task, stack);
}

/* Where returns are guarded against speculation, the helper's call would cost more than the rest of this
 * file. */
static __always_inline void* registers_of(struct task_struct* task) {
  if (can_read_stacks()) return (char*)task->stack + (registers_offset & 0xfffff);
  return (void*)bpf_task_pt_regs(task);
}

/* Recent kernels put the first of these helpers in line. It is older than the one that is tested for. */
static __always_inline __u32 current_tid(void) {
  if (bpf_core_enum_value_exists(enum bpf_func_id___ours, BPF_FUNC_task_pt_regs___ours))
    return bpf_get_current_task_btf()->pid;
  return bpf_get_current_pid_tgid();
}

/* Returns 0 for a 32-bit task, whose calls have other numbers, and for a kernel thread, which makes none. */
static __always_inline int read_call(struct task_struct* task, struct call* call) {
  if (!bpf_core_enum_value_exists(enum bpf_func_id___ours, BPF_FUNC_task_pt_regs___ours)) return 0;
  struct pt_regs___x86* x86 = registers_of(task);
  struct pt_regs___arm64* arm64 = (void*)x86;
  __s32 number;
  if (bpf_core_field_exists(x86->orig_ax)) {
    if ((__u16)x86->cs != X86_USER_CS) return 0;
    number = x86->orig_ax;
    *call = (struct call){{x86->di, x86->si, x86->dx}, x86->ip, x86->sp};
  } else if (bpf_core_field_exists(arm64->syscallno)) {
    if ((arm64->pstate & ARM64_MODE) != 0 || (task->flags & PF_KTHREAD)) return 0;
    number = arm64->syscallno;
    *call = (struct call){
        {arm64->orig_x0, arm64->regs[1], arm64->regs[2]}, arm64->pc, arm64->sp, arm64->regs[30]};
  } else {
    return 0;
  }
  call->number = number < 0 ? SW_NO_NUMBER : number & (SW_CALLS - 1);
  call->entry = settings.calls[call->number & (SW_CALLS - 1)];
  return 1;
}

static __always_inline __u32 wait_call_of(const struct call* call) {
  return call->entry & ((1 << SW_CALL_BITS) - 1);
}
static __always_inline __u32 argument_of(const struct call* call) { return call->entry >> SW_CALL_BITS; }

#endif
