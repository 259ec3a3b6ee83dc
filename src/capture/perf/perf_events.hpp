#pragma once

#include <unordered_set>

#include "capture/proc/target_processes.hpp"
#include "sys/perf_event.hpp"
#include "sys/unshared_descriptor.hpp"

namespace schedwhy {

// A buffer for each core, and an event for each watched thread on each of them.
class PerfEvents {
 public:
  // The buffers are as large as the limit on locked memory allows.
  static Result<PerfEvents> create(const CaptureOptions& options, std::size_t cpu_slots);

  // Returns false for a thread that has exited.
  Result<bool> watch_thread(std::uint32_t pid, std::uint32_t tid);
  // Watches every thread of the targets, including those that start during this call.
  Result<Attached> watch_targets(const CaptureOptions& options);
  bool watches(std::uint32_t tid) const { return tids_.contains(tid); }
  void stop() { events_.clear(); }

  const std::vector<PerfBuffer>& buffers() const { return buffers_; }
  // Set if the buffers are smaller than they should be.
  const std::optional<std::string>& warning() const { return warning_; }

 private:
  Result<> watch_process(std::uint32_t pid);
  // Whether one more thread fits the limit on open files.
  Result<> check_room() const;

  std::vector<PerfBuffer> buffers_;
  std::vector<UnsharedDescriptor> events_;
  std::unordered_set<std::uint32_t> tids_;
  std::optional<std::string> warning_;
  std::size_t descriptor_limit_ = 0;
};

}  // namespace schedwhy
