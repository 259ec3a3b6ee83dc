#include "capture/counters/core_pmus.hpp"

#include <dirent.h>
#include <linux/perf_event.h>

#include "base/c_handle.hpp"
#include "base/strings.hpp"
#include "sys/files.hpp"

namespace schedwhy {

std::optional<std::vector<CorePmu>> find_core_pmus(const std::string& folder) {
  const CHandle<DIR, closedir> listing(opendir(folder.c_str()));
  if (!listing) return std::nullopt;
  std::vector<CorePmu> pmus;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string name = entry->d_name;
    // A core PMU has a `cpus` file or is named "cpu". PMUs outside the cores have a `cpumask` file instead.
    const std::optional<std::string> list = read_small_file(folder + "/" + name + "/cpus");
    if (!list && name != "cpu") continue;
    const auto type =
        parse_number<std::uint32_t>(trim(read_small_file(folder + "/" + name + "/type").value_or("")));
    const Result<CpuSet> cpus = CpuSet::parse(trim(list.value_or("")));
    if (type) pmus.push_back({*type, cpus ? *cpus : CpuSet()});
  }
  std::ranges::sort(pmus, {}, &CorePmu::type);
  return pmus;
}

std::vector<std::vector<CounterPart>> ways_to_count(const CountedEvent& event,
                                                    const std::vector<CorePmu>& pmus, int cpu) {
  const bool generic = event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE;
  if (pmus.size() < 2 || (!generic && event.type != PERF_TYPE_RAW))
    return {{{event.type, event.config, cpu}}};

  // An ordinary event that follows a thread is bound to one PMU, and misses the time on the other kind of
  // core. The upper half of `config` can name the PMU. Arm supports that from Linux 6.6. Before then, the
  // only way to choose the PMU is to bind the event to a core.
  std::vector<CounterPart> by_pmu;
  std::vector<CounterPart> by_core;
  for (const CorePmu& pmu : pmus) {
    if (cpu >= 0 && !pmu.cpus.contains(static_cast<CpuId>(cpu))) continue;
    by_pmu.push_back(
        generic ? CounterPart{event.type, event.config | std::uint64_t{pmu.type} << PERF_PMU_TYPE_SHIFT, cpu}
                : CounterPart{pmu.type, event.config, cpu});
    for (const CpuId core : pmu.cpus.list()) {
      if (cpu < 0 || core == cpu) by_core.push_back({event.type, event.config, core});
    }
  }
  if (!generic) return {by_pmu};
  return {by_pmu, by_core};
}

}  // namespace schedwhy
