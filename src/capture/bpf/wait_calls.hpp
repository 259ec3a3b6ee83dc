#pragma once

#include "decode/bpf_records.h"

namespace schedwhy {

// Says which WaitCall each system call is. Our numbers are the kernel's only in a 64-bit build.
void classify_calls(sw_settings& settings);

}  // namespace schedwhy
