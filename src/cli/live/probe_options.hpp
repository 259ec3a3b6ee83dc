#pragma once

#include "cli/command.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy::cli {

// The options that put marks into programs that cannot be changed.
struct ProbeOptions {
  Option function_option();
  Option usdt_option();
  Option syscall_option();
  Option ftrace_option();

  bool any() const { return !functions.empty() || !usdts.empty() || !syscalls.empty() || ftrace; }
  Result<std::vector<ProbeRequest>> parse() const;

  std::vector<std::string> functions;
  std::vector<std::string> usdts;
  std::vector<std::string> syscalls;
  bool ftrace = false;
};

}  // namespace schedwhy::cli
