#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/cpu_set.hpp"
#include "base/time.hpp"

namespace schedwhy {

// Unique in a trace, unlike a tid, and dense, so that it can index an array.
using ThreadId = std::uint32_t;

// What can hold a core, besides a thread.
constexpr ThreadId kIdle = 0;
constexpr ThreadId kUnseen = 1;      // something that the source does not show
constexpr ThreadId kUnswitched = 2;  // whatever the core's next switch takes off it
constexpr ThreadId kOffline = 3;     // nothing: the core is unplugged
constexpr ThreadId kFirstThread = 4;

constexpr bool is_thread(ThreadId id) { return id >= kFirstThread; }

struct Priority {
  static constexpr std::uint8_t kUnknown = 0xff;
  // On the kernel's scale, -1 is deadline, 0 to 99 are real time, and 100 to 139 are the nice values.
  static constexpr int kFirstNormal = 100;
  static constexpr int kNiceZero = 120;
  static constexpr int kLowest = 139;

  // The kernel's effective priority plus one: 0 deadline, 1 to 100 real time, 101 to 140 normal.
  std::uint8_t level = kUnknown;
  std::uint8_t policy = kUnknown;  // SCHED_OTHER, SCHED_FIFO, ...

  static constexpr Priority of(int kernel_priority, int policy = kUnknown) {
    return {static_cast<std::uint8_t>(kernel_priority + 1), static_cast<std::uint8_t>(policy)};
  }
  int kernel_priority() const { return level - 1; }
  bool is_real_time() const { return level <= kFirstNormal; }  // deadline too
  bool is_deadline() const { return level == 0; }
  bool is_normal() const { return level > kFirstNormal && level != kUnknown; }
  std::uint32_t packed() const { return level | policy << 8; }
  static Priority unpack(std::uint32_t bits) {
    return {static_cast<std::uint8_t>(bits), static_cast<std::uint8_t>(bits >> 8)};
  }
  bool operator==(const Priority&) const = default;
};

// Who a thread is, as last seen. Numbers that are 0, and empty texts and sets, were not seen.
struct ThreadInfo {
  std::uint32_t process = 0;  // unique in the trace, unlike a pid
  // As the recorder's pid namespace numbers them. 0 for a thread outside it.
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint32_t former_tid = 0;  // before an exec gave it the leader's tid
  // As the thread itself sees them, when it lives in a nested pid namespace.
  std::uint32_t container_pid = 0;
  std::uint32_t container_tid = 0;
  std::string name;  // untrusted bytes
  std::string cgroup;
  CpuSet affinity;
  Priority priority;
  bool target = false;
  bool kernel = false;
  bool recorder = false;
  CpuSet cpuset = {};  // read only where the affinity leaves out a core

  bool operator==(const ThreadInfo&) const = default;
};

// What decides where a thread may run, and for how long.
struct Settings {
  CpuSet affinity;
  CpuSet cpuset;
  std::string cgroup;

  static Settings of(const ThreadInfo& thread) { return {thread.affinity, thread.cpuset, thread.cgroup}; }
  bool operator==(const Settings&) const = default;
};

// The kernel's own totals for a thread since its birth.
struct KernelCounters {
  std::optional<std::int64_t> running_ns;
  std::optional<std::int64_t> queued_ns;
  std::optional<std::int64_t> voluntary;
  std::optional<std::int64_t> involuntary;
  std::optional<std::int64_t> migrations;

  bool operator==(const KernelCounters&) const = default;
};

// The part of a rare event that does not fit the fixed record.
struct ThreadNote {
  ThreadInfo thread;
  KernelCounters counters;
  std::string path;  // of an exec; untrusted bytes

  bool operator==(const ThreadNote&) const = default;
};

}  // namespace schedwhy
