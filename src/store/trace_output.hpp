#pragma once

#include "store/blocks.hpp"
#include "sys/output_rules.hpp"

namespace schedwhy {

// For every trace that is recorded, whether by record, check, the terminal view or the library.
inline OutputRules recording_rules() { return {.writer = "record", .signature = store::kSignature}; }

// An export in our own format looks like a recording, so only its stamp makes it an export.
inline OutputRules export_rules(bool is_own_format) {
  return {.writer = "export", .signature = is_own_format ? store::kSignature : "", .needs_stamp = true};
}

}  // namespace schedwhy
