#pragma once

#include "capture/sources.hpp"
#include "cli/command.hpp"
#include "cli/live/child.hpp"
#include "cli/live/own_priority.hpp"
#include "cli/live/signals.hpp"
#include "pipeline/recording.hpp"
#include "sys/process.hpp"

namespace schedwhy::cli {

// The options of every command that captures.
struct LiveOptions {
  Option source_option();
  Option buffer_option();

  Argument source;
  Argument duration;
  Argument buffer_size;
  std::vector<std::string> pids;
  std::vector<std::string> cgroups;
  std::vector<std::string> command;
  bool whole_system = false;
  bool keep_root = false;
  bool quiet = false;
};

// One recording, from the checks before it to the exit of its command.
class Session {
 public:
  // Checks the options and opens the source. Nothing is recorded or started yet.
  static Result<std::unique_ptr<Session>> prepare(const LiveOptions& options);

  // Starts the recording, then the command. `name` is the file's, for messages.
  Result<> start(int fd, const std::string& name);
  // Records until the time is up, the targets have exited or the user interrupts.
  Result<> run();
  bool command_is_running() const { return child_ && !child_->has_exited(); }
  // The command's exit status. After a failure of ours it runs on until it ends by itself.
  int wait_for_command();

 private:
  Session(const LiveOptions& options, Signals signals) : options_(options), signals_(std::move(signals)) {}

  Result<> start_command();
  // Returns the time at which the trace should end.
  Result<Nanos> record_until_done();
  bool targets_have_exited() const;
  void say_warnings();
  void stop_recording();

  LiveOptions options_;
  Signals signals_;
  CaptureOptions capture_;
  std::optional<Nanos> duration_;
  std::vector<WatchedProcess> processes_;
  std::optional<OwnPriority> priority_;
  OpenedSource opened_;
  std::unique_ptr<Recording> recording_;
  std::optional<Child> child_;
  std::optional<Signals::StopRequest> stop_request_;
  bool ended_command_ = false;
};

}  // namespace schedwhy::cli
