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

// The kernel prints a mask as wide as the cores that can exist, rounded up to a hex digit.
std::uint32_t slots_by_mask_width() {
  const std::string status = read_small_file("/proc/self/status").value_or("");
  const std::string_view mask = find_line(status, "Cpus_allowed:").value_or("");
  return 4 * static_cast<std::uint32_t>(mask.size() - std::ranges::count(mask, ','));
}

// It is rounded up to a whole word, and needs no file system.
std::uint32_t slots_by_mask_size() {
  std::array<unsigned long, kMaxCpus / 8 / sizeof(long)> mask{};
  for (std::size_t bytes = sizeof(long); bytes < sizeof mask; bytes += sizeof(long)) {
    if (sched_getaffinity(0, bytes, reinterpret_cast<cpu_set_t*>(mask.data())) == 0)
      return static_cast<std::uint32_t>(8 * bytes);
  }
  return kMaxCpus;
}

CpuSet online_by_proc() {
  CpuSet cpus;
  const std::string stat = read_small_file("/proc/stat").value_or("");
  for (const std::string_view line : split(stat, '\n')) {
    const std::string_view label = split_once(line, ' ').first;
    const auto cpu = label.starts_with("cpu") ? parse_number<CpuId>(label.substr(3)) : std::nullopt;
    if (cpu && *cpu < kMaxCpus) cpus.add(*cpu);
  }
  return cpus;
}

}  // namespace

Result<std::uint32_t> count_cpu_slots() {
  const CpuSet possible = read_cpu_list("/sys/devices/system/cpu/possible");
  if (!possible.empty()) return possible.list().back() + 1U;
  const std::uint32_t by_size = slots_by_mask_size();
  const std::uint32_t by_width = slots_by_mask_width();
  return by_width != 0 ? std::min(by_width, by_size) : by_size;
}

CpuSet online_cpus() {
  CpuSet cpus = read_cpu_list("/sys/devices/system/cpu/online");
  if (cpus.empty()) cpus = online_by_proc();
  return cpus.empty() ? own_affinity() : cpus;
}

CpuSet present_cpus() { return read_cpu_list("/sys/devices/system/cpu/present"); }

std::size_t usable_cpu_count() { return std::max<std::size_t>(own_affinity().size(), 1); }

Nanos monotonic_clock_offset() {
  const std::string offsets = read_small_file("/proc/self/timens_offsets").value_or("");
  const auto fields = split(find_line(offsets, "monotonic").value_or(""), ' ');
  if (fields.size() != 2) return 0;
  return parse_number<Nanos>(fields[0]).value_or(0) * kSecond + parse_number<Nanos>(fields[1]).value_or(0);
}

}  // namespace schedwhy
