#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api/background_capture.hpp"
#include "api/notice_queue.hpp"
#include "capture/proc/target_processes.hpp"
#include "query/live_queue_notices.hpp"

using namespace schedwhy;
using namespace schedwhy::api;

struct schedwhy_watch final : Handle, Listener {
  schedwhy_watch(Descriptor ready, std::size_t capacity) : queue(std::move(ready), capacity) {}
  ~schedwhy_watch() override { queue.abandon(); }

  Result<> start(const TraceInfo& info) override;
  Result<> add(const Batch& batch) override {
    live->add(batch);
    return Ok{};
  }
  void set_end(Nanos end) override { live->set_end(end); }
  Result<> finish() override {
    live->finish();
    return Ok{};
  }
  void ended(const Result<>& outcome) override {
    queue.push({SCHEDWHY_NOTICE_ENDED, monotonic_now(), 0});
    queue.end(outcome ? Error{"The watched processes have exited.", kEnded} : outcome.error());
  }

  Filter filter;
  LiveQueueNotices::Options wanted;
  schedwhy_notice_fn callback = nullptr;
  void* user = nullptr;
  bool closed_by_callback = false;

  NoticeQueue queue;
  std::optional<KeptNotice> last_taken;
  std::optional<LiveQueueNotices> live;
  BackgroundCapture capture;
  HelperThread dispatcher;  // last, so that a callback can use all the rest
};

namespace {

constexpr std::array<std::pair<QueueReason, std::int32_t>, 3> kReasons{{
    {QueueReason::preempted, SCHEDWHY_REASON_PREEMPTED},
    {QueueReason::woken, SCHEDWHY_REASON_WOKEN},
    {QueueReason::throttled, SCHEDWHY_REASON_THROTTLED},
}};

std::int32_t kind_of(NoticeKind kind) {
  switch (kind) {
    case NoticeKind::queued: return SCHEDWHY_NOTICE_QUEUED;
    case NoticeKind::still_queued: return SCHEDWHY_NOTICE_STILL_QUEUED;
    case NoticeKind::resumed: return SCHEDWHY_NOTICE_RESUMED;
    default: return SCHEDWHY_NOTICE_END_UNKNOWN;
  }
}

KeptNotice convert(const TraceOutline& trace, const Notice& notice) {
  if (notice.thread == nullptr) return {SCHEDWHY_NOTICE_EVENTS_LOST, notice.time, notice.lost};
  schedwhy_notice fields{};
  fields.kind = kind_of(notice.kind);
  fields.flags =
      (notice.by_inferred ? SCHEDWHY_FLAG_BY_INFERRED : 0) | (notice.at_least ? SCHEDWHY_FLAG_AT_LEAST : 0);
  for (const auto& [reason, number] : kReasons)
    fields.reason = reason == notice.reason ? number : fields.reason;
  fields.pid = id_or_unknown(notice.thread->pid);
  fields.tid = id_or_unknown(notice.thread->tid);
  fields.cpu = notice.cpu;
  fields.time_ns = notice.time;
  fields.queued_ns = notice.length.value_or(SCHEDWHY_UNKNOWN);
  fields.name = notice.thread->name.c_str();
  return {fields, waker_as_actor(trace, notice.by), holder_as_actor(trace, notice.holder)};
}

void dispatch(schedwhy_watch* watch) {
  for (bool more = true; more && !watch->closed_by_callback;) {
    (void)guarded([&]() -> Result<> {
      more = false;
      KeptNotice notice = TRY(watch->queue.pop(kEndOfTime));
      more = true;
      watch->callback(notice.get(), watch->user);
      return Ok{};
    });
    if (watch->inherited()) return;  // the callback has forked
  }
  if (!watch->closed_by_callback) return;
  watch->dispatcher.detach();
  close_handle(watch);
}

Result<LiveQueueNotices::Options> choose_waits(const schedwhy_watch_options& options) {
  TRY(check_not_negative(options.longer_than_ns, "longer_than_ns"));
  LiveQueueNotices::Options wanted;
  if (options.longer_than_ns != 0) wanted.longer_than = std::min(options.longer_than_ns, kEndOfTime);
  if (options.reasons == 0) return wanted;
  wanted.reasons = 0;
  std::uint32_t left = options.reasons;
  for (const auto& [reason, number] : kReasons) {
    if ((left & 1U << number) != 0) wanted.reasons |= bit_of(reason);
    left &= ~(1U << number);
  }
  if (left == 0) return wanted;
  return misuse("reasons takes 1 << SCHEDWHY_REASON_PREEMPTED, and likewise _WOKEN and _THROTTLED.");
}

Result<> check_thread(std::int32_t tid, const CapturePlan& plan) {
  TRY(check_not_negative(tid, "tid"));
  const auto has_it = [tid](std::uint32_t pid) {
    return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno != ESRCH;
  };
  if (tid == 0 || plan.options.pids.empty() || std::ranges::any_of(plan.options.pids, has_it) ||
      std::ranges::any_of(find_descendants(plan.options), has_it))
    return Ok{};
  return Error{fmt::format("The watched processes have no thread {}.", tid), ESRCH};
}

Result<std::unique_ptr<schedwhy_watch>> open_watch(const schedwhy_watch_options& options) {
  constexpr std::int64_t kDefaultCapacity = 4096;
  TRY(check_flags(options.flags, SCHEDWHY_WATCH_ALL | SCHEDWHY_WATCH_NO_INHERIT));
  TRY(check_not_negative(options.capacity, "capacity"));
  CapturePlan plan = TRY(CapturePlan::make(options.source, options.buffer_bytes));
  TRY(plan.add_targets(options.pids, options.pid_count, (options.flags & SCHEDWHY_WATCH_ALL) != 0,
                       (options.flags & SCHEDWHY_WATCH_NO_INHERIT) != 0));
  TRY(check_thread(options.tid, plan));
  plan.needs_switches = true;
  plan.options.reuse_ids_after = 10 * kSecond;
  plan.options.auxiliary_sources = false;

  Descriptor ready(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!ready) return system_error("Cannot create an eventfd");
  auto watch = std::make_unique<schedwhy_watch>(
      std::move(ready),
      options.capacity != 0 ? std::min<std::int64_t>(options.capacity, INT32_MAX) : kDefaultCapacity);
  watch->wanted = TRY(choose_waits(options));
  if (options.tid != 0) watch->filter.threads.push_back(std::to_string(options.tid));
  watch->callback = options.callback;
  watch->user = options.user;
  TRY(watch->capture.start(std::move(plan), *watch));
  if (watch->callback != nullptr) TRY(watch->dispatcher.start([self = watch.get()] { dispatch(self); }));
  return watch;
}

Result<> check_polled(const schedwhy_watch* watch) {
  TRY(check_handle(watch));
  if (watch->callback != nullptr) return misuse("This watch has a callback, which gets all its notices.");
  return Ok{};
}

}  // namespace

Result<> schedwhy_watch::start(const TraceInfo& info) {
  // A watch that can never give a notice would look like a healthy program, so it is refused.
  if (!info.sees.wakeups && (wanted.reasons & bit_of(QueueReason::preempted)) == 0)
    return Error{fmt::format("The {} source sees only waits after a preemption: use sudo.", info.source),
                 ENOTSUP};
  if (!info.sees.throttling && wanted.reasons == bit_of(QueueReason::throttled))
    return Error{fmt::format("The {} source cannot see throttling here: see schedwhy doctor.", info.source),
                 ENOTSUP};
  live.emplace(info, filter, wanted, [this](const TraceOutline& trace, const Notice& notice) {
    queue.push(convert(trace, notice));
  });
  return Ok{};
}

schedwhy_status schedwhy_watch_open(const schedwhy_watch_options* options, schedwhy_watch** watch) {
  return hand_out(watch, [&]() -> Result<std::unique_ptr<schedwhy_watch>> {
    return open_watch(TRY(read_options(options)));
  });
}

void schedwhy_watch_close(schedwhy_watch* watch) {
  if (watch == nullptr || watch->inherited() || !watch->dispatcher.is_caller()) return close_handle(watch);
  watch->closed_by_callback = true;
}

schedwhy_status schedwhy_watch_info(schedwhy_watch* watch, schedwhy_info* info) {
  return write_info(watch, info);
}

schedwhy_status schedwhy_watch_fd(schedwhy_watch* watch, int* fd) {
  return guarded([&]() -> Result<> {
    if (fd == nullptr) return null_argument("The place for the result");
    *fd = -1;
    TRY(check_polled(watch));
    *fd = watch->queue.fd();
    return Ok{};
  });
}

schedwhy_status schedwhy_watch_next(schedwhy_watch* watch, int64_t timeout_ns,
                                    const schedwhy_notice** notice) {
  return guarded([&]() -> Result<> {
    if (notice == nullptr) return null_argument("The place for the result");
    *notice = nullptr;
    TRY(check_polled(watch));
    *notice = watch->last_taken.emplace(TRY(watch->queue.pop(TRY(deadline_after(timeout_ns))))).get();
    return Ok{};
  });
}
