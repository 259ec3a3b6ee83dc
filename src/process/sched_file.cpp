#include "process/sched_file.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "process/parsing.hpp"

namespace schedwhy::process {
namespace {

using enum SchedLine::Unit;
using enum SchedLine::Whole;

constexpr SchedLine statistic(std::string_view name, SchedLine::Unit unit, SchedLine::Whole whole,
                              std::string_view meaning) {
  return {name, name, unit, whole, meaning, true};
}

constexpr SchedLine kSchedLines[] = {
    {"exec_start", "se.exec_start", kTime, kLargest,
     "Its core's task clock when its run time was last updated"},
    {"vruntime", "se.vruntime", kTime, kLeader,
     "Run time scaled by weight; comparable only within one core and cgroup"},
    {"sum_exec_runtime", "se.sum_exec_runtime", kTime, kSum, "Time on a core"},
    {"nr_migrations", "se.nr_migrations", kCount, kSum, "Moves to another core"},
    {"nr_switches", "nr_switches", kCount, kSum, "Times that it left a core"},
    {"nr_voluntary_switches", "nr_voluntary_switches", kCount, kSum, "Times that it left a core to wait"},
    {"nr_involuntary_switches", "nr_involuntary_switches", kCount, kSum,
     "Times that it left a core while runnable"},
    {"load_weight", "se.load.weight", kCount, kLeader,
     "Weight of its nice value: 1048576 at nice 0, or 1024 on a 32-bit kernel"},
    {"load_avg", "se.avg.load_avg", kCount, kSum,
     "Recent runnable share times weight; 1024 is always, at nice 0"},
    {"runnable_avg", "se.avg.runnable_avg", kCount, kSum,
     "Recent share of time running or queued, out of 1024"},
    {"util_avg", "se.avg.util_avg", kCount, kSum, "Recent use of a core; 1024 is all of the fastest one"},
    {"util_est", "se.avg.util_est", kCount, kSum,
     "The use of a core that is expected when it wakes, out of 1024"},
    {"uclamp_min", "uclamp.min", kCount, kLeader,
     "The least use of a core that it asks to be credited, out of 1024"},
    {"uclamp_max", "uclamp.max", kCount, kLeader,
     "The most use of a core that it asks to be credited, out of 1024"},
    {"prio", "prio", kCount, kLeader, "The kernel's priority: 120 at nice 0, below 100 for real time"},
    {"se_slice", "se.slice", kTime, kLeader, "The time slice that it asks for"},
    statistic("wait_sum", kTime, kSum, "Time runnable but waiting for a core"),
    statistic("wait_max", kTime, kLargest, "The longest wait for a core"),
    statistic("wait_count", kCount, kSum, "Waits for a core"),
    statistic("wait_start", kTime, kLeader, "Its core's clock when the present wait for a core began, or 0"),
    statistic("sum_sleep_runtime", kTime, kSum, "Time asleep or blocked"),
    statistic("sleep_max", kTime, kLargest, "The longest interruptible sleep"),
    statistic("sleep_start", kTime, kLeader, "Its core's clock when its last sleep began"),
    statistic("sum_block_runtime", kTime, kSum, "Time blocked, that is in uninterruptible waits"),
    statistic("block_max", kTime, kLargest, "The longest uninterruptible wait"),
    statistic("block_start", kTime, kLeader, "Its core's clock when its last uninterruptible wait began"),
    statistic("iowait_sum", kTime, kSum, "Time blocked on I/O"),
    statistic("iowait_count", kCount, kSum, "Waits for I/O"),
    statistic("exec_max", kTime, kLargest, "The longest run between two updates of its run time"),
    statistic("slice_max", kTime, kLargest, "The longest run on a contended core"),
    statistic("avg_atom", kTime, kLeader, "Run time for each switch"),
    statistic("avg_per_cpu", kTime, kLeader, "Run time for each migration"),
    statistic("nr_wakeups", kCount, kSum, "Wake-ups"),
    statistic("nr_wakeups_sync", kCount, kSum, "Wake-ups by a waker that was about to sleep"),
    statistic("nr_wakeups_migrate", kCount, kSum, "Wake-ups that moved it to another core"),
    statistic("nr_wakeups_local", kCount, kSum, "Wake-ups onto the core that handled them"),
    statistic("nr_wakeups_remote", kCount, kSum, "Wake-ups onto another core than that"),
    statistic("nr_wakeups_affine", kCount, kSum, "Wake-ups that pulled it towards its waker"),
    statistic("nr_wakeups_affine_attempts", kCount, kSum, "Wake-ups where such a pull was considered"),
    statistic("nr_forced_migrations", kCount, kSum, "Moves by the balancer although its cache was warm"),
    statistic("nr_failed_migrations_affine", kCount, kSum, "Moves that its affinity forbade"),
    statistic("nr_failed_migrations_running", kCount, kSum, "Moves given up because it was running"),
    statistic("nr_failed_migrations_hot", kCount, kSum, "Moves given up because its cache was warm"),
};

// A time with a point is in milliseconds with six decimals, and one without is in nanoseconds.
std::int64_t sched_value(std::string_view text) {
  const bool negative = text.starts_with('-');
  auto [whole, decimals] = split_once(text, '.');
  if (whole.size() == text.size()) return take_number(whole);
  return take_amount(whole, kMillisecond) + (negative ? -1 : 1) * take_amount(decimals, 1);
}

}  // namespace

std::span<const SchedLine> sched_lines() { return kSchedLines; }

std::vector<std::optional<std::int64_t>> parse_sched(std::string_view text) {
  constexpr std::string_view kOldPrefix = "se.statistics.";
  std::vector<std::optional<std::int64_t>> values(std::size(kSchedLines));
  // Skip to the line of dashes. The thread's name comes before it and is untrusted, but is too short to
  // imitate that line.
  text.remove_prefix(std::min(text.find("\n--------------------"), text.size()));
  while (!text.empty()) {
    const auto [line, rest] = split_once(text, '\n');
    text = rest;
    const auto [padded_key, value] = split_once(line, ':');
    std::string_view key = trim(padded_key);
    if (key.starts_with(kOldPrefix)) key.remove_prefix(kOldPrefix.size());
    const SchedLine* known = std::ranges::find(kSchedLines, key, &SchedLine::key);
    if (known != std::end(kSchedLines)) values[known - kSchedLines] = sched_value(trim(value));
  }
  return values;
}

}  // namespace schedwhy::process
