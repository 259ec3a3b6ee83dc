#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/time.hpp"
#include "sys/proc_thread.hpp"

// A row of ps or top: what /proc said of a process or of a thread. Only the parts that were needed are
// filled.

namespace schedwhy::process {

// The parts of a task that a column needs. Each part costs a read. A row's own `stat` is always read.
using Needs = unsigned;
namespace need {
constexpr Needs kOwner = 1 << 0;
constexpr Needs kStatus = 1 << 1;
constexpr Needs kWaitChannel = 1 << 2;
constexpr Needs kCgroups = 1 << 3;
// These are read for the process, even in a thread's row.
constexpr Needs kMemory = 1 << 4;
constexpr Needs kLockedMemory = 1 << 5;
constexpr Needs kCommandLine = 1 << 6;
constexpr Needs kExecutable = 1 << 7;
// These are read for each thread, even in a process's row, because the process's files describe only its
// leader.
constexpr Needs kThreadStat = 1 << 8;
constexpr Needs kTimes = 1 << 9;
constexpr Needs kCounts = 1 << 10;
constexpr Needs kSchedFile = 1 << 11;

constexpr Needs kOfProcess = kMemory | kLockedMemory | kCommandLine | kExecutable;
constexpr Needs kOfThreads = kThreadStat | kTimes | kCounts | kSchedFile;
}  // namespace need

struct Stat {
  std::string name;
  char state = '?';
  std::int64_t parent = 0;
  std::int64_t group = 0;
  std::int64_t session = 0;
  std::int64_t terminal = 0;
  std::int64_t foreground_group = 0;
  std::int64_t flags = 0;
  std::int64_t minor_faults = 0;
  std::int64_t major_faults = 0;
  std::int64_t cpu_ticks = 0;
  std::int64_t children_cpu_ticks = 0;
  std::int64_t priority = 0;  // 20 for nice 0
  std::int64_t nice = 0;
  std::int64_t threads = 0;
  std::int64_t start_ticks = 0;
  std::int64_t virtual_bytes = 0;
  // The kernel does not add up its per-core counts for this value. It is only used to notice a change.
  std::int64_t rough_resident_pages = 0;
  std::int64_t code_bytes = 0;
  std::int64_t cpu = 0;
  std::int64_t real_time_priority = 0;
  std::int64_t policy = 0;

  bool is_kernel_thread() const { return (flags & kKernelThreadFlag) != 0; }
  bool operator==(const Stat&) const = default;
};

struct Memory {
  std::int64_t resident_bytes = 0;
  std::int64_t shared_bytes = 0;
  std::int64_t data_bytes = 0;  // with the stack
};

// The places of the ids on the Uid and Gid lines of `status`.
enum IdKind { kReal, kEffective, kSaved, kFileSystem };

struct Status {
  std::array<std::uint32_t, 4> users{};
  std::array<std::uint32_t, 4> groups{};
  Memory memory;
  std::int64_t locked_bytes = 0;
  std::int64_t swapped_bytes = 0;
  std::uint64_t pending_for_thread = 0;
  std::uint64_t pending_for_process = 0;
  std::uint64_t blocked = 0;
  std::uint64_t ignored = 0;
  std::uint64_t caught = 0;
  std::optional<std::int64_t> voluntary;
  std::optional<std::int64_t> involuntary;
  std::string affinity;
};

// The counters of one thread. One that the kernel does not keep is nullopt.
struct Counters {
  std::optional<std::int64_t> running_ns;
  std::optional<std::int64_t> queued_ns;
  std::optional<std::int64_t> runs;
  std::optional<std::int64_t> voluntary;
  std::optional<std::int64_t> involuntary;
  std::optional<std::int64_t> migrations;
};

// The period over which rates are taken. It is the time since the previous scan or, in a single scan, the
// task's whole life.
struct Period {
  Nanos length = 0;
  std::optional<std::int64_t> cpu_ticks;
  Counters gained;
  // For a process: whether threads that have ended ran for so long that the living threads do not represent
  // it.
  bool lacks_ended_threads = false;
  // Whether the thread was runnable throughout and never ran. A single reading cannot tell.
  std::optional<bool> starved = {};
};

struct Task {
  bool is_thread() const { return owner != nullptr; }
  const Task& process() const { return is_thread() ? *owner : *this; }
  // Returns the threads whose scheduling figures add up to this row's.
  std::span<const Task> members() const { return is_thread() ? std::span(this, 1) : std::span(threads); }

  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  const Task* owner = nullptr;
  std::vector<Task> threads;

  Stat stat;
  std::uint32_t user = 0;  // these two are the effective ones
  std::uint32_t group = 0;
  Memory memory;
  std::unique_ptr<Status> status;
  std::string command_line;  // raw, with its zero bytes
  std::string wait_channel;
  std::string cgroups;
  std::string executable;
  Counters counters;
  std::vector<std::optional<std::int64_t>> sched;  // as `sched_lines` lists them
  Period period;
  // For a process: its running time, including that of ended threads, and Period::lacks_ended_threads for its
  // whole life.
  Nanos running_ns = 0;
  bool lacks_ended_threads = false;

  // These are kept from one scan to the next.
  Needs known = 0;
  Descriptor stat_file;
  Nanos read_at = 0;
  std::optional<Nanos> cpu_clock;  // before its threads were read
  std::optional<Nanos> cpu_clock_after;
  // The time in a run queue that we have reported, but that the kernel has not added to its total yet.
  Nanos unbooked_wait = 0;
};

}  // namespace schedwhy::process
