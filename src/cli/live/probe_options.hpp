#pragma once

#include "capture/source.hpp"
#include "cli/command.hpp"

namespace schedwhy::cli {

// The options that put marks into programs that cannot be changed.
struct ProbeOptions {
  Option function_option();
  Option usdt_option();
  Option syscall_option();
  Option ftrace_option();

  bool any() const { return !functions.empty() || !usdts.empty() || !syscalls.empty() || ftrace; }
  // Looks the names up and prepares the probes. `capture` must know its targets, and its source must not be
  // open.
  Result<> apply_to(CaptureOptions& capture, const Argument& source,
                    const std::vector<std::string>& command) const;

  std::vector<std::string> functions;
  std::vector<std::string> usdts;
  std::vector<std::string> syscalls;
  bool ftrace = false;
};

}  // namespace schedwhy::cli
