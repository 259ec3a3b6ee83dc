#include "capture/marks/attribution.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "sys/privileges.hpp"

namespace schedwhy {
namespace {

using Standing = MarkMaker::Standing;

constexpr std::size_t kMostFollowedThreads = 256;  // of one process in one poll

void count_lost(EventBuilder& builder, Nanos time, std::uint64_t lost) {
  if (lost != 0)
    builder.lose_marks(time, static_cast<std::uint32_t>(std::min<std::uint64_t>(lost, UINT32_MAX)));
}

bool exists(std::uint32_t pid, Tid tid) {
  return access(fmt::format("/proc/{}/task/{}", pid, tid).c_str(), F_OK) == 0;
}

}  // namespace

std::uint32_t MarkAttribution::credible_parent(const MarkCaller& caller) {
  static const std::optional<User> our_caller = sudo_user();
  const std::uint32_t parent = caller.hello.parent;
  const bool same_numbers = caller.hello.pid == caller.pid;
  if (!same_numbers || parent >= EventBuilder::kTidLimit) return 0;
  // A parent that has exited cannot be checked, so only those who own the recording are believed.
  const bool owns_recording = caller.uid == geteuid() || (our_caller && caller.uid == our_caller->uid);
  return caller.uid == 0 || runs_as(parent, caller.uid).value_or(owns_recording) ? parent : 0;
}

bool MarkAttribution::is_target(std::uint32_t pid, Tid own_tid) {
  for (const Tid tid : {stream_.builder.find_by_user_ids(pid, own_tid, true),
                        stream_.builder.find_by_user_ids(pid, pid, false)}) {
    if (tid != 0 && (!has_targets_ || stream_.builder.info_of(tid)->target)) return true;
  }
  return false;
}

void MarkAttribution::settle(MarkMaker& maker, Tid own_tid) {
  if (maker.standing != Standing::unsettled) return;
  const bool missed_child =
      sampled_ && stream_.builder.info_of(maker.pid) == nullptr && is_target(maker.parent, 0);
  const bool target = !has_targets_ || missed_child || is_target(maker.pid, own_tid);
  maker.standing = target ? Standing::target : Standing::bystander;
}

void MarkAttribution::add(const std::shared_ptr<MarkMaker>& maker, MarkHarvest harvest, Nanos since,
                          bool last) {
  const bool empty = harvest.marks.empty();
  // Slots are overwritten oldest first, so what was lost came before what is left.
  const Nanos time = empty ? since : harvest.marks.front().time;
  const std::uint64_t lost = harvest.lost;
  const bool settled = maker->standing == Standing::target;
  if (!settled && (!empty || lost != 0)) {
    const Tid tid = empty ? 0 : harvest.marks.front().tid;
    stream_.rare.add(empty ? monotonic_now() : time,
                     [this, maker, tid](EventBuilder&) { settle(*maker, tid); });
  }
  if (lost != 0) {
    const Nanos when = settled || !empty ? time : monotonic_now();
    stream_.rare.add(when, [maker, when, lost](EventBuilder& builder) {
      if (maker->standing == Standing::target) count_lost(builder, when, lost);
    });
  }
  if (sampled_) follow_threads(maker, harvest, since, last);
  if (settled) {
    std::ranges::move(harvest.marks, std::back_inserter(ready_));
  } else if (!empty) {
    stream_.rare.add(time, [this, maker, marks = std::move(harvest.marks)](EventBuilder&) mutable {
      if (maker->standing == Standing::target) stream_.rare.add_marks(std::move(marks));
    });
  }
}

void MarkAttribution::flush() {
  if (!ready_.empty()) stream_.rare.add_marks(std::exchange(ready_, {}));
}

void MarkAttribution::add_single(const MarkCaller& caller, Nanos trace_start) {
  std::optional<MarkReport> mark =
      is_whole(caller.hello.marker, 0) ? decode_mark(caller.hello.marker) : std::nullopt;
  if (!mark) return;
  const Nanos now = monotonic_now();
  mark->time -= clock_ahead_of_ours(caller.pid);
  // We listen from a moment before the trace starts.
  if (mark->time < trace_start && mark->time > trace_start - schedwhy_lease_seconds_ * kSecond) return;
  const bool timely = mark->time <= now && mark->time >= trace_start;
  const std::array candidates{credible_parent(caller), caller.pid};
  stream_.rare.add(timely ? mark->time : now, [=, this](EventBuilder& builder) mutable {
    for (const std::uint32_t pid : candidates) {
      if (!is_target(pid, 0)) continue;
      mark->pid = mark->tid = pid;
      mark->own_tid = false;
      return timely ? builder.mark(*mark) : builder.lose_marks(now, 1);
    }
    if (!has_targets_) builder.lose_marks(timely ? mark->time : now, 1);
  });
}

// The stream waits for each sample, so a thread that it does not know at a marker's time was in none.
void MarkAttribution::follow_threads(const std::shared_ptr<MarkMaker>& maker, const MarkHarvest& harvest,
                                     Nanos since, bool last) {
  std::map<Tid, Nanos>& threads = maker->last_marks;
  for (const MarkReport& mark : harvest.marks) {
    for (const Tid tid : {maker->pid, mark.tid}) {
      if (tid == 0 || tid >= EventBuilder::kTidLimit || (tid != maker->pid && !maker->shares_our_tids))
        continue;
      if (threads.size() >= kMostFollowedThreads && !threads.contains(tid)) continue;
      if (!threads.insert_or_assign(tid, mark.time).second) continue;
      stream_.rare.add(mark.time, [this, maker, tid, time = mark.time](EventBuilder&) {
        if (maker->standing == Standing::target) introduce(maker->pid, tid, time);
      });
    }
  }
  std::erase_if(threads, [&, pid = maker->pid](const std::pair<const Tid, Nanos>& thread) {
    if (!last && exists(pid, thread.first)) return false;
    const Nanos end = std::max(thread.second + 1, since);
    stream_.rare.add(end, [pid, tid = thread.first, end](EventBuilder& builder) {
      // One that a sample has met has a name, and the source will tell of its end.
      const ThreadInfo* info = builder.info_of(tid);
      if (info != nullptr && info->pid == pid && info->name.empty()) builder.gone(tid, end);
    });
    return true;
  });
}

void MarkAttribution::introduce(std::uint32_t pid, Tid tid, Nanos time) {
  EventBuilder& builder = stream_.builder;
  const ThreadInfo* leader = builder.info_of(pid);
  if (builder.info_of(tid) != nullptr) return;
  TaskReport task{time, 0, tid, pid, 0, {}};
  task.note.thread.pid = pid;
  task.note.thread.tid = tid;
  if (leader != nullptr) task.note.thread.cgroup = leader->cgroup;
  if (leader == nullptr && has_targets_) builder.add_target(pid);
  builder.fork(task, 0);
  builder.snapshot(task, State::unknown, false);
}

}  // namespace schedwhy
