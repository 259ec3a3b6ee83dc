#include "sys/machine.hpp"

#include <sched.h>

#include <array>

#include "base/strings.hpp"
#include "sys/files.hpp"

namespace schedwhy {
namespace {

CpuSet read_cpu_list(const char* path) {
  const Result<CpuSet> cpus = CpuSet::parse(read_small_file(path).value_or(""));
  return cpus ? *cpus : CpuSet();
}

CpuSet own_affinity() {
  alignas(cpu_set_t) std::array<char, kMaxCpus / 8> mask{};
  sched_getaffinity(0, mask.size(), reinterpret_cast<cpu_set_t*>(mask.data()));
  return CpuSet::from_bitmap({mask.data(), mask.size()});
}

}  // namespace

Result<std::uint32_t> count_cpu_slots() {
  const CpuSet possible = read_cpu_list("/sys/devices/system/cpu/possible");
  if (possible.empty()) {
    return Error{"Cannot tell which cores exist, since /sys is not mounted: run mount -t sysfs sysfs /sys.",
                 ENOENT};
  }
  return possible.list().back() + 1U;
}

CpuSet online_cpus() { return read_cpu_list("/sys/devices/system/cpu/online"); }

std::size_t usable_cpu_count() { return std::max<std::size_t>(own_affinity().size(), 1); }

Nanos monotonic_clock_offset() {
  const std::string offsets = read_small_file("/proc/self/timens_offsets").value_or("");
  const auto fields = split(find_line(offsets, "monotonic").value_or(""), ' ');
  if (fields.size() != 2) return 0;
  return parse_number<Nanos>(fields[0]).value_or(0) * kSecond + parse_number<Nanos>(fields[1]).value_or(0);
}

}  // namespace schedwhy
