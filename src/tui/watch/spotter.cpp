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

void Spotter::on_event(const Event& event, const Batch& batch) {
  if (event.kind == EventKind::context_switch) {
    if (picture != nullptr) picture->add_switch(event.thread, event.time);
  } else if (event.kind == EventKind::migrate) {
    if (picture != nullptr) picture->add_migration(event.thread, event.time);
  } else if (event.kind == EventKind::forget) {
    counters_.forget(event.thread);
  } else if (!trace_->info.sees.switches && event.has_note()) {
    const auto [growth, between] = counters_.add(event, batch.notes[event.arg], {});
    if (between.length() <= 0) return;
    const Sample sample{event.thread, between, growth};
    if (picture != nullptr) picture->add_sample(sample);
    if (samples != nullptr) samples->push_back(sample);
  }
}

void Spotter::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  if (picture != nullptr) picture->add_spell(id, was.state, was.detail, {was.since, end}, was.wait_start());
  if (stalls == nullptr || (cause != nullptr && cause->splits_wait())) return;
  if (std::optional<FeedItem> stall = stall_in(*trace_, limit_, id, was, end, cause != nullptr)) {
    if (was.state == State::queued) longest_wait_ = std::max(longest_wait_, stall->range.length());
    stalls->add(std::move(*stall));
  }
}

}  // namespace schedwhy::tui
