#include "cli/live/session.hpp"

#include <csignal>

#include "capture/proc/proc_access.hpp"
#include "capture/proc/target_processes.hpp"
#include "cli/arguments.hpp"
#include "cli/live/deputy.hpp"
#include "cli/live/trace_consumer.hpp"
#include "render/figures.hpp"

namespace schedwhy::cli {
namespace {

// Empty if there is nothing to say.
std::string describe_descendants(const CaptureOptions& capture, bool quiet) {
  if (capture.descendants != Descendants::all || capture.pids.empty()) return {};
  if (const Result<> proc = check_proc(); !proc)
    return proc.error().message + " Until then, -p misses the children that exist already.";
  const std::int64_t count = quiet ? 0 : std::ssize(find_descendants(capture));
  if (count == 0) return {};
  const std::string named = capture.pids.size() == 1 ? "process " + std::to_string(capture.pids.front())
                                                     : format_count(std::ssize(capture.pids)) + " processes";
  return "Following " + named + " and " + format_quantity(count, "descendant") +
         ". --no-inherit leaves descendants out.";
}

}  // namespace

Result<std::unique_ptr<Session>> Session::prepare(const LiveOptions& options, Root root) {
  std::unique_ptr<Session> session(new Session(options, TRY(Signals::take_over())));
  CaptureOptions capture;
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
  if (options.no_inherit && capture.pids.empty() && !capture.follows_command)
    return usage_error("--no-inherit is for -p or a command as the target: give one, or leave it out.");
  capture.descendants = options.no_inherit ? Descendants::none : options.descendants;
  session->about_descendants_ = describe_descendants(capture, options.quiet);
  capture.interrupts = options.interrupts;
  capture.reuse_ids_after = options.reuse_ids_after;
  session->follows_command_ = capture.follows_command;
  session->gives_up_root_ = root == Root::given_up && needs_deputies();

  session->priority_.emplace();
  session->capture_ = TRY(session->gives_up_root_ ? open_capture_in_deputy(options, std::move(capture))
                                                  : open_capture(options, std::move(capture)));
  return session;
}

Result<> Session::start(int fd, const std::string& name) {
  own_consumer_ = std::make_unique<TraceConsumer>(fd, name, !options_.quiet);
  return start(*own_consumer_);
}

Result<> Session::start(Consumer& consumer) {
  consumer_ = &consumer;
  TRY(signals_.also_take(consumer.signals()));
  TraceInfo info = TRY(capture_->start());
  if (options_.interrupts && !info.sees.interrupts) {
    return usage_error("--irq needs the bpf or ftrace source, and so root: the " + info.source +
                       " source cannot see interrupts.");
  }
  if (follows_command_) info.command = options_.command;
  start_ = info.start;
  TRY(consumer.start(info));
  if (!about_descendants_.empty()) consumer.warn(about_descendants_);
  say_warnings();
  if (!options_.command.empty()) TRY(start_command());
  if (!gives_up_root_) return Ok{};
  OwnPriority::outlast_root();
  return drop_privileges();
}

Result<> Session::start_command() {
  priority_.reset();  // or the command would inherit it
  child_ = TRY(Child::fork(options_.command, options_.keep_root ? std::nullopt : sudo_user(),
                           consumer_->command_streams()));
  priority_.emplace();
  TRY(capture_->take_command(child_->pid()));
  consumer_->on_command(child_->pid());
  return child_->release([this] { capture_->serve_command(); });
}

void Session::say_warnings() {
  next_warnings_ = monotonic_now() + 10 * kSecond;  // a source sums up what happens in between
  for (const std::string& warning : capture_->take_warnings()) consumer_->warn(warning);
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
  const Nanos deadline = duration_ ? start_ + *duration_ : kEndOfTime;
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
    if (now >= next_warnings_) say_warnings();
    TRY(consumer_->after_poll());
    next_poll = now + period();
    priority_->adapt(capture_->pace().backlog);
  }
}

// The trace ends at `end`, or as soon after it as has not been delivered yet.
Result<> Session::finish(Nanos end) {
  consumer_->set_end(std::max({end, watermark_ + 1, start_}));
  TRY(capture_->stop([this](const Batch& batch) { return deliver(batch); }));
  return consumer_->finish();
}

Result<> Session::run() {
  const Result<Nanos> end = capture_until_done();
  const bool time_is_up = !consumer_->done();
  Result<> outcome = end ? finish(*end) : end.error();
  say_warnings();
  stop_capture();
  if (!command_is_running()) return outcome;
  if (stop_request_) {
    if (!stop_request_->from_terminal) capture_->signal_command(stop_request_->number);
  } else if (end) {
    if (time_is_up && follows_command_ && !options_.quiet)
      say("The time is up: ending the command with SIGTERM.");
    capture_->signal_command(SIGTERM);
    ended_command_ = true;
  }
  return outcome;
}

void Session::stop_capture() {
  capture_->close();
  own_consumer_.reset();
  consumer_ = nullptr;
  priority_.reset();
}

bool Session::wait_until(const std::function<bool()>& finished, Nanos patience) {
  const Nanos deadline = stop_request_ ? monotonic_now() + patience : kEndOfTime;
  for (Nanos pause = kMillisecond; !finished(); pause = std::min(2 * pause, 100 * kMillisecond)) {
    const auto signal = signals_.wait(pause);
    if ((signal && signal->asks_to_stop()) || monotonic_now() >= deadline) return false;
  }
  return true;
}

int Session::conclude(const Result<>& outcome) {
  if (!outcome)
    say(outcome.error().message + (command_is_running() && !ended_command_ ? " The command runs on." : ""));
  const int status = wait_for_command();
  return outcome || status != 0 ? status : 1;
}

int Session::wait_for_command() {
  stop_capture();
  if (!child_) return 0;
  const bool asked_to_end = ended_command_ || stop_request_;
  const Nanos patience = monotonic_now() + 2 * kSecond;
  for (bool explained = !asked_to_end; !child_->has_exited();) {
    if (const auto request = signals_.wait(kSecond); request && request->asks_to_stop()) {
      if (!request->from_terminal) capture_->signal_command(request->number);
      if (asked_to_end) return 128 + request->number;
    }
    if (monotonic_now() >= patience && !std::exchange(explained, true)) {
      say("The capture has ended. Waiting for the command to exit; Ctrl-C stops waiting.");
    }
  }
  const int status = child_->reap();
  return ended_command_ && status == 128 + SIGTERM ? 0 : status;
}

}  // namespace schedwhy::cli
