#include "sys/proc_thread.hpp"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/c_handle.hpp"
#include "base/strings.hpp"

namespace schedwhy {

std::optional<ProcStat> parse_proc_stat(std::string_view text) {
  constexpr std::uint32_t kExitingFlag = 0x4;  // PF_EXITING
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  const auto rest = split(trim(text.substr(close + 1)), ' ');
  // The fields are numbered as in proc(5), where the state is field 3.
  const auto field = [&rest](std::size_t number) { return number - 3 < rest.size() ? rest[number - 3] : ""; };
  const auto cpu = parse_number<CpuId>(field(39));
  const auto priority = parse_number<std::int8_t>(field(18));
  if (!cpu || !priority || *cpu >= kMaxCpus) return std::nullopt;
  const std::uint32_t flags = parse_number<std::uint32_t>(field(9)).value_or(0);
  const auto count = [&field](std::size_t number) {
    return parse_number<std::uint64_t>(field(number)).value_or(0);
  };
  return ProcStat{
      .name = std::string(text.substr(open + 1, close - open - 1)),
      .state = field(3).front(),
      .parent_pid = parse_number<std::uint32_t>(field(4)).value_or(0),
      .kernel_thread = (flags & kKernelThreadFlag) != 0,
      .exiting = (flags & kExitingFlag) != 0,
      .cpu_ticks = count(14) + count(15),
      .children_cpu_ticks = count(16) + count(17),
      .priority = *priority + 100,
      .start_ticks = count(22),
      .stack_start = count(28),
      .cpu = *cpu,
      .policy = parse_number<int>(field(41)).value_or(0),
  };
}

Nanos from_ticks(std::uint64_t ticks) { return static_cast<Nanos>(ticks) * (kSecond / sysconf(_SC_CLK_TCK)); }

std::optional<ProcSchedstat> parse_proc_schedstat(std::string_view text) {
  const auto [first, rest] = split_once(trim(text), ' ');
  const auto [second, third] = split_once(rest, ' ');
  const auto running = parse_number<std::int64_t>(first);
  const auto queued = parse_number<std::int64_t>(second);
  const auto runs = parse_number<std::int64_t>(third);
  if (!running || !queued || !runs) return std::nullopt;
  return ProcSchedstat{*running, *queued, *runs};
}

std::optional<std::int64_t> find_sched_count(std::string_view text, std::string_view key) {
  // Search from the end, because the thread's name comes first and could imitate the key.
  const std::size_t at = text.rfind("\n" + std::string(key) + " ");
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view line = split_once(text.substr(at + 1), '\n').first;
  return parse_number<std::int64_t>(trim(split_once(line, ':').second));
}

std::vector<std::uint32_t> list_ids(const std::string& folder) {
  std::vector<std::uint32_t> ids;
  const CHandle<DIR, closedir> listing(opendir(folder.c_str()));
  if (!listing) return ids;
  while (const dirent* entry = readdir(listing.get())) {
    if (const auto id = parse_number<std::uint32_t>(entry->d_name)) ids.push_back(*id);
  }
  return ids;
}

bool proc_is_ours() {
  std::array<char, 16> link{};
  return readlink("/proc/self", link.data(), link.size() - 1) > 0 &&
         parse_number<pid_t>(link.data()) == getpid();
}

bool in_initial_pid_namespace() {
  constexpr ino_t kInitialNamespace = 0xeffffffc;  // PROC_PID_INIT_INO
  struct stat status{};
  // A kernel without pid namespaces has no such link.
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino == kInitialNamespace : proc_is_ours();
}

}  // namespace schedwhy
