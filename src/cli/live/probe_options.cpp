#include "cli/live/probe_options.hpp"

#include <algorithm>

namespace schedwhy::cli {
namespace {

Result<> add_requests(std::string_view option, MarkOrigin origin, const std::vector<std::string>& values,
                      std::vector<ProbeRequest>& requests) {
  for (const std::string& value : values) {
    ProbeRequest request = TRY(value_of(option, ProbeRequest::parse(origin, value)));
    if (std::ranges::find(requests, request) == requests.end()) requests.push_back(std::move(request));
  }
  return Ok{};
}

}  // namespace

Option ProbeOptions::function_option() {
  return {"--mark-function", "[BINARY:]SYMBOL",
          "Start a frame at each call of this function, like Game::update. With @end after it, end one.",
          &functions};
}

Option ProbeOptions::usdt_option() {
  return {"--mark-usdt", "PROVIDER:NAME",
          "End a frame at this USDT probe, or start one with @start. BINARY: may come first.", &usdts};
}

Option ProbeOptions::syscall_option() {
  return {"--mark-syscall", "NAME", "End a frame at this system call, or start one with @start. Needs root.",
          &syscalls};
}

Option ProbeOptions::ftrace_option() {
  return {"--mark-ftrace", "",
          "Keep what the targets write to ftrace's trace_marker, as --source ftrace does where it can.",
          &ftrace};
}

Result<std::vector<ProbeRequest>> ProbeOptions::parse() const {
  std::vector<ProbeRequest> requests;
  TRY(add_requests("--mark-function", MarkOrigin::function, functions, requests));
  TRY(add_requests("--mark-usdt", MarkOrigin::usdt, usdts, requests));
  TRY(add_requests("--mark-syscall", MarkOrigin::syscall, syscalls, requests));
  return requests;
}

}  // namespace schedwhy::cli
