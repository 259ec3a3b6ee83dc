#include "capture/ftrace/last_counters.hpp"

#include "capture/proc_task.hpp"

namespace schedwhy {

void LastCounters::refresh(Nanos now, const EventBuilder& builder) {
  if (!rate_limiter_.due(now)) return;
  rate_limiter_.run(watched_.size(), [&] {
    std::unordered_map<Tid, Watched> before = std::exchange(watched_, {});
    for (const auto& [pid, tid] : builder.living_targets(kMostPolledThreads)) {
      auto known = before.extract(tid);
      Watched thread = known ? std::move(known.mapped()) : Watched{{pid, tid, ThreadFiles::Keep::closed}, {}};
      if (thread.files.refresh() != ThreadFiles::Change::vanished)
        thread.last = {thread.files.counters(), monotonic_now()};
      watched_.emplace(tid, std::move(thread));
    }
  });
}

std::optional<FtraceTasks::Counted> LastCounters::of_exited(Tid tid, const ThreadInfo& thread) const {
  const auto found = watched_.find(tid);
  const auto zombie = tid == thread.pid && found != watched_.end()
                          ? read_proc_task(tid, tid, WithCounters::yes)
                          : std::nullopt;
  if (zombie && zombie->ended())
    return FtraceTasks::Counted{zombie->report.note.counters, zombie->report.time};
  return found != watched_.end() ? found->second.last : std::nullopt;
}

}  // namespace schedwhy
