#include "process/system_load.hpp"

#include <utmpx.h>

#include <cstdio>
#include <ctime>
#include <numeric>

#include "base/strings.hpp"
#include "process/parsing.hpp"
#include "process/period.hpp"
#include "sys/files.hpp"

namespace schedwhy::process {
namespace {

int count_users() {
  int users = 0;
  setutxent();
  while (const utmpx* entry = getutxent())
    users += entry->ut_type == USER_PROCESS && entry->ut_user[0] != 0 ? 1 : 0;
  endutxent();
  return users;
}

std::optional<std::array<double, 3>> read_averages() {
  std::array<double, 3> averages{};
  const std::string text = read_small_file("/proc/loadavg").value_or("");
  if (std::sscanf(text.c_str(), "%lf %lf %lf", &averages[0], &averages[1], &averages[2]) != 3)
    return std::nullopt;
  return averages;
}

void compare_ticks(CpuLoad& load, const CpuLoad& before) {
  std::array<double, kCpuStates.size()> gained{};
  // The count for iowait can go backwards.
  for (std::size_t i = 0; i < gained.size(); ++i)
    gained[i] = static_cast<double>(std::max<std::int64_t>(load.ticks[i] - before.ticks[i], 0));
  const double total = std::accumulate(gained.begin(), gained.end(), 0.0);
  if (total == 0) return;
  for (double& part : gained) part = 100 * part / total;
  load.percent = gained;
}

std::vector<CpuLoad> read_cpu_loads(const std::vector<CpuLoad>& before) {
  std::vector<CpuLoad> loads;
  const std::string text = read_small_file("/proc/stat").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("cpu")) break;
    auto [name, numbers] = split_once(line, ' ');
    CpuLoad& load = loads.emplace_back();
    load.cpu = parse_number<std::int64_t>(name.substr(3));
    for (std::int64_t& ticks : load.ticks) ticks = take_number(numbers);
    const auto same = std::ranges::lower_bound(before, load.cpu, {}, &CpuLoad::cpu);
    if (same != before.end() && same->cpu == load.cpu) compare_ticks(load, *same);
  }
  return loads;
}

std::optional<MemoryUse> read_memory_use() {
  const std::optional<std::string> text = read_small_file("/proc/meminfo");
  if (!text) return std::nullopt;
  const auto bytes = [&](std::string_view key) {
    std::string_view value = find_line(*text, key).value_or("");
    return 1024 * take_number(value);
  };
  return MemoryUse{.total = bytes("MemTotal:"),
                   .free = bytes("MemFree:"),
                   .available = bytes("MemAvailable:"),
                   .cache = bytes("Buffers:") + bytes("Cached:") + bytes("SReclaimable:"),
                   .swap_total = bytes("SwapTotal:"),
                   .swap_free = bytes("SwapFree:")};
}

}  // namespace

SystemLoad SystemLoad::read(const SystemLoad& before) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const Nanos uptime = time_since_boot();
  return {.unix_time = now.tv_sec * kSecond + now.tv_nsec,
          .uptime = uptime,
          .interval = uptime - before.uptime,
          .users = count_users(),
          .averages = read_averages(),
          .cpus = read_cpu_loads(before.cpus),
          .memory = read_memory_use()};
}

void TaskCounts::add(char state) {
  ++total;
  ++(state == 'R' ? running : state == 'T' || state == 't' ? stopped : state == 'Z' ? zombie : sleeping);
}

}  // namespace schedwhy::process
