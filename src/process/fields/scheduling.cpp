// How a task is scheduled: its settings, its waits, and the lines of /proc/PID/sched.
#include <sched.h>

#include "process/fields/figures.hpp"
#include "process/sched_file.hpp"

namespace schedwhy::process {
namespace {

using Counter = std::optional<std::int64_t> Counters::*;

Value policy_class(Subject it) {
  static constexpr std::array kNames{"TS", "FF", "RR", "B", "ISO", "IDL", "DLN", "EXT"};
  const std::int64_t policy = it.task.stat.policy;
  return policy >= 0 && policy < std::ssize(kNames) ? Value(kNames[policy]) : Value(Unseen{});
}

std::string nice_if_it_counts(const Cell& cell) {
  const Stat& stat = cell.task.stat;
  return stat.policy == SCHED_OTHER || stat.policy == SCHED_BATCH ? std::to_string(stat.nice) : "-";
}

std::string priority_or_rt(const Cell& cell) {
  return cell.task.stat.priority < -99 ? "rt" : std::to_string(cell.task.stat.priority);
}

Value affinity(Subject it) {
  const Result<CpuSet> cpus = CpuSet::parse(it.task.status->affinity);
  return cpus && !cpus->empty() ? Value(*cpus) : Value(Unseen{});
}

template <class Of>
std::optional<std::int64_t> sum_of_threads(const Task& task, Of of) {
  std::int64_t sum = 0;
  for (const Task& thread : task.members()) {
    const std::optional<std::int64_t> part = of(thread);
    if (!part) return std::nullopt;
    sum += *part;
  }
  return sum;
}

template <class Kind, Counter counter>
Value lifetime_total(Subject it) {
  if (it.task.lacks_ended_threads) return Unseen{};
  return or_unseen<Kind>(
      sum_of_threads(it.task, [](const Task& thread) { return thread.counters.*counter; }));
}

Value running_time(Subject it) {
  const auto of_living =
      sum_of_threads(it.task, [](const Task& thread) { return thread.counters.running_ns; });
  return of_living ? Value(Duration{std::max(*of_living, it.task.running_ns)}) : Unseen{};
}

template <Counter counter>
std::optional<std::int64_t> gained_in_period(const Task& task) {
  if (task.period.lacks_ended_threads) return std::nullopt;
  return sum_of_threads(task, [](const Task& thread) { return thread.period.gained.*counter; });
}

template <Counter counter, Nanos kPer>
Value rate(Subject it) {
  const std::optional<std::int64_t> gained = gained_in_period<counter>(it.task);
  if (!gained || it.task.period.length == 0) return Unseen{};
  return Ratio{static_cast<double>(*gained) * kPer / static_cast<double>(it.task.period.length)};
}

std::optional<std::int64_t> count_starved(const Task& task) {
  return sum_of_threads(task, [](const Task& thread) { return thread.period.starved; });
}

std::string marked_if_starved(const Cell& cell) {
  return figure::rounded_to_tenths(cell) + (count_starved(cell.task) > 0 ? "*" : "");
}

Value cores_seen(Subject it) {
  CpuSet cpus;
  for (const Task& thread : it.task.members()) {
    const Period& period = thread.period;
    if (!period.cpu_ticks) return Unseen{};
    const bool ran = period.gained.running_ns ? period.gained.running_ns > 0 : period.cpu_ticks > 0;
    if (ran) cpus.add(static_cast<CpuId>(thread.stat.cpu));
  }
  return cpus;
}

std::string marked_if_moved(const Cell& cell) {
  const auto& cpus = std::get<CpuSet>(cell.value);
  if (cpus.empty()) return "-";
  return cpus.to_string() + (gained_in_period<&Counters::migrations>(cell.task) == 0 ? "" : "+");
}

// Whether the line sums up the task's whole life. The other lines describe the present, so threads that have
// ended do not matter to them.
bool covers_whole_life(const SchedLine& line) {
  return line.whole != SchedLine::kLeader && !line.key.starts_with("se.avg.") && line.name != "exec_start";
}

Value sched_line_of(const Task& task, std::size_t place) {
  const SchedLine& line = sched_lines()[place];
  std::optional<std::int64_t> whole;
  for (const Task& thread : task.members()) {
    if (place >= thread.sched.size() || !thread.sched[place]) break;
    const std::int64_t part = *thread.sched[place];
    whole = line.whole == SchedLine::kSum ? whole.value_or(0) + part : std::max(whole.value_or(part), part);
    if (line.whole == SchedLine::kLeader) break;
  }
  if (!whole) return NotApplicable{};
  if (task.lacks_ended_threads && covers_whole_life(line)) return Unseen{};
  return line.unit == SchedLine::kTime ? Value(Duration{*whole}) : Value(Count{*whole});
}

Field sched_line_field(std::size_t place) {
  const SchedLine& line = sched_lines()[place];
  const bool is_time = line.unit == SchedLine::kTime;
  const std::string name(line.name);
  std::string heading = name;
  for (char& letter : heading) letter = static_cast<char>(std::toupper(letter));
  std::string meaning(line.meaning);
  if (is_time) meaning += " (ms)";
  if (line.whole == SchedLine::kLeader) meaning += "; the main thread's";
  if (line.needs_schedstats) meaning += "; needs schedstats";
  return {is_time ? name + "_ns" : name,
          std::move(meaning),
          need::kSchedFile | (covers_whole_life(line) ? need::kTimes : 0),
          [place](Subject it) { return sched_line_of(it.task, place); },
          {{line.key == name ? name : name + " " + std::string(line.key), heading,
            std::max(static_cast<int>(name.size()), is_time ? 15 : 8), Align::right,
            is_time ? figure::milliseconds : nullptr}}};
}

}  // namespace

Fields scheduling_fields() {
  using enum Align;
  using figure::rounded_to_tenths;
  Fields fields{
      {"queued_percent",
       "Time runnable but waiting for a core, in % of the time that %CPU is of",
       need::kTimes,
       rate<&Counters::queued_ns, 100>,
       {{"pqueued %queued %QUEUED", "%QUEUED", 7, right, marked_if_starved}}},
      {"preemptions_per_second",
       "Times a second that it lost its core while runnable",
       need::kTimes | need::kCounts,
       rate<&Counters::involuntary, kSecond>,
       {{"preempt_rate PRE/s", "PRE/s", 5, right, rounded_to_tenths}}},
      {"migrations_per_second",
       "Moves to another core a second",
       need::kTimes | need::kCounts,
       rate<&Counters::migrations, kSecond>,
       {{"migration_rate MIG/s", "MIG/s", 5, right, rounded_to_tenths}}},
      {"cores_seen",
       "The last core of each thread that ran; + where one moved, so there may be more",
       need::kThreadStat | need::kTimes | need::kCounts,
       cores_seen,
       {{"cores CORES", "CORES", 5, left, marked_if_moved}}},
      {"waits_per_second",
       "Times a second that it left its core to wait",
       need::kTimes | need::kCounts,
       rate<&Counters::voluntary, kSecond>,
       {{"wait_rate WAIT/s", "WAIT/s", 6, right, rounded_to_tenths}}},
      {"starved_threads",
       "In top: threads that were runnable since the last refresh, and never ran",
       need::kTimes,
       [](Subject it) { return or_unseen<Count>(count_starved(it.task)); },
       {{"starved STARVED", "STARVED", 7}}},
      {"running_ns",
       "Time on a core, also of threads that have ended (ms)",
       need::kTimes,
       running_time,
       {{"running RUNNING", "RUNNING", 15, right, figure::milliseconds}}},
      {"queued_ns",
       "Time runnable but waiting for a core (ms)",
       need::kTimes,
       lifetime_total<Duration, &Counters::queued_ns>,
       {{"queued QUEUED", "QUEUED", 15, right, figure::milliseconds}}},
      {"voluntary",
       "Times that it left its core to wait",
       need::kTimes | need::kCounts,
       lifetime_total<Count, &Counters::voluntary>,
       {{"voluntary nvcsw VOLUNTARY", "VOLUNTARY", 9}}},
      {"involuntary",
       "Times that it lost its core while runnable",
       need::kTimes | need::kCounts,
       lifetime_total<Count, &Counters::involuntary>,
       {{"preemptions involuntary nivcsw PREEMPTED", "PREEMPTED", 9}}},
      {"migrations",
       "Moves to another core",
       need::kTimes | need::kCounts,
       lifetime_total<Count, &Counters::migrations>,
       {{"migrations MIGRATIONS", "MIGRATIONS", 10}}},
      {"affinity",
       "The cores that it may use; the main thread's",
       need::kStatus,
       affinity,
       {{"affinity AFFINITY", "AFFINITY", 8, left}}},
      {"cpu",
       "The core that it was last on",
       0,
       [](Subject it) { return Id{it.task.stat.cpu}; },
       {{"psr", "PSR", 3}, {"cpuid", "CPUID", 5}, {"lastcpu", "C", 3}, {"P", "P", 2}}},
      {"priority",
       "Priority: 20 at nice 0, negative for real time; lower runs first",
       0,
       [](Subject it) { return Id{it.task.stat.priority}; },
       {{"priority", "PRI", 3}, {"PR", "PR", 3, right, priority_or_rt}}},
      {"pri",
       "39 minus priority: higher runs first",
       0,
       [](Subject it) { return Id{39 - it.task.stat.priority}; },
       {{"pri", "PRI", 3}}},
      {"opri",
       "60 plus priority, as in ps -l",
       0,
       [](Subject it) { return Id{60 + it.task.stat.priority}; },
       {{"opri intpri", "PRI", 3}}},
      {"nice",
       "The nice value, from -20 to 19",
       0,
       [](Subject it) { return Id{it.task.stat.nice}; },
       {{"ni nice", "NI", 3, right, nice_if_it_counts}, {"NI", "NI", 3}}},
      {"real_time_priority",
       "The real-time priority, from 1 to 99",
       0,
       [](Subject it) {
         const Stat& stat = it.task.stat;
         return stat.policy == SCHED_OTHER ? Value(NotApplicable{}) : Value(Id{stat.real_time_priority});
       },
       {{"rtprio", "RTPRIO", 6}}},
      {"class",
       "The policy: TS other, FF fifo, RR round robin, B batch, IDL idle, DLN deadline, EXT sched_ext",
       0,
       policy_class,
       {{"cls", "CLS", 3}, {"class", "CLS", 3, left}, {"policy", "POL", 3, left}}},
      {"policy",
       "The policy's number",
       0,
       [](Subject it) { return Id{it.task.stat.policy}; },
       {{"sched", "SCH", 3}}},
  };
  for (std::size_t place = 0; place < sched_lines().size(); ++place)
    fields.push_back(sched_line_field(place));
  return fields;
}

}  // namespace schedwhy::process
