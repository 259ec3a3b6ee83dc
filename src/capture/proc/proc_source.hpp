#pragma once

#include "capture/source.hpp"

namespace schedwhy {

Result<std::unique_ptr<Source>> open_proc_source(const CaptureOptions& options);

}  // namespace schedwhy
