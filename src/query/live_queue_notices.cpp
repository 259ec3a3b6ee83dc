#include "query/live_queue_notices.hpp"

namespace schedwhy {

LiveQueueNotices::LiveQueueNotices(const TraceInfo& info, Filter filter, Options options, Sink sink)
    : sink_(std::move(sink)),
      watch_(info, std::move(filter), options, [this](const Notice& notice) { pass_on(notice); }) {}

void LiveQueueNotices::add(const Batch& batch) { watch_.add(batch); }
void LiveQueueNotices::set_end(Nanos end) { watch_.live_selection().set_end(end); }
void LiveQueueNotices::finish() { watch_.finish(); }

void LiveQueueNotices::pass_on(const Notice& notice) {
  const auto is_ours = [](const ThreadInfo* thread) { return thread != nullptr && thread->recorder; };
  if (is_ours(notice.thread) || (notice.reason == QueueReason::woken && is_ours(notice.by_thread))) return;
  sink_(watch_.live_selection().outline(), notice);
}

}  // namespace schedwhy
