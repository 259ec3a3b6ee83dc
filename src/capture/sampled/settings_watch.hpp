#pragma once

#include "capture/auxiliary_source.hpp"

namespace schedwhy {

// Samples what can keep the targets off a core: their affinity, cpuset and cgroup, and that group's quota.
Result<std::unique_ptr<AuxiliarySource>> open_settings_watch(EventStream& stream,
                                                             const CaptureOptions& options);

}  // namespace schedwhy
