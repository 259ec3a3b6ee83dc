#include "process/summary_lines.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ctime>

namespace schedwhy::process {
namespace {

std::string uptime_line(const SystemLoad& load) {
  const auto time = static_cast<std::time_t>(load.unix_time / kSecond);
  std::tm now{};
  localtime_r(&time, &now);
  std::string line = fmt::format("top - {:02}:{:02}:{:02} up ", now.tm_hour, now.tm_min, now.tm_sec);
  const std::int64_t minutes = load.uptime / (60 * kSecond);
  const std::int64_t hours = minutes / 60;
  if (hours >= 24) line += fmt::format("{} day{}, ", hours / 24, hours >= 48 ? "s" : "");
  line += hours % 24 > 0 ? fmt::format("{:2}:{:02}", hours % 24, minutes % 60)
                         : fmt::format("{} min", minutes % 60);
  line += fmt::format(", {:2} user{},  load average: ", load.users, load.users != 1 ? "s" : "");
  if (!load.averages) return line + "?";
  const auto& [one, five, fifteen] = *load.averages;
  return line + fmt::format("{:.2f}, {:.2f}, {:.2f}", one, five, fifteen);
}

std::string cpu_line(const CpuLoad& load) {
  static constexpr std::array<std::pair<std::size_t, std::string_view>, 8> kOrder{
      {{0, "us,"}, {2, "sy,"}, {1, "ni,"}, {3, "id,"}, {4, "wa,"}, {5, "hi,"}, {6, "si,"}, {7, "st "}}};
  std::string line = load.cpu ? fmt::format("%Cpu{:<3}:", *load.cpu) : "%Cpu(s):";
  for (const auto& [state, label] : kOrder)
    line.append(load.percent ? fmt::format("{:5.1f} ", (*load.percent)[state]) : "    ? ").append(label);
  return line;
}

std::vector<std::string> memory_lines(const std::optional<MemoryUse>& known, int unit) {
  const MemoryUse memory = known.value_or(MemoryUse{});
  const auto size = [&](std::int64_t bytes) {
    const double scaled = std::ldexp(static_cast<double>(bytes), -10 * (unit + 1));
    return known ? fmt::format("{:8.{}f}", scaled, unit == 0 ? 0 : 1) : "       ?";
  };
  const char letter = "KMGTPE"[unit];
  return {fmt::format("{}iB Mem : {} total, {} free, {} used, {} buff/cache     ", letter, size(memory.total),
                      size(memory.free), size(memory.used()), size(memory.cache)),
          fmt::format("{}iB Swap: {} total, {} free, {} used. {} avail Mem ", letter, size(memory.swap_total),
                      size(memory.swap_free), size(memory.swap_total - memory.swap_free),
                      size(memory.available))};
}

}  // namespace

SummaryLines SummaryLines::of(const Monitor& monitor) {
  const SystemLoad& load = monitor.load();
  const TaskCounts& counts = monitor.counts();
  SummaryLines lines;
  lines.above = {uptime_line(load),
                 fmt::format("{}: {:3} total, {:3} running, {:3} sleeping, {:3} stopped, {:3} zombie",
                             monitor.settings.threads ? "Threads" : "Tasks", counts.total, counts.running,
                             counts.sleeping, counts.stopped, counts.zombie)};
  for (const CpuLoad& cpu : load.cpus) {
    if (cpu.cpu.has_value() == monitor.settings.each_core) lines.cpus.push_back(cpu_line(cpu));
  }
  if (lines.cpus.empty()) lines.cpus.push_back(cpu_line({}));
  lines.below = memory_lines(load.memory, monitor.settings.summary_unit);
  return lines;
}

}  // namespace schedwhy::process
