#include "analysis/live/live_selection.hpp"

#include "analysis/live/live_model.hpp"
#include "base/strings.hpp"

namespace schedwhy {

LiveSelection::LiveSelection(const TraceInfo& info, Filter filter)
    : filter_(std::move(filter)), outline_(TraceOutline::at_start(info)) {
  selection_.cpus = filter_.cpus;
  selection_.window = {info.start, kEndOfTime};
}

void LiveSelection::see(const Batch& batch) {
  extend(outline_, batch);
  selection_.threads.resize(outline_.threads.size());
  ours_.resize(outline_.threads.size());
  if (batch.notes.empty()) return;
  for (const Event& event : batch.events) {
    if (!event.has_note()) continue;
    const ThreadId id = event.thread;
    const ThreadInfo& thread = outline_.threads[id];
    if (event.kind == EventKind::found) ours_[id] = false;
    if (event.kind == EventKind::fork) ours_[id] = ours_[as_fork(event).parent] && thread.pid != command_;
    if (thread.recorder) ours_[id] = true;
    selection_.threads[id] = wants(id) ? 1 : 0;
    has_matched_ = has_matched_ || selection_.has_thread(id);
  }
}

bool LiveSelection::wants(ThreadId id) const {
  const ThreadInfo& thread = outline_.threads[id];
  if (!thread.target && (ours_[id] || (outline_.info.has_targets && !filter_.all))) return false;
  const auto passes = [](const auto& values, auto matches) {
    return values.empty() || std::any_of(values.begin(), values.end(), matches);
  };
  return passes(filter_.pids, [&](std::uint32_t pid) { return thread.pid == pid; }) &&
         passes(filter_.cgroups, [&](const std::string& path) { return is_within(thread.cgroup, path); }) &&
         passes(filter_.threads, [&](const std::string& name) { return matches_thread(thread, name); });
}

}  // namespace schedwhy
