#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace schedwhy {

// A running process that is not our child.
class WatchedProcess {
 public:
  // A thread's id stands for its process.
  static Result<WatchedProcess> find(std::uint32_t id);

  std::uint32_t pid() const { return pid_; }
  bool has_exited() const;

 private:
  std::uint32_t pid_ = 0;
  Descriptor handle_;  // none before Linux 5.3
};

// The main thread, or the oldest other one if that has exited. Nothing if none lives, or /proc hides them.
std::optional<std::uint32_t> living_thread_of(std::uint32_t pid);

// The folder of /proc that shows the memory, open files, root and namespaces of a process. /proc/PID does so
// only until the main thread exits. Unlike /proc/PID/task/TID, /proc/TID also has map_files.
std::string proc_folder_of(std::uint32_t pid);

// With that of its threads that have ended. Anyone may ask, and it costs a tenth of reading a file of /proc.
std::optional<Nanos> process_running_time(std::uint32_t pid);

}  // namespace schedwhy
