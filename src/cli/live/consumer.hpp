#pragma once

#include <poll.h>

#include <vector>

#include "capture/source.hpp"
#include "cli/command.hpp"
#include "cli/live/child.hpp"

namespace schedwhy::cli {

// What a Session feeds. Every call comes from the session's one loop, so none may block: the kernel's buffers
// fill meanwhile. An error from any of them ends the capture.
class Consumer {
 public:
  virtual ~Consumer() = default;

  // In this order. `start` comes before the command runs.
  virtual Result<> start(const TraceInfo& info) = 0;
  virtual void on_command(pid_t /*pid*/) {}
  virtual Result<> add(const Batch& batch) = 0;
  // After the batches of each poll: the time to write or draw.
  virtual Result<> after_poll() { return Ok{}; }
  // The capture ends at this time. The last batches follow, and may reach past it.
  virtual void set_end(Nanos /*end*/) {}
  virtual Result<> finish() { return Ok{}; }

  // True ends the capture, and the command with SIGTERM. Asked whenever the loop wakes.
  virtual bool done() const { return false; }
  // Less than the source's own makes events arrive sooner. A source that samples keeps its pace.
  virtual Nanos poll_period() const { return Source::kPollPeriod; }

  // Asked once, before `start`. These signals are blocked from then on, and come to `on_signal`.
  virtual std::vector<int> signals() const { return {}; }
  virtual Result<> on_signal(int /*number*/) { return Ok{}; }
  // Asked before each wait. Those that are ready, or have failed, come to `on_ready`.
  virtual std::vector<pollfd> descriptors() const { return {}; }
  virtual Result<> on_ready(const pollfd& /*descriptor*/) { return Ok{}; }

  // Asked after `start`.
  virtual Redirection command_streams() const { return {}; }
  // What the user should know about the source, such as what a weaker one misses.
  virtual void warn(const std::string& warning) { say(warning); }
};

}  // namespace schedwhy::cli
