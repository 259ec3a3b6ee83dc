#pragma once

#include "decode/bpf_records.h"

namespace schedwhy {

// Fills in the WaitCall of each system call. Only a 64-bit build does so, because only there do our system
// call numbers match the kernel's.
void classify_calls(sw_settings& settings);

}  // namespace schedwhy
