#pragma once

#include "store/blocks.hpp"
#include "sys/output_rules.hpp"

namespace schedwhy {

// For every trace that is recorded, whether by record, check, the terminal view or the library.
inline OutputRules recording_rules() { return {.writer = "record", .signature = store::kSignature}; }

}  // namespace schedwhy
