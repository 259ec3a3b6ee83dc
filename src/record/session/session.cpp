#include "record/session/session.hpp"

#include <csignal>

#include "capture/proc/proc_access.hpp"
#include "capture/proc/target_processes.hpp"
#include "record/privileged/deputy.hpp"
#include "record/saving/trace_consumer.hpp"
#include "record/session/given_scheduling.hpp"
#include "sys/new_threads.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy {
namespace {

// A source sums up its troubles between two calls, so asking rarely keeps the warnings few.
constexpr Nanos kWarningPeriod = 10 * kSecond;
// Most commands exit within this time of a signal. After it, the user is told what we are waiting for.
constexpr Nanos kUsualExitTime = 2 * kSecond;
// `wait_until` looks at its condition at least this often.
constexpr Nanos kLongestPause = 100 * kMillisecond;

// Empty if there is nothing to say.
std::string message_about_targets(const SessionOptions& options, const CaptureOptions& capture) {
  if (capture.descendants != Descendants::all || capture.pids.empty()) return {};
  if (const Result<> proc = check_proc(); !proc)
    return proc.error().message + " Until then, -p misses the children that exist already.";
  if (options.quiet || !options.describe_targets) return {};
  const std::int64_t count = std::ssize(find_descendants(capture));
  return count == 0 ? std::string() : options.describe_targets(capture.pids, count);
}

}  // namespace

Result<std::unique_ptr<Session>> Session::prepare(SessionOptions wanted, Root root) {
  TRY(check_may_start_threads());
  Signals signals = TRY(Signals::take_over());
  std::unique_ptr<Session> session(new Session(std::move(wanted), std::move(signals)));
  const SessionOptions& options = session->options_;
  CaptureOptions capture;
  for (const std::uint32_t id : options.pids)
    capture.pids.push_back(session->processes_.emplace_back(TRY(WatchedProcess::find(id))).pid());
  capture.cgroups = options.cgroups;
  capture.follows_command = options.follows_command();
  capture.descendants = options.descendants;
  capture.buffer_bytes = options.buffer_bytes;
  capture.interrupts = options.interrupts;
  capture.anonymous_objects = options.anonymous_objects;
  capture.trace_marker = options.trace_marker;
  capture.reuse_ids_after = options.reuse_ids_after;
  session->about_targets_ = message_about_targets(options, capture);
  session->gives_up_root_ = root == Root::given_up && needs_deputies();

  GivenScheduling::remember();
  allow_short_steps();
  session->capture_ = TRY(session->gives_up_root_ ? open_capture_in_deputy(options, std::move(capture))
                                                  : open_capture(options, std::move(capture)));
  return session;
}

Result<> Session::start(int fd, const std::string& name) {
  own_consumer_ = std::make_unique<TraceConsumer>(fd, name, options_.progress.get(), options_.index);
  return start(*own_consumer_);
}

Result<> Session::start(Consumer& consumer) {
  consumer_ = &consumer;
  TRY(signals_.also_take(consumer.signals()));
  TraceInfo info = TRY(capture_->start());
  if (options_.check_source) TRY(options_.check_source(info));
  if (options_.follows_command()) info.command = options_.command;
  start_ = info.start;
  TRY(consumer.start(info));
  if (!about_targets_.empty()) warn(about_targets_);
  pass_on_warnings();
  if (!options_.command.empty()) TRY(start_command());
  return gives_up_root_ ? drop_privileges() : Ok{};
}

Result<> Session::start_command() {
  child_ = TRY(Child::fork(options_.command, options_.keep_root ? std::nullopt : sudo_user(),
                           consumer_->command_streams()));
  TRY(capture_->take_command(child_->pid()));
  consumer_->on_command(child_->pid());
  return child_->release([this] { capture_->serve_command(); });
}

void Session::warn(const std::string& warning) {
  consumer_->on_warning(warning);
  options_.tell(warning);
}

void Session::pass_on_warnings() {
  next_warnings_ = monotonic_now() + kWarningPeriod;
  for (const std::string& warning : capture_->take_warnings()) warn(warning);
}

bool Session::targets_have_exited() const {
  if (child_ && child_->has_exited()) return true;
  return !processes_.empty() && options_.cgroups.empty() &&
         std::ranges::all_of(processes_, &WatchedProcess::has_exited);
}

Result<> Session::deliver(const Batch& batch) {
  watermark_ = batch.watermark;
  return consumer_->add(batch);
}

Result<> Session::wait_for_input(Nanos until) {
  std::vector<pollfd> descriptors = consumer_->descriptors();
  if (const auto signal = signals_.wait(until - monotonic_now(), descriptors)) {
    if (signal->asks_to_stop()) {
      stop_request_ = signal;
    } else {
      TRY(consumer_->on_signal(signal->number));
    }
  }
  for (const pollfd& descriptor : descriptors) {
    if (descriptor.revents != 0) TRY(consumer_->on_ready(descriptor));
  }
  return Ok{};
}

Result<Nanos> Session::capture_until_done() {
  const Nanos deadline = options_.duration ? start_ + *options_.duration : kEndOfTime;
  const auto period = [&] {
    const Nanos own = capture_->pace().poll_period;
    const bool samples = own > Source::kPollPeriod;
    return samples ? own : std::min(own, consumer_->poll_period());
  };
  for (Nanos next_poll = monotonic_now() + std::min(period(), Source::kPollPeriod);;) {
    TRY(wait_for_input(std::min(next_poll, deadline)));
    capture_->serve_command();
    const bool done = stop_request_ || consumer_->done() || targets_have_exited();
    const Nanos now = monotonic_now();
    if (done || now >= deadline) return std::min(now, deadline);
    if (now < next_poll) continue;
    TRY(check_deputies());
    TRY(capture_->poll([this](const Batch& batch) { return deliver(batch); }));
    if (now >= next_warnings_) pass_on_warnings();
    consumer_->set_named_until(capture_->pace().named_until);
    TRY(consumer_->after_poll());
    next_poll = now + period();
  }
}

// The trace ends at `end`. If events after that have been delivered already, it ends just after those.
Result<> Session::finish(Nanos end) {
  consumer_->set_end(std::max({end, watermark_ + 1, start_}));
  TRY(capture_->stop([this](const Batch& batch) { return deliver(batch); }));
  return consumer_->finish();
}

Result<> Session::run() {
  const Result<Nanos> end = capture_until_done();
  const bool time_is_up = !consumer_->done();
  Result<> outcome = end ? finish(*end) : end.error();
  pass_on_warnings();
  stop_capture();
  if (!command_is_running()) return outcome;
  if (stop_request_) {
    if (!stop_request_->from_terminal) capture_->signal_command(stop_request_->number);
  } else if (end) {
    if (time_is_up && options_.follows_command() && !options_.quiet)
      options_.tell("The time is up: ending the command with SIGTERM.");
    capture_->signal_command(SIGTERM);
    ended_command_ = true;
  }
  return outcome;
}

void Session::stop_capture() {
  capture_->close();
  own_consumer_.reset();
  consumer_ = nullptr;
}

bool Session::wait_until(const std::function<bool()>& finished, Nanos grace) {
  const Nanos deadline = stop_request_ ? monotonic_now() + grace : kEndOfTime;
  for (Nanos pause = kMillisecond; !finished(); pause = std::min(2 * pause, kLongestPause)) {
    const auto signal = signals_.wait(pause);
    if ((signal && signal->asks_to_stop()) || monotonic_now() >= deadline) return false;
  }
  return true;
}

int Session::conclude(const Result<>& outcome) {
  if (!outcome)
    options_.tell(outcome.error().message +
                  (command_is_running() && !ended_command_ ? " The command runs on." : ""));
  const int status = wait_for_command();
  return outcome || status != 0 ? status : 1;
}

int Session::wait_for_command() {
  stop_capture();
  if (!child_) return 0;
  const bool asked_to_end = ended_command_ || stop_request_;
  const Nanos explain_at = monotonic_now() + kUsualExitTime;
  for (bool explained = !asked_to_end; !child_->has_exited();) {
    if (const auto request = signals_.wait(kSecond); request && request->asks_to_stop()) {
      if (!request->from_terminal) capture_->signal_command(request->number);
      if (asked_to_end) return 128 + request->number;
    }
    if (monotonic_now() >= explain_at && !std::exchange(explained, true)) {
      options_.tell("The capture has ended. Waiting for the command to exit; Ctrl-C stops waiting.");
    }
  }
  const int status = child_->reap();
  return ended_command_ && status == 128 + SIGTERM ? 0 : status;
}

}  // namespace schedwhy
