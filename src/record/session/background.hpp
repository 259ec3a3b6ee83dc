#pragma once

#include <functional>
#include <thread>

#include "base/result.hpp"

namespace schedwhy {

// Starts a thread with every signal blocked, so that all signals reach the session's loop.
Result<std::thread> start_thread(std::function<void()> work);

// Gives the calling thread the normal policy and this nice value. It may have inherited the raised priority
// of the capture.
void lower_own_priority(int nice);

}  // namespace schedwhy
