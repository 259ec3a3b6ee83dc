#pragma once

#include "export/formats.hpp"

namespace schedwhy::exports {

// After this call, reading the file gives only what may be sent to someone else. Every format reads it in
// this state, so none can leak what is taken out here. docs/export.md says what stays.
// Times, states and thread ids do not change, so the selection still fits. `host` replaces the machine's
// name.
Result<> redact(store::TraceFile& file, const Selection& selection, const std::optional<std::string>& host);

}  // namespace schedwhy::exports
