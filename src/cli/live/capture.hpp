#pragma once

#include <sys/types.h>

#include "cli/live/live_options.hpp"

namespace schedwhy::cli {

// All of a session that needs privileges: a Source with its probes, and power over the command.
class Capture {
 public:
  struct Pace {
    Nanos poll_period = Source::kPollPeriod;
    double backlog = 0;
  };

  virtual ~Capture() = default;

  // As those of a Source.
  virtual Result<TraceInfo> start() = 0;
  virtual Result<> poll(const BatchSink& sink) = 0;
  virtual Result<> stop(const BatchSink& sink) = 0;
  virtual Pace pace() const = 0;
  virtual std::vector<std::string> take_warnings() = 0;

  // The command, which is waiting to call exec.
  virtual Result<> take_command(pid_t pid) = 0;
  // After each SIGCHLD, since the command may be held as it is loaded.
  virtual void serve_command() = 0;
  virtual void signal_command(int number) = 0;

  // Undoes all in the kernel. Only `signal_command` works from then on.
  virtual void close() = 0;
};

// `is_parent`: whether this process is going to fork the command.
Result<std::unique_ptr<Capture>> open_capture(const LiveOptions& live, CaptureOptions options,
                                              bool is_parent = true);
// In a process of its own, so that ours can give up root. It passes on no stacks.
Result<std::unique_ptr<Capture>> open_capture_in_deputy(const LiveOptions& live, CaptureOptions options);

}  // namespace schedwhy::cli
