#pragma once

#include <sys/types.h>

#include "record/session/session_options.hpp"

namespace schedwhy {

// The part of a session that needs privileges: a Source with its probes, the right to signal the command,
// and the recorder's priority. The calling thread works in short steps from `start` to `close`.
class Capture {
 public:
  struct Pace {
    Nanos poll_period = Source::kPollPeriod;
    Nanos named_until = 0;  // See Consumer::set_named_until.
  };

  virtual ~Capture() = default;

  // These five do what those of a Source do.
  virtual Result<TraceInfo> start() = 0;
  virtual Result<> poll(const BatchSink& sink) = 0;
  virtual Result<> stop(const BatchSink& sink) = 0;
  virtual Pace pace() const = 0;
  virtual std::vector<std::string> take_warnings() = 0;

  // Call it while the command is waiting to call exec.
  virtual Result<> take_command(pid_t pid) = 0;
  // Call it after each SIGCHLD. It resumes a command that ptrace has stopped while it is being loaded.
  virtual void serve_command() = 0;
  virtual void signal_command(int number) = 0;

  // Removes all that the capture has put into the kernel. Only `signal_command` works from then on.
  virtual void close() = 0;
};

// `is_parent` says whether this process is going to fork the command.
Result<std::unique_ptr<Capture>> open_capture(const SessionOptions& session, CaptureOptions options,
                                              bool is_parent = true);
// The same in a process of its own, so that ours can give up root.
Result<std::unique_ptr<Capture>> open_capture_in_deputy(const SessionOptions& session,
                                                        CaptureOptions options);

}  // namespace schedwhy
