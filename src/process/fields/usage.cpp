// The time and memory that a task uses.
#include "process/fields/figures.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy::process {
namespace {

Value cpu_percent(Subject it) {
  const Period& period = it.task.period;
  if (!period.cpu_ticks) return Unseen{};
  if (period.length == 0) return Ratio{0};
  return Ratio{100 * static_cast<double>(from_ticks(*period.cpu_ticks)) / static_cast<double>(period.length)};
}

// CPU time comes in whole ticks, which can add up to more than a short period. So cap it at what the threads
// could have used.
std::string possible_cpu_percent(const Cell& cell) {
  const double most = 100.0 * static_cast<double>(cell.task.is_thread() ? 1 : cell.task.stat.threads);
  const Value percent = Ratio{std::min(std::get<Ratio>(cell.value).value, most)};
  return figure::rounded_to_tenths({percent, cell.task, cell.width, 0});
}

template <int kScale, int kMost>
std::string capped_cpu_share(const Cell& cell) {
  return std::to_string(
      static_cast<int>(std::min<double>(kScale * std::get<Ratio>(cell.value).value, kMost)));
}

Value memory_percent(Subject it) {
  const std::optional<std::int64_t> total = it.host.memory_bytes();
  if (!total) return Unseen{};
  return Ratio{100 * static_cast<double>(it.task.process().memory.resident_bytes) /
               static_cast<double>(*total)};
}

Value start_time(Subject it) {
  const std::optional<std::time_t> boot = it.host.boot_time();
  if (!boot) return Unseen{};
  return Instant{*boot * kSecond + from_ticks(it.task.stat.start_ticks)};
}

Value age(Subject it) {
  return Duration{std::max<Nanos>(it.task.read_at - from_ticks(it.task.stat.start_ticks), 0)};
}

template <std::int64_t Memory::* member>
Value bytes_of_memory(Subject it) {
  return Count{it.task.process().memory.*member};
}

template <std::int64_t Stat::* member>
Value count_in_stat(Subject it) {
  return Count{it.task.stat.*member};
}

}  // namespace

Fields usage_fields() {
  using namespace figure;
  constexpr Align kRight = Align::right;
  return {
      {"cpu_percent",
       "CPU time, in % of one core: over its life in ps, since the last refresh in top",
       0,
       cpu_percent,
       {{"pcpu %cpu", "%CPU", 4, kRight, cut_to_tenths},
        {"c util", "C", 2, kRight, capped_cpu_share<1, 99>},
        {"cp", "CP", 3, kRight, capped_cpu_share<10, 999>},
        {"%CPU", "%CPU", 5, kRight, possible_cpu_percent}}},
      {"cpu_time_ns",
       "User and system time",
       0,
       [](Subject it) { return Duration{from_ticks(it.task.stat.cpu_ticks)}; },
       {{"time cputime atime", "TIME", 8, kRight, hours_clock},
        {"times cputimes", "TIME", 8, kRight, seconds},
        {"bsdtime", "TIME", 6, kRight, minutes_clock},
        {"TIME+", "TIME+", 9, kRight, clock_that_fits},
        {"TIME", "TIME", 6, kRight, clock_that_fits}}},
      {"cumulative_cpu_time_ns",
       "User and system time, with that of the children it has waited for",
       0,
       [](Subject it) {
         return Duration{from_ticks(it.task.stat.cpu_ticks + it.task.stat.children_cpu_ticks)};
       },
       {{"cumtime", "CUMTIME", 8, kRight, hours_clock}, {"CUMTIME+", "TIME+", 9, kRight, clock_that_fits}}},
      {"elapsed_ns",
       "Time since it started",
       0,
       age,
       {{"etime ELAPSED", "ELAPSED", 11, kRight, shortest_clock}, {"etimes", "ELAPSED", 7, kRight, seconds}}},
      {"start_unix_ns",
       "When it started",
       0,
       start_time,
       {{"stime", "STIME", 5, kRight, time_day_or_year},
        {"start_time", "START", 5, kRight, time_day_or_year},
        {"start", "STARTED", 8, kRight, second_or_day},
        {"bsdstart", "START", 6, kRight, minute_or_day},
        {"lstart", "STARTED", 24, kRight, full_date}}},
      {"memory_percent",
       "Resident memory, in % of the machine's",
       need::kMemory,
       memory_percent,
       {{"pmem %mem", "%MEM", 4, kRight, cut_to_tenths}, {"%MEM", "%MEM", 5, kRight, rounded_to_tenths}}},
      {"virtual_bytes",
       "Address space, in KiB; sz is in pages",
       0,
       count_in_stat<&Stat::virtual_bytes>,
       {{"vsz vsize", "VSZ", 6, kRight, kibibytes},
        {"sz", "SZ", 5, kRight, pages},
        {"VIRT", "VIRT", 7, kRight, scaled_memory}}},
      {"resident_bytes",
       "Resident memory, in KiB",
       need::kMemory,
       bytes_of_memory<&Memory::resident_bytes>,
       {{"rss rssize", "RSS", 5, kRight, kibibytes},
        {"rsz", "RSZ", 5, kRight, kibibytes},
        {"RES", "RES", 6, kRight, scaled_memory}}},
      {"shared_bytes",
       "Resident files and shared memory, in KiB",
       need::kMemory,
       bytes_of_memory<&Memory::shared_bytes>,
       {{"shr", "SHR", 5, kRight, kibibytes}, {"SHR", "SHR", 6, kRight, scaled_memory}}},
      {"data_bytes",
       "Private writable address space and stack, in KiB",
       need::kMemory,
       bytes_of_memory<&Memory::data_bytes>,
       {{"size", "SIZE", 5, kRight, kibibytes}, {"DATA", "DATA", 7, kRight, scaled_memory}}},
      {"swapped_bytes",
       "Private memory that is swapped out, in KiB",
       need::kStatus,
       [](Subject it) { return Count{it.task.status->swapped_bytes}; },
       {{"swap", "SWAP", 5, kRight, kibibytes}, {"SWAP", "SWAP", 6, kRight, scaled_memory}}},
      {"code_bytes",
       "The program's code, in KiB; 0 for another user's",
       0,
       count_in_stat<&Stat::code_bytes>,
       {{"trs", "TRS", 4, kRight, kibibytes}}},
      {"not_code_bytes",
       "Address space without that code, in KiB",
       0,
       [](Subject it) { return Count{it.task.stat.virtual_bytes - it.task.stat.code_bytes}; },
       {{"drs", "DRS", 5, kRight, kibibytes}}},
      {"minor_faults",
       "Page faults that needed no I/O",
       0,
       count_in_stat<&Stat::minor_faults>,
       {{"min_flt", "MINFL", 6}, {"minflt", "MINFLT", 6}, {"nMin", "nMin", 7}}},
      {"major_faults",
       "Page faults that needed I/O",
       0,
       count_in_stat<&Stat::major_faults>,
       {{"maj_flt", "MAJFL", 6}, {"majflt", "MAJFLT", 6}, {"nMaj", "nMaj", 5}}},
  };
}

}  // namespace schedwhy::process
