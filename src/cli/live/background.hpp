#pragma once

#include <functional>
#include <thread>

#include "base/result.hpp"

namespace schedwhy::cli {

// A thread that takes no signal, so that all of them reach the session's loop.
Result<std::thread> start_thread(std::function<void()> work);

// For the calling thread, which may have inherited the priority that keeps the capture going.
void step_down_to(int nice);

}  // namespace schedwhy::cli
