#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <span>

#include "base/cpu_set.hpp"
#include "base/descriptor.hpp"

// Switch records of single threads, which perf_event_paranoid 2 allows for one's own. Every record ends with
// the pid, the tid and the time on CLOCK_MONOTONIC. Errors are those of explain_perf_refusal.

namespace schedwhy {

// The buffer of one core, into which the events of any number of threads write.
class PerfBuffer {
 public:
  // `bytes` is a power of two, and at least a page. Fails with ENOMEM if that much cannot be locked.
  static Result<PerfBuffer> create(CpuId cpu, std::size_t bytes);

  // While the result is open, the buffer gets the switches, forks, names, executable mappings and exit of the
  // thread, and of all that it starts from now on, on this core.
  Result<Descriptor> watch(std::uint32_t tid) const;
  // Any other event that uses CLOCK_MONOTONIC, for a thread or, with -1, for all. On failure, errno says why.
  Descriptor attach(const perf_event_attr& attr, int tid) const;

  CpuId cpu() const { return cpu_; }
  perf_event_mmap_page& control() const { return *reinterpret_cast<perf_event_mmap_page*>(mapping_.get()); }
  std::span<const std::byte> data() const { return data_; }

 private:
  CpuId cpu_ = 0;
  Descriptor owner_;
  Mapping mapping_;
  std::span<const std::byte> data_;
};

// On failure, errno says why.
Descriptor open_perf_event(perf_event_attr attr, int tid, int cpu);

bool can_open_events_on(CpuId cpu);

// Whether the thread was on a core at some moment of this call. Nothing if the kernel will not say.
std::optional<bool> is_on_core(std::uint32_t tid);

// Why perf_event_open failed with `code` for a thread of our own, and the way out.
Error explain_perf_refusal(int code);

}  // namespace schedwhy
