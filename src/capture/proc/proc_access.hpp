#pragma once

#include <cstdint>
#include <vector>

#include "base/result.hpp"

// What /proc will show us, and the words for when it does not.

namespace schedwhy {

// Fails if /proc is missing, or numbers the processes of another pid namespace.
Result<> check_proc();
// The same, or if the process is hidden or has exited.
Result<> check_visible(std::uint32_t pid);
// Whether /proc keeps other users' processes from us.
bool proc_hides_others();

Error exited_during_attach(std::uint32_t pid);

std::vector<std::uint32_t> list_threads(std::uint32_t pid);
// Whether the thread is gone, or on its way out. A hidden thread has not ended until it is reaped.
bool has_ended(std::uint32_t pid, std::uint32_t tid);

}  // namespace schedwhy
