#pragma once

#include <memory>

#include "capture/companion.hpp"

namespace schedwhy::sampling {

class CodeReader;

struct SamplerOptions {
  std::uint32_t frequency = 999;
  std::uint32_t stack_bytes = 32768;  // to copy and unwind; 0 follows frame pointers instead
  Wanted off_core = Wanted::if_possible;
  std::shared_ptr<CodeReader> reader = {};
};

// Adds samples of the targets' stacks to a capture. Their symbols are read when it has ended.
Result<std::unique_ptr<Companion>> open_sampler(const SamplerOptions& sampler, EventStream& stream,
                                                const CaptureOptions& capture);

}  // namespace schedwhy::sampling
