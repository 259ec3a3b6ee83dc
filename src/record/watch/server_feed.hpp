#pragma once

#include "base/descriptor.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy {

// The recent past of a capture, as a complete trace file in memory.
struct RecentTraceFile {
  Descriptor file;
  bool is_last = false;  // the capture has ended
};
// Waits for the next one. It returns nothing once the capturing process has gone.
using NextTraceFile = std::function<std::optional<RecentTraceFile>()>;

struct ServerPlan {
  Nanos span = 0;  // how much of the past each file holds
  // Runs in the server's process, after that has given up its privileges.
  std::function<void(const NextTraceFile&)> serve;
  // These two run in the capturing process: after the fork, and once the command has started. Neither runs at
  // the capture's raised priority.
  std::function<void()> on_forked;
  std::function<void()> on_ready;
};

// Captures in this process, and keeps sending the recent past to a forked server that has no privileges.
// After the capture, the server runs on until the user interrupts. Returns the exit status.
Result<int> capture_for_server(SessionOptions options, const ServerPlan& plan);

}  // namespace schedwhy
