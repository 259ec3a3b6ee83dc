#include "sys/deadline.hpp"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace schedwhy {

std::optional<Nanos> deadline_runtime(std::uint32_t tid) {
  // The first version of the kernel's struct sched_attr, whose header clashes with the C library's.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, tid, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_DEADLINE)
    return std::nullopt;
  return static_cast<Nanos>(attributes.runtime);
}

}  // namespace schedwhy
