#pragma once

#include <string>

#include "base/result.hpp"

namespace schedwhy {

// "none", "integrity" or "confidentiality". It is empty where the kernel does not say.
std::string lockdown_mode();

// Fails under the lockdown that keeps even root from tracing the kernel. The kernel's own errors then point
// elsewhere: a file is missing, or a BPF helper is unknown. `what` completes "which forbids".
Result<> check_not_locked_down(std::string_view what);

}  // namespace schedwhy
