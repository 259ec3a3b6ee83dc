#pragma once

#include <array>
#include <optional>

#include "base/descriptor.hpp"
#include "event/thread_info.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {

// Reads the counters of one thread repeatedly, as cheaply as possible.
class ThreadFiles {
 public:
  static constexpr std::size_t kDescriptors = 3;
  enum class Keep : bool { closed, open };
  enum class Change : std::uint8_t { none, some, vanished };

  ThreadFiles(std::uint32_t pid, std::uint32_t tid, Keep keep);

  // This costs only one read if the thread has not run since the last call.
  Change refresh();

  // These give the values at the last refresh that found a change.
  const KernelCounters& counters() const { return counters_; }
  const ProcStat& stat() const { return stat_; }
  bool keeps_open() const { return keep_ == Keep::open; }

 private:
  enum File : std::uint8_t { kSchedstat, kStat, kSched };
  using Buffer = std::array<char, 4096>;

  std::string_view read(File file, Buffer& buffer);
  KernelCounters read_counts(Buffer& buffer);

  std::string folder_;
  Keep keep_;
  std::array<Descriptor, kDescriptors> files_;  // by File
  std::optional<ProcSchedstat> times_;
  KernelCounters counters_;
  ProcStat stat_;
};

}  // namespace schedwhy
