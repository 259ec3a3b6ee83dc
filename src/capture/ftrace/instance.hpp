#pragma once

#include <optional>
#include <vector>

#include "base/cpu_set.hpp"
#include "sys/unshared_descriptor.hpp"

namespace schedwhy {

// A trace buffer of our own, with its own clock, options and events. The destructor removes it.
class FtraceInstance {
 public:
  // The new instance traces nothing yet. This also removes the instances that killed recorders have left
  // behind.
  static Result<std::unique_ptr<FtraceInstance>> create();
  FtraceInstance(const FtraceInstance&) = delete;
  ~FtraceInstance();

  std::optional<std::string> read(const std::string& file) const;

  // Opens a pipe of raw pages for each core that can ever be plugged in.
  Result<> open_pipes(std::size_t cpu_slots);
  // Returns -1 for a number that no core can have.
  int pipe(CpuId cpu) const { return pipes_[cpu].get(); }

  // `events` are like "sched/sched_switch". They all start at the same moment.
  Result<> start(const std::vector<std::string>& events, std::size_t buffer_bytes);
  Result<> stop() { return write("tracing_on", "0"); }
  // Call this instead of `start` to get a copy of what is written to the top-level trace_marker. It needs
  // Linux 6.16.
  Result<> copy_markers(std::size_t buffer_bytes);

  // Counts the events that this core could not write. The pages carry no sign of these.
  std::uint64_t dropped(CpuId cpu) const;

 private:
  explicit FtraceInstance(Descriptor instances) : instances_(std::move(instances)) {}

  Result<> claim_folder();
  Descriptor open(const std::string& file, int flags) const;
  Result<> write(const std::string& file, std::string_view value) const;

  Descriptor instances_;
  std::string name_;
  // The kernel refuses to remove an instance while one of its files is open, so this protects ours from other
  // recorders.
  UnsharedDescriptor claim_;
  // Closing this stops the tracing and frees the memory. That also happens if we are killed.
  UnsharedDescriptor free_buffer_;
  std::vector<UnsharedDescriptor> pipes_;
};

}  // namespace schedwhy
