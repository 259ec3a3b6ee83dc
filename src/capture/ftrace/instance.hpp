#pragma once

#include <optional>
#include <vector>

#include "base/cpu_set.hpp"
#include "sys/unshared_descriptor.hpp"

namespace schedwhy {

// A trace buffer of our own, with its own clock, options and events. The destructor removes it.
class FtraceInstance {
 public:
  // It traces nothing yet. Also removes the instances of copies that were killed.
  static Result<std::unique_ptr<FtraceInstance>> create();
  FtraceInstance(const FtraceInstance&) = delete;
  ~FtraceInstance();

  std::optional<std::string> read(const std::string& file) const;

  // Opens a pipe of raw pages for each core that can ever be plugged in.
  Result<> open_pipes(std::size_t cpu_slots);
  // -1 for a number that no core can have.
  int pipe(CpuId cpu) const { return pipes_[cpu].get(); }

  // `events` are like "sched/sched_switch". All begin at the same moment.
  Result<> start(const std::vector<std::string>& events, std::size_t buffer_bytes);
  Result<> stop() { return write("tracing_on", "0"); }
  // In place of `start`: takes a copy of what is written to the top-level trace_marker, from Linux 6.16 on.
  Result<> copy_markers(std::size_t buffer_bytes);

  // The events that this core never wrote, of which no page tells.
  std::uint64_t dropped(CpuId cpu) const;

 private:
  explicit FtraceInstance(Descriptor instances) : instances_(std::move(instances)) {}

  Result<> claim_folder();
  Descriptor open(const std::string& file, int flags) const;
  Result<> write(const std::string& file, std::string_view value) const;

  Descriptor instances_;
  std::string name_;
  UnsharedDescriptor claim_;        // the kernel refuses to remove an instance while one of its files is open
  UnsharedDescriptor free_buffer_;  // closing it, as our death does, stops the tracing and frees the memory
  std::vector<UnsharedDescriptor> pipes_;
};

}  // namespace schedwhy
