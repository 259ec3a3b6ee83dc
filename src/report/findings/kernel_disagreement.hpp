#pragma once

#include <fmt/core.h>

#include "query/findings/kernel_disagreement.hpp"
#include "render/figures.hpp"
#include "report/findings/wording.hpp"
#include "report/mention.hpp"

namespace schedwhy {

inline std::string compare_with_kernel(const KernelDisagreement& found) {
  using Figure = KernelDisagreement::Figure;
  if (found.figure == Figure::running_time) {
    return fmt::format("it shows {} on a core, and the kernel counted {}. {}", format_duration(found.ours),
                       format_duration(found.kernels),
                       found.ours > found.kernels
                           ? "The kernel can leave out time that a hypervisor or interrupts took."
                           : "Trust the kernel's time.");
  }
  return fmt::format("it shows {}, and the kernel counted {}. Trust the kernel's count.",
                     found.figure == Figure::switches ? format_quantity(found.ours, "switch", "switches")
                                                      : format_quantity(found.ours, "migration"),
                     found.kernels);
}

inline FindingWording wording_of(const TraceOutline& trace, const KernelDisagreement& found) {
  std::string text =
      fmt::format("The trace and the kernel disagree on {}: {}",
                  mention(trace.threads[found.thread.value_or(kUnseen)]), compare_with_kernel(found));
  if (found.more_threads > 0)
    text += fmt::format(" They also disagree on {}.", format_quantity(found.more_threads, "more thread"));
  return {"The kernel disagrees", text};
}

}  // namespace schedwhy
