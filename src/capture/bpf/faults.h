/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the file of the page fault that the current task waits in. No field of the task has the faulting
 * address, and a program on every fault would cost too much. But the kernel keeps a `struct vm_fault` on the
 * task's stack for as long as it handles one, and the fields of that struct confirm each other.
 *
 * An earlier fault may have left its struct in a gap of the stack. So all that are found must agree, and the
 * recorder uses the file only if the functions on the stack show a fault.
 */
#ifndef SCHEDWHY_CAPTURE_BPF_FAULTS_H
#define SCHEDWHY_CAPTURE_BPF_FAULTS_H

#include "capture/bpf/files.h"

enum {
  /* The struct lies within the outermost few frames. This searches 4 KB of them. */
  BLOCK_WORDS = 32,
  MOST_BLOCKS = 16,
  /* The places in the struct, since Linux 5.12. Its first word is the mapping. */
  PAGE_INDEX_WORD = 2,
  PAGE_ADDRESS_WORD = 3,
  SMALLEST_PAGE = 4096,
  OVERLAYFS_SUPER_MAGIC = 0x794c7630,
};
/* A search yields the address of a file, or one of these. */
enum { NO_FAULT, NO_ONE_FILE };

struct stack_block {
  __u64 words[BLOCK_WORDS + PAGE_ADDRESS_WORD];
};
SCRATCH(sw_block_room, struct stack_block);

static __always_inline __u64 agreed(__u64 one, __u64 other) {
  return one == NO_FAULT ? other : other == NO_FAULT || other == one ? one : NO_ONE_FILE;
}

/* Takes what may be the fields of a vm_fault, and adds their file to `found` if they are. */
__noinline __u64 sw_check_fault(__u64 found, __u64 mapping, __u64 index, __u64 address) {
  if (!settings.sites) return 0;
  struct task_struct* task = (void*)bpf_get_current_task();
  struct vm_area_struct* area = (void*)mapping;
  if (BPF_CORE_READ(area, vm_mm) != BPF_CORE_READ(task, mm)) return found;
  const __u64 start = BPF_CORE_READ(area, vm_start);
  if (address < start || address >= BPF_CORE_READ(area, vm_end)) return found;
  const __u64 file = (__u64)BPF_CORE_READ(area, vm_file);
  if (!file) return NO_ONE_FILE;
  /* A page has 4, 16 or 64 KB. */
  const __u64 pages = index - BPF_CORE_READ(area, vm_pgoff);
  const __u64 bytes = address - start;
  return bytes == pages << 12 || bytes == pages << 14 || bytes == pages << 16 ? agreed(found, file) : found;
}

__noinline __u64 sw_search_block(__u64 found, __u64 start) {
  if (!settings.sites) return 0;
  struct stack_block* block = element(&sw_block_room, 0);
  if (!block || bpf_probe_read_kernel(block, sizeof *block, (void*)start) != 0) return NO_ONE_FILE;
#pragma clang loop unroll(disable)
  for (int i = 0; i < BLOCK_WORDS; i++) {
    const __u64* words = block->words + i;
    const __s64 address = words[PAGE_ADDRESS_WORD];
    /* The kernel's addresses are negative, and a program's are not. */
    if ((__s64)words[0] < 0 && address > 0 && (address & (SMALLEST_PAGE - 1)) == 0)
      found = sw_check_fault(found, words[0], words[PAGE_INDEX_WORD], address);
  }
  return found;
}

/* From Linux 6.7, a mapping on overlayfs has the file of a layer, which keeps the program's path beside it.
 */
static __always_inline struct path* mapped_path_of(struct file* file) {
  struct backing_file* backing = (void*)file;
  if (!bpf_core_field_exists(backing->user_path)) return path_of(file);
  struct mount* mount = mount_of(path_of(file));
  struct path* path = (void*)((char*)file + bpf_core_field_offset(backing->user_path));
  /* The private mount of a layer has an error's number in place of a namespace. */
  const int is_private = (__u64)BPF_CORE_READ(mount, mnt_ns) > -(__u64)SMALLEST_PAGE;
  return is_private && BPF_CORE_READ(path, dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC ? path
                                                                                           : path_of(file);
}

/* Returns the object's word for the file of a fault on this part of the kernel's stack, or 0. */
__noinline __u64 sw_object_of_fault(__u64 innermost, __u64 outermost) {
  if (!settings.sites) return 0;
  if (bpf_core_field_offset(struct vm_fault, address) != PAGE_ADDRESS_WORD * sizeof(__u64)) return 0;
  __u64 found = NO_FAULT;
#pragma clang loop unroll(disable)
  for (int i = 0; i < MOST_BLOCKS && outermost > innermost; i++) {
    outermost -= BLOCK_WORDS * sizeof(__u64);
    found = sw_search_block(found, outermost > innermost ? outermost : innermost);
  }
  return found <= NO_ONE_FILE ? 0 : sw_object_of_file(found, (__u64)mapped_path_of((void*)found));
}

/* A tracepoint's arguments lie at the inner end of the stack, and the program's registers at the outer. */
static __always_inline __u64 object_of_fault(void* context, struct task_struct* task) {
  return sw_object_of_fault(address_in(context), address_in((void*)bpf_task_pt_regs(task)));
}

#endif
