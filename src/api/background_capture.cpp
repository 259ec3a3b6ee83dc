#include "api/background_capture.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "api/conversions.hpp"
#include "capture/sources.hpp"
#include "capture/stream.hpp"
#include "render/escape.hpp"

namespace schedwhy::api {

Result<CapturePlan> CapturePlan::make(const char* source, std::size_t buffer_bytes) {
  constexpr std::size_t kSmallest = 4 << 10;
  constexpr std::size_t kLargest = 1 << 30;
  CapturePlan plan;
  plan.source = source != nullptr ? source : "auto";
  if (plan.source != "auto" && std::ranges::count(source_kinds(), plan.source, &SourceKind::name) == 0)
    return misuse(fmt::format("There is no source named '{}': use bpf, ftrace, perf or proc.", plan.source));
  if (buffer_bytes != 0 && (buffer_bytes < kSmallest || buffer_bytes > kLargest))
    return misuse("buffer_bytes must be from 4 KiB to 1 GiB, or 0.");
  plan.options.buffer_bytes = buffer_bytes;
  plan.options.in_library = true;
  return plan;
}

Result<> CapturePlan::add_target(std::int32_t pid) {
  TRY(check_not_negative(pid, "The pid"));
  options.pids.push_back(targets.emplace_back(TRY(WatchedProcess::find(pid != 0 ? pid : getpid()))).pid());
  return Ok{};
}

Result<> CapturePlan::add_targets(const std::int32_t* pids, std::size_t count, bool whole_system,
                                  bool no_inherit) {
  if (whole_system && no_inherit)
    return misuse("The whole system includes all children: leave out one of the two flags.");
  options.descendants = no_inherit ? Descendants::none : Descendants::all;
  if (count == 0) return whole_system ? Ok{} : add_target(0);
  if (pids == nullptr) return null_argument("pids");
  if (whole_system) return misuse("The flag for the whole system takes no pids: leave out one or the other.");
  for (const std::int32_t pid : std::span(pids, count)) TRY(add_target(pid));
  return Ok{};
}

Result<> BackgroundCapture::start(CapturePlan plan, Listener& listener) {
  plan_ = std::move(plan);
  listener_ = &listener;
  TRY(thread_.start([this] { run(); }));
  Lock lock(mutex_);
  advanced_.wait(lock, [this] { return info_ || outcome_; });
  return info_ ? Ok{} : *outcome_;
}

void BackgroundCapture::stop() {
  {
    const Lock lock(mutex_);
    stop_asked_at_ = stop_asked_at_.value_or(monotonic_now());
  }
  asked_.notify_one();
  const Lock lock(joining_);
  thread_.join();
}

Result<> BackgroundCapture::wait_for(Lock& lock, Nanos time, Nanos deadline) {
  // The events of that time are complete after the stream's lag. A poll right then saves the wait for the
  // next regular one.
  const Nanos soonest = time + EventStream::kLag;
  // While the capture ends, the listener gets events from past the watermark, so the caller waits for the
  // end.
  while (!outcome_ && (watermark_ < time || end_ != kEndOfTime)) {
    if (soonest > polled_at_ && soonest < early_poll_) {
      early_poll_ = soonest;
      asked_.notify_one();
    }
    if (monotonic_now() >= deadline)
      return Error{"The events of that time have not come in yet: ask later, or allow a longer timeout.",
                   kTooEarly};
    advanced_.wait_until(lock, as_time_point(deadline));
  }
  return outcome_.value_or(Ok{});
}

schedwhy_info BackgroundCapture::info() const {
  const Nanos reached = outcome_ && *outcome_ ? end_ : std::max(info_->start, watermark_);
  return make_info(*info_, {info_->start, reached}, lost_events_, warnings_.back().c_str());
}

void BackgroundCapture::run() {
  Result<> outcome = Ok{};
  try {
    outcome = capture();
  } catch (...) {
    outcome = current_exception_as_error();
  }
  const Lock lock(mutex_);
  outcome_ = std::move(outcome);
  advanced_.notify_all();
  (void)guarded([this]() -> Result<> {
    listener_->ended(*outcome_);
    return Ok{};
  });
}

Result<> BackgroundCapture::capture() {
  const OpenedSource opened = TRY(open_source(plan_.source, plan_.options));
  Source& source = *opened.source;
  TRY(begin(source, opened.notice));
  const BatchSink sink = [this](const Batch& batch) { return take(batch); };
  const Nanos end = TRY(poll_until_done(source, sink));
  {
    const Lock lock(mutex_);
    end_ = std::max({end, watermark_ + 1, info_->start});
    listener_->set_end(end_);
  }
  TRY(source.stop(sink));
  const Lock lock(mutex_);
  add_warnings(source.take_warnings());
  return listener_->finish();
}

Result<> BackgroundCapture::begin(Source& source, const std::string& notice) {
  TraceInfo info = TRY(source.start());
  if (plan_.needs_switches && !info.sees.switches) {
    return Error{
        fmt::format("This needs single switches, and the {} source has only totals. Another user's process "
                    "needs root. To see what else would allow a better source, run: schedwhy doctor",
                    info.source),
        ENOTSUP};
  }
  const Lock lock(mutex_);
  if (!notice.empty()) add_warnings({"This is " + notice});
  add_warnings(source.take_warnings());
  TRY(listener_->start(info));
  info_ = std::move(info);
  advanced_.notify_all();
  return Ok{};
}

Result<Nanos> BackgroundCapture::poll_until_done(Source& source, const BatchSink& sink) {
  const Nanos deadline = info_->start + plan_.duration;
  for (Nanos next_poll = monotonic_now() + Source::kPollPeriod;;) {
    Lock lock(mutex_);
    const auto due = [&] { return std::min({next_poll, early_poll_, deadline}); };
    while (!stop_asked_at_ && monotonic_now() < due()) asked_.wait_until(lock, as_time_point(due()));
    const Nanos now = monotonic_now();
    if (stop_asked_at_ || now >= deadline) return std::min(stop_asked_at_.value_or(now), deadline);
    polled_at_ = now;
    if (early_poll_ <= now) early_poll_ = kEndOfTime;
    lock.unlock();

    if (!plan_.targets.empty() && std::ranges::all_of(plan_.targets, &WatchedProcess::has_exited)) return now;
    TRY(source.poll(sink));
    next_poll = now + source.poll_period();
    lock.lock();
    add_warnings(source.take_warnings());
  }
}

Result<> BackgroundCapture::take(const Batch& batch) {
  EventCounts counts;
  for (const Event& event : batch.events) counts.add(event, true);
  const Lock lock(mutex_);
  TRY(listener_->add(batch));
  lost_events_ += counts.lost_events;
  watermark_ = std::max(watermark_, batch.watermark);
  advanced_.notify_all();
  return Ok{};
}

void BackgroundCapture::add_warnings(const std::vector<std::string>& warnings) {
  constexpr std::size_t kMost = 16;
  for (const std::string& warning : warnings) {
    if (warnings_.size() > kMost) return;
    warnings_.push_back(warnings_.back() +
                        (warnings_.size() < kMost ? printable(warning) : "There are more warnings.") + "\n");
  }
}

}  // namespace schedwhy::api
