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
  // `id` may also be the id of any thread of the process.
  static Result<WatchedProcess> find(std::uint32_t id);

  std::uint32_t pid() const { return pid_; }
  bool has_exited() const;

 private:
  std::uint32_t pid_ = 0;
  Descriptor handle_;  // a pidfd, from Linux 5.3
};

// Returns the main thread, or the oldest other thread if the main one has exited. Returns nullopt if no
// thread is alive, or if /proc hides them.
std::optional<std::uint32_t> living_thread_of(std::uint32_t pid);

// Returns the folder of /proc that shows the memory, open files, root and namespaces of a process. /proc/PID
// does so only until the main thread exits. After that we use /proc/TID, which unlike /proc/PID/task/TID also
// has map_files.
std::string proc_folder_of(std::uint32_t pid);

// This includes the time of threads that have ended. It needs no permission, and costs a tenth as much as
// reading a file of /proc.
std::optional<Nanos> process_running_time(std::uint32_t pid);

}  // namespace schedwhy
