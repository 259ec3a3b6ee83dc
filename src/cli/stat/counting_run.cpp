#include "cli/stat/counting_run.hpp"

#include <linux/perf_event.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/counters/silent_source.hpp"
#include "capture/proc/proc_access.hpp"

namespace schedwhy::cli {
namespace {

// The best one that sees each switch.
Result<OpenedSource> open_switch_source(std::string_view name, const CaptureOptions& capture) {
  if (name != "auto") return open_source(name, capture);
  std::optional<Error> first_refusal;
  for (const SourceKind& kind : source_kinds()) {
    if (kind.name == "proc") continue;
    Result<OpenedSource> opened = open_source(kind.name, capture);
    if (opened) return opened;
    if (!first_refusal) first_refusal = opened.error();
  }
  return *first_refusal;
}

timespec timespec_of(Nanos time) {
  return {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
}

}  // namespace

Counters::Children CountingRun::children() const {
  // An inherited counter would add a new thread's counts to those of the one that started it.
  return plan_.layout.per_thread ? Counters::Children::left_out : Counters::Children::included;
}

Result<bool> CountingRun::open_counters() {
  const CountLayout& layout = plan_.layout;
  std::vector<CountedEvent> events = layout.events;
  std::vector<EventReadings> outcomes;
  if (capture_.follows_command) {
    // The command does not exist yet, and we may count of it what we may of ourselves.
    std::erase_if(events, [](const CountedEvent& event) { return event.measure == Measure::counter_only; });
    outcomes = Counters::of_command(events, getpid(), children()).take();
  } else {
    if (!layout.whole_system || layout.per_thread) TRY(check_proc());
    for (const std::uint32_t pid : capture_.pids) TRY(check_visible(pid));
    if (layout.whole_system) {
      const CountedEvent clock{"", "cpu-clock", Measure::task_clock, PERF_TYPE_SOFTWARE,
                               PERF_COUNT_SW_CPU_CLOCK};
      const EventReadings trial = Counters::of_cores({clock}).take().front();
      if (trial.refusal == EventReadings::Refusal::not_permitted)
        return Error{"Cannot count the whole system. " + trial.reason, EACCES};
    }
    counters_ = layout.whole_system && !layout.per_thread
                    ? Counters::of_cores(events)
                    : Counters::of_processes(events, capture_.pids, children());
    outcomes = counters_.take();
  }
  bool wants_more = layout.per_thread;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const bool refused = outcomes[i].refusal != EventReadings::Refusal::none;
    wants_more |= !events[i].has_counter() || (refused && events[i].measure != Measure::counter_only);
  }
  return wants_more;
}

Result<OpenedSource> CountingRun::open(std::string_view source, CaptureOptions& capture) {
  capture.companions = false;
  // Totals need no names, so a run of days need not keep every thread that there ever was.
  if (plan_.interval != 0 && !plan_.layout.per_thread) capture.reuse_ids_after = plan_.interval + 5 * kSecond;
  capture_ = capture;
  if (TRY(open_counters())) {
    if (source != "proc") {
      Result<OpenedSource> opened = open_switch_source(source, capture);
      if (opened || source != "auto") return opened;
    }
    samples_proc_ = capture.has_targets() && check_proc();
  }
  // A signal tells of a command's exit, but not of that of a stranger.
  const bool polls = samples_proc_ || !capture.pids.empty();
  return OpenedSource{std::make_unique<SilentSource>(capture, polls ? Source::kPollPeriod : 60 * kSecond),
                      {}};
}

Result<> CountingRun::start(const TraceInfo& info) {
  if (plan_.interval != 0) {
    timer_ = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    if (!timer_) return system_error("Cannot create a timer for -I");
  }
  if (!capture_.follows_command) begin_counting(capture_.pids);
  if (info.sees.switches)
    tally_.emplace(info, capture_.follows_command ? std::nullopt : std::optional(last_reading_));
  return Ok{};
}

void CountingRun::on_command(pid_t pid) {
  if (!capture_.follows_command) return;
  command_ = pid;
  counters_ = Counters::of_command(plan_.layout.events, pid, children());
  begin_counting({static_cast<std::uint32_t>(pid)});
}

void CountingRun::begin_counting(const std::vector<std::uint32_t>& pids) {
  if (samples_proc_) proc_.emplace(pids);
  last_reading_ = monotonic_now();
  (void)counters_.take();
  const itimerspec times{timespec_of(plan_.interval), timespec_of(last_reading_ + plan_.interval)};
  if (timer_) timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &times, nullptr);
}

Nanos CountingRun::read() {
  const Nanos now = monotonic_now();
  Readings& readings = waiting_.emplace_back();
  readings.range = {std::exchange(last_reading_, now), now};
  readings.events = counters_.take();
  if (plan_.layout.per_thread) readings.counted = counters_.threads();
  if (proc_) readings.activity = proc_->take();
  return now;
}

Result<> CountingRun::pass_on() {
  while (!waiting_.empty()) {
    if (tally_) {
      std::optional<Activity> activity = tally_->take();
      if (!activity) break;
      waiting_.front().activity = std::move(*activity);
    }
    if (plan_.interval == 0) break;
    has_reader_ = TRY(on_interval_(waiting_.front()));
    waiting_.pop_front();
  }
  return Ok{};
}

Result<> CountingRun::add(const Batch& batch) {
  if (tally_) tally_->add(batch);
  return Ok{};
}

Result<> CountingRun::after_poll() {
  if (proc_) proc_->refresh();
  return pass_on();
}

std::vector<pollfd> CountingRun::descriptors() const {
  if (!timer_) return {};
  return {{timer_.get(), POLLIN, 0}};
}

Result<> CountingRun::on_ready(const pollfd& /*descriptor*/) {
  std::uint64_t expirations = 0;
  if (::read(timer_.get(), &expirations, sizeof expirations) <= 0) return Ok{};
  const Nanos now = read();
  if (tally_) tally_->cut_at(now);
  return pass_on();
}

void CountingRun::set_end(Nanos /*end*/) {
  siginfo_t ended{};
  saw_command_end_ =
      command_ != 0 && waitid(P_PID, command_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;
  const Nanos now = read();
  if (tally_) tally_->end_at(now);
}

Result<> CountingRun::finish() {
  if (tally_) tally_->finish();
  return pass_on();
}

}  // namespace schedwhy::cli
