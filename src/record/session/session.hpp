#pragma once

#include "record/privileged/capture.hpp"
#include "record/session/child.hpp"
#include "record/session/consumer.hpp"
#include "record/session/session_options.hpp"
#include "record/session/signals.hpp"
#include "sys/process.hpp"

namespace schedwhy {

// One capture, from the checks before it to the exit of its command.
class Session {
 public:
  // A consumer that does more than save the events should run without root. With `given_up`, a deputy
  // captures, and `start` ends by giving root up.
  enum class Root : std::uint8_t { kept, given_up };

  // Finds the targets and opens the source. Nothing is recorded or started yet.
  static Result<std::unique_ptr<Session>> prepare(SessionOptions options, Root root = Root::kept);

  // Starts the source, the consumer and then the command. The consumer must live until `run` has returned.
  Result<> start(Consumer& consumer);
  // The same, for a recording to a file. `name` is the file's, for messages.
  Result<> start(int fd, const std::string& name);
  // Feeds the consumer until it is done, the time is up, the targets have exited or the user interrupts.
  Result<> run();
  // After `run`: waits for work that is left, such as output to a slow reader. Returns false if the user
  // interrupts. If an interruption is what ended the capture, it waits for `grace` at most.
  bool wait_until(const std::function<bool()>& finished, Nanos grace);
  bool interrupted() const { return stop_request_.has_value(); }
  bool command_is_running() const { return child_ && !child_->has_exited(); }
  // Returns the command's exit status. If the capture has failed, the command runs on until it ends by
  // itself.
  int wait_for_command();
  // The same, but if `outcome` is an error, it tells the user first, and does not return 0.
  int conclude(const Result<>& outcome);

 private:
  Session(SessionOptions options, Signals signals)
      : options_(std::move(options)), signals_(std::move(signals)) {}

  Result<> start_command();
  // Returns the time at which the trace should end.
  Result<Nanos> capture_until_done();
  Result<> wait_for_input(Nanos until);
  Result<> finish(Nanos end);
  Result<> deliver(const Batch& batch);
  bool targets_have_exited() const;
  void warn(const std::string& warning);
  void pass_on_warnings();
  void stop_capture();

  SessionOptions options_;
  Signals signals_;
  bool gives_up_root_ = false;
  std::string about_targets_;
  std::vector<WatchedProcess> processes_;
  std::unique_ptr<Capture> capture_;
  std::unique_ptr<Consumer> own_consumer_;
  Consumer* consumer_ = nullptr;
  Nanos start_ = 0;
  Nanos watermark_ = 0;
  Nanos next_warnings_ = 0;
  std::optional<Child> child_;
  std::optional<Signals::Received> stop_request_;
  bool ended_command_ = false;
};

}  // namespace schedwhy
