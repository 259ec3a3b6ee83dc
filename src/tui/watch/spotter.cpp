#include "tui/watch/spotter.hpp"

namespace schedwhy::tui {

std::optional<FeedItem> stall_in(const TraceOutline& trace, StallLimit limit, ThreadId id,
                                 const ThreadState& state, Nanos end, bool ended) {
  const bool queued = state.state == State::queued;
  if (!queued && state.state != State::blocked) return std::nullopt;
  const TimeRange whole{queued ? state.wait_start() : state.since, end};
  const TimeRange range = trace.range.clip(whole.start, whole.end);
  if (!limit.broken_by(state.state, range.length(), trace.threads[id])) return std::nullopt;
  return FeedItem{id, trace.threads[id], range, queued ? FeedItem::Kind::queued : FeedItem::Kind::blocked,
                  ended && range == whole};
}

void Spotter::keep_logs(StallLog& stalls, LoopLog& loops) {
  stalls_ = &stalls;
  loops_ = &loops;
  if (!trace_->info.sees.switches) return;
  const auto wanted = [this](ThreadId id) {
    const ThreadInfo& thread = trace_->threads[id];
    return trace_->info.has_targets ? thread.target : !thread.kernel && !thread.recorder;
  };
  finder_.emplace(*trace_, JobOptions(), wanted,
                  [this](const Loop& loop, std::span<const Job> jobs) { on_jobs(loop, jobs); });
}

void Spotter::catch_up(const std::vector<ThreadState>& threads, bool at_once) {
  if (!finder_) return;
  const Nanos period = std::clamp(round_up(static_cast<Nanos>(finder_->active()) * 25 * kMillisecond),
                                  100 * kMillisecond, LoopLog::kLongestDelay);
  finder_->catch_up(threads, trace_->range.end, at_once ? 0 : period);
}

void Spotter::on_jobs(const Loop& loop, std::span<const Job> jobs) {
  const LoopLog::Entry& entry = loops_->add(loop, jobs);
  const ThreadInfo& thread = trace_->threads[loop.thread];
  std::int64_t number = loop.jobs - std::ssize(jobs);
  for (const Job& job : jobs) {
    ++number;
    if (job.missed() != true) continue;
    const TimeRange range{job.release, job.end};
    // A deadline that is only inferred is news if it was missed by far, and no wait tells of it already.
    const bool news = loop.boundaries != Boundaries::inferred ||
                      (thread.target && job.release_seen && job.response() - job.deadline >= limit_.queued &&
                       !stalls_->has_within(loop.thread, range, thread.target));
    if (news)
      stalls_->add({loop.thread, thread, range, FeedItem::Kind::missed, job.whole(),
                    JobContext{{number, job}, entry.typical()}});
  }
}

void Spotter::on_event(const Event& event, const Batch& batch) {
  if (finder_) finder_->on_event(event, batch);
  if (event.kind == EventKind::context_switch) {
    if (picture != nullptr) picture->add_switch(event.thread, event.time);
  } else if (event.kind == EventKind::migrate) {
    if (picture != nullptr) picture->add_migration(event.thread, event.time);
  } else if (event.kind == EventKind::forget) {
    counters_.forget(event.thread);
  } else if (!trace_->info.sees.switches && event.has_note()) {
    const auto [growth, between] = counters_.add(event, batch.note_of(event), {});
    if (between.length() <= 0) return;
    const Sample sample{event.thread, between, growth};
    if (picture != nullptr) picture->add_sample(sample);
    if (samples != nullptr) samples->push_back(sample);
  }
}

void Spotter::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  if (picture != nullptr)
    picture->add_interval(id, was.state, was.detail, {was.since, end}, was.wait_start());
  if (finder_) finder_->on_interval(id, was, end, cause);
  if (stalls_ == nullptr || (cause != nullptr && cause->splits_wait())) return;
  if (std::optional<FeedItem> stall = stall_in(*trace_, limit_, id, was, end, cause != nullptr)) {
    if (was.state == State::queued) longest_wait_ = std::max(longest_wait_, stall->range.length());
    stalls_->add(std::move(*stall));
  }
}

}  // namespace schedwhy::tui
