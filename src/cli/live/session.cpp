#include "cli/live/session.hpp"

#include <csignal>

#include "cli/arguments.hpp"
#include "cli/live/progress.hpp"

namespace schedwhy::cli {

Option LiveOptions::source_option() {
  Option option{"--source",
                "NAME",
                "Where the events come from. The default takes the best that works.",
                &source,
                {"auto"}};
  for (const SourceKind& kind : source_kinds()) option.choices.emplace_back(kind.name);
  return option;
}

Option LiveOptions::buffer_option() {
  return {"--buffer-size", "SIZE",
          "The kernel's buffer for each core, like 16M. Raise it if events are lost.", &buffer_size};
}

Result<std::unique_ptr<Session>> Session::prepare(const LiveOptions& options) {
  std::unique_ptr<Session> session(new Session(options, TRY(Signals::take_over())));
  CaptureOptions& capture = session->capture_;
  if (options.duration) {
    session->duration_ = TRY(value_of("-d", parse_duration(*options.duration)));
    if (session->duration_ == 0) return usage_error("-d: the duration must be more than 0, like 1s.");
  }
  if (options.buffer_size) capture.buffer_bytes = TRY(parse_buffer_size(*options.buffer_size));
  for (const std::uint32_t id : TRY(parse_pids("-p", options.pids))) {
    capture.pids.push_back(session->processes_.emplace_back(TRY(WatchedProcess::find(id))).pid());
  }
  for (const std::string& path : options.cgroups) capture.cgroups.push_back(TRY(find_live_cgroup(path)));
  capture.follows_command = !options.command.empty() && !options.whole_system && !capture.has_targets();

  session->priority_.emplace();
  session->opened_ = TRY(open_source(options.source.value_or("auto"), capture));
  return session;
}

Result<> Session::start(int fd, const std::string& name) {
  recording_ =
      TRY(Recording::start(std::move(opened_.source), fd, name,
                           capture_.follows_command ? options_.command : std::vector<std::string>()));
  if (!opened_.notice.empty()) say(opened_.notice);
  say_warnings();
  if (!options_.command.empty()) TRY(start_command());
  return Ok{};
}

Result<> Session::start_command() {
  priority_.reset();  // or the command would inherit it
  child_ = TRY(Child::fork(options_.command, options_.keep_root ? std::nullopt : sudo_user()));
  priority_.emplace();
  if (capture_.follows_command) TRY(recording_->source().follow(child_->pid()));
  return child_->release();
}

void Session::say_warnings() {
  for (const std::string& warning : recording_->source().take_warnings()) say(warning);
}

bool Session::targets_have_exited() const {
  if (child_ && child_->has_exited()) return true;
  return !processes_.empty() && capture_.cgroups.empty() &&
         std::ranges::all_of(processes_, &WatchedProcess::has_exited);
}

Result<Nanos> Session::record_until_done() {
  const Nanos deadline = duration_ ? recording_->info().start + *duration_ : kEndOfTime;
  Progress progress(child_.has_value());
  for (Nanos next_poll = monotonic_now() + Source::kPollPeriod;;) {
    if (!options_.quiet) progress.update(*recording_);
    stop_request_ = signals_.wait(std::min(next_poll, deadline) - monotonic_now());
    const bool done = stop_request_ || targets_have_exited();
    const Nanos now = monotonic_now();
    if (done || now >= deadline) return std::min(now, deadline);
    if (now < next_poll) continue;
    TRY(recording_->poll());
    next_poll = now + recording_->source().poll_period();
    priority_->adapt(recording_->source().backlog());
  }
}

Result<> Session::run() {
  const Result<Nanos> end = record_until_done();
  Result<> outcome = end ? recording_->finish(*end) : end.error();
  say_warnings();
  stop_recording();
  if (!command_is_running()) return outcome;
  if (stop_request_) {
    if (!stop_request_->from_terminal) child_->signal(stop_request_->number);
  } else if (end) {
    if (capture_.follows_command && !options_.quiet) say("The time is up: ending the command with SIGTERM.");
    child_->signal(SIGTERM);
    ended_command_ = true;
  }
  return outcome;
}

void Session::stop_recording() {
  recording_.reset();
  priority_.reset();
}

int Session::wait_for_command() {
  stop_recording();
  if (!child_) return 0;
  const bool asked_to_end = ended_command_ || stop_request_;
  const Nanos patience = monotonic_now() + 2 * kSecond;
  for (bool explained = !asked_to_end; !child_->has_exited();) {
    if (const auto request = signals_.wait(kSecond)) {
      if (!request->from_terminal) child_->signal(request->number);
      if (asked_to_end) return 128 + request->number;
    }
    if (monotonic_now() >= patience && !std::exchange(explained, true)) {
      say("The trace is saved. Waiting for the command to exit; Ctrl-C stops waiting.");
    }
  }
  const int status = child_->reap();
  return ended_command_ && status == 128 + SIGTERM ? 0 : status;
}

}  // namespace schedwhy::cli
