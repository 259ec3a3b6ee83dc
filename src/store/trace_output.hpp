#pragma once

#include "store/blocks.hpp"
#include "sys/output_rules.hpp"

namespace schedwhy {

// The rules for the output file of every recording, whether by record, check, the terminal view or the
// library.
inline OutputRules recording_rules() { return {.writer = "record", .signature = store::kSignature}; }

// An export in our own format has the same signature as a recording. So only the stamp on the file shows that
// an export wrote it.
inline OutputRules export_rules(bool is_own_format) {
  return {.writer = "export", .signature = is_own_format ? store::kSignature : "", .needs_stamp = true};
}

}  // namespace schedwhy
