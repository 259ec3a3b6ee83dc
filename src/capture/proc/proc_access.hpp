#pragma once

#include <cstdint>
#include <vector>

#include "base/result.hpp"

// Checks of what /proc lets us see, and the error messages for when it does not.

namespace schedwhy {

// Fails if /proc is missing, or numbers the processes of another pid namespace.
Result<> check_proc();
// Fails in the same cases, and also if the process is hidden or has exited.
Result<> check_visible(std::uint32_t pid);
// Whether /proc keeps other users' processes from us.
bool proc_hides_others();

Error exited_during_attach(std::uint32_t pid);

// Perf events reach only the threads and children that start after we attach, so attaching repeats until a
// pass finds nothing new. Only a chain of threads or processes that each start the next faster than we can
// attach would outlast this many passes.
constexpr int kMostAttachPasses = 4;

std::vector<std::uint32_t> list_threads(std::uint32_t pid);
// Whether the thread has gone or is exiting. A thread that /proc hides counts as ended only once it is
// reaped.
bool has_ended(std::uint32_t pid, std::uint32_t tid);

}  // namespace schedwhy
