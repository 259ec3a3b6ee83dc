#include "capture/source.hpp"

#include <unistd.h>

#include <bit>
#include <chrono>

#include "sys/machine.hpp"
#include "sys/running_kernel.hpp"

namespace schedwhy {

std::vector<std::uint32_t> CaptureOptions::recorder_pids() const {
  std::vector<std::uint32_t> all = helper_pids;
  all.push_back(getpid());
  return all;
}

Result<TraceInfo> describe_trace(std::string source, Sight sees, const CaptureOptions& options) {
  TraceInfo info;
  info.source = std::move(source);
  info.sees = sees;
  info.cpu_slots = TRY(count_cpu_slots());
  info.online = online_cpus();
  info.capacities = cpu_capacities(info.online);
  info.has_targets = options.has_targets();
  const RunningKernel kernel = running_kernel();
  info.host = kernel.host;
  info.kernel = kernel.release;
  info.architecture = kernel.architecture;
  info.wall_clock_start =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  info.start = monotonic_now();
  return info;
}

std::size_t buffer_size_for(const CaptureOptions& options, std::size_t cpu_slots) {
  constexpr std::size_t kMebibyte = 1 << 20;
  // A core that does nothing but switch fills about 1 MiB in a poll period.
  constexpr std::size_t kSmallest = kMebibyte;
  // Machines with few cores get larger buffers, from a total that the cores share.
  constexpr std::size_t kForAllCores = 32 * kMebibyte;
  constexpr std::size_t kLargest = 8 * kMebibyte;
  if (options.buffer_bytes != 0) return std::bit_ceil(options.buffer_bytes);
  return std::bit_floor(std::clamp(kForAllCores / cpu_slots, kSmallest, kLargest));
}

}  // namespace schedwhy
