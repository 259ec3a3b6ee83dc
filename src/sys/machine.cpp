#include "sys/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <set>

#include "base/strings.hpp"
#include "sys/cpu_limits.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

CpuSet read_cpu_list(const char* path) {
  const Result<CpuSet> cpus = CpuSet::parse(read_small_file(path).value_or(""));
  return cpus ? *cpus : CpuSet();
}

// The kernel prints a mask as wide as the cores that can exist, rounded up to a hex digit.
std::uint32_t slots_by_mask_width() {
  const std::string status = read_small_file("/proc/self/status").value_or("");
  const std::string_view mask = find_line(status, "Cpus_allowed:").value_or("");
  return 4 * static_cast<std::uint32_t>(mask.size() - std::ranges::count(mask, ','));
}

// Finds the smallest mask that sched_getaffinity accepts. This is rounded up to a whole word, but needs no
// file system.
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

CpuSet listed_online_cpus() { return read_cpu_list("/sys/devices/system/cpu/online"); }

CpuSet online_cpus() {
  CpuSet cpus = listed_online_cpus();
  if (cpus.empty()) cpus = online_by_proc();
  return cpus.empty() ? usable_cpus() : cpus;
}

CpuSet present_cpus() { return read_cpu_list("/sys/devices/system/cpu/present"); }

std::vector<std::uint32_t> cpu_capacities(const CpuSet& cpus) {
  std::vector<std::uint32_t> capacities;
  std::set<std::uint32_t> kinds;
  for (const CpuId cpu : cpus.list()) {
    const auto text = read_small_file("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/cpu_capacity");
    if (!text) return {};
    capacities.resize(cpu + 1);
    kinds.insert(capacities[cpu] = parse_number<std::uint32_t>(trim(*text)).value_or(0));
  }
  return kinds.size() > 1 ? capacities : std::vector<std::uint32_t>();
}

CpuSet usable_cpus() { return affinity_of(0); }

std::size_t usable_cpu_count() { return std::max<std::size_t>(usable_cpus().size(), 1); }

Nanos steal_and_interrupt_time() {
  const std::string stat = read_small_file("/proc/stat").value_or("");
  const auto fields = split(find_line(stat, "cpu ").value_or(""), ' ');
  Nanos ticks = 0;
  for (const std::size_t irq_softirq_steal : {5, 6, 7}) {
    if (irq_softirq_steal < fields.size())
      ticks += parse_number<Nanos>(fields[irq_softirq_steal]).value_or(0);
  }
  return ticks * (kSecond / sysconf(_SC_CLK_TCK));
}

std::vector<Nanos> steal_by_core(std::size_t cpu_slots) {
  std::vector<Nanos> steal(cpu_slots);
  const std::string stat = read_small_file("/proc/stat").value_or("");
  for (const std::string_view line : split(stat, '\n')) {
    if (!line.starts_with("cpu")) break;
    const auto fields = split(line, ' ');
    const auto cpu = parse_number<CpuId>(fields[0].substr(3));
    if (cpu && *cpu < cpu_slots && fields.size() > 8)
      steal[*cpu] = from_ticks(parse_number<std::uint64_t>(fields[8]).value_or(0));
  }
  return steal;
}

std::vector<std::pair<std::uint32_t, std::string>> interrupt_names() {
  std::vector<std::pair<std::uint32_t, std::string>> names;
  for (const std::uint32_t irq : list_ids("/sys/kernel/irq")) {
    const std::string actions =
        read_small_file("/sys/kernel/irq/" + std::to_string(irq) + "/actions").value_or("");
    if (!trim(actions).empty()) names.emplace_back(irq, trim(actions));
  }
  return names;
}

Nanos monotonic_clock_offset() { return monotonic_clock_offset_of("self").value_or(0); }

std::optional<Nanos> monotonic_clock_offset_of(const std::string& process) {
  const std::string offsets = read_small_file("/proc/" + process + "/timens_offsets").value_or("");
  const auto fields = split(find_line(offsets, "monotonic").value_or(""), ' ');
  if (fields.size() != 2) return std::nullopt;
  return parse_number<Nanos>(fields[0]).value_or(0) * kSecond + parse_number<Nanos>(fields[1]).value_or(0);
}

}  // namespace schedwhy
