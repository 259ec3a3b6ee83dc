#pragma once

#include "capture/auxiliary_source.hpp"

namespace schedwhy {

// Collects the markers of mark.h, the Python module and `schedwhy mark`.
Result<std::unique_ptr<AuxiliarySource>> open_mark_collector(EventStream& stream,
                                                             const CaptureOptions& options);

}  // namespace schedwhy
