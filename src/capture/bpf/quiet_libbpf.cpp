#include "capture/bpf/quiet_libbpf.hpp"

#include <bpf/libbpf.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

namespace schedwhy {
namespace {

std::mutex mutex;
int users = 0;
std::atomic<libbpf_print_fn_t> former_hook = nullptr;
thread_local int depth = 0;

int print_unless_ours(libbpf_print_level level, const char* format, va_list arguments) {
  // libbpf's messages help only someone who is working on the BPF programs, so they are off by default.
  const bool quiet = depth > 0 && secure_getenv("SCHEDWHY_DEBUG_BPF") == nullptr;
  const libbpf_print_fn_t hook = former_hook;
  return quiet || hook == nullptr ? 0 : hook(level, format, arguments);
}

}  // namespace

QuietLibbpf::QuietLibbpf() {
  ++depth;
  const std::lock_guard lock(mutex);
  if (users++ == 0) former_hook = libbpf_set_print(print_unless_ours);
}

QuietLibbpf::~QuietLibbpf() {
  --depth;
  const std::lock_guard lock(mutex);
  if (--users > 0) return;
  if (const libbpf_print_fn_t newer = libbpf_set_print(former_hook); newer != print_unless_ours)
    libbpf_set_print(newer);
}

}  // namespace schedwhy
