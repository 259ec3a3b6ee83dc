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

bool is_thread_of(std::uint32_t pid, Tid tid) {
  return access(fmt::format("/proc/{}/task/{}", pid, tid).c_str(), F_OK) == 0;
}

}  // namespace

std::uint32_t MarkAttribution::credible_parent(const MarkCaller& caller) {
  static const std::optional<User> our_caller = sudo_user();
  const std::uint32_t parent = caller.hello.parent;
  const bool same_numbers = caller.hello.pid == caller.pid;
  if (!same_numbers || caller.in_container || parent >= EventBuilder::kTidLimit) return 0;
  // A parent that has exited cannot be checked. In that case, only a user who owns the recording is believed.
  const bool owns_recording = caller.uid == geteuid() || (our_caller && caller.uid == our_caller->uid);
  return caller.uid == 0 || runs_as(parent, caller.uid).value_or(owns_recording) ? parent : 0;
}

bool MarkAttribution::is_target(std::uint32_t pid, Tid own_tid) {
  EventBuilder& builder = stream_.builder;
  const auto counts = [this](const ThreadInfo* thread) {
    return thread != nullptr && (!has_targets_ || thread->target);
  };
  const Tid tid = builder.find_by_user_ids(pid, own_tid, true);
  return (tid != 0 && counts(builder.info_of(tid))) || counts(builder.thread_of_process(pid));
}

void MarkAttribution::settle(MarkMaker& maker, Tid own_tid) {
  if (maker.standing != Standing::unsettled) return;
  const bool missed_child = sampled_ && stream_.builder.children_are_targets() &&
                            stream_.builder.thread_of_process(maker.pid) == nullptr &&
                            is_target(maker.parent, 0);
  const bool target = !has_targets_ || missed_child || is_target(maker.pid, own_tid);
  maker.standing = target ? Standing::target : Standing::bystander;
}

void MarkAttribution::add(const std::shared_ptr<MarkMaker>& maker, MarkHarvest harvest, Nanos since,
                          bool last) {
  const bool empty = harvest.marks.empty();
  // Slots are overwritten oldest first, so the lost markers came before the remaining ones.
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

void MarkAttribution::lose(Nanos time, std::uint32_t count) {
  stream_.rare.add(time, [time, count](EventBuilder& builder) { count_lost(builder, time, count); });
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
  // We start listening a moment before the trace starts. A marker from that moment is not a loss.
  if (mark->time < trace_start && mark->time > trace_start - schedwhy_lease_seconds_ * kSecond) return;
  const bool timely = mark->time <= now && mark->time >= trace_start;
  const std::uint32_t claimed_parent = credible_parent(caller);
  const bool has_other_numbers = caller.in_container || caller.hello.pid != caller.pid;
  const std::uint32_t sender = caller.pid;
  const uid_t uid = caller.uid;
  stream_.rare.add(timely ? mark->time : now, [=, this](EventBuilder& builder) mutable {
    // The parent pid that a sender in a container gives is of another namespace. Use the parent that the
    // source saw at the fork.
    const ThreadInfo* seen_parent = has_other_numbers ? builder.thread_of_parent(sender) : nullptr;
    const bool takes_seen = seen_parent != nullptr && runs_as(seen_parent->pid, uid) != false;
    for (const std::uint32_t pid : {takes_seen ? seen_parent->pid : claimed_parent, sender}) {
      if (!is_target(pid, 0)) continue;
      mark->pid = pid;
      mark->tid = builder.thread_of_process(pid)->tid;
      mark->own_tid = false;
      return timely ? builder.mark(*mark) : builder.lose_marks(now, 1);
    }
    if (!has_targets_) builder.lose_marks(timely ? mark->time : now, 1);
  });
}

// The stream does not pass a time until the sample for that time is in. So if the stream does not know a
// thread at a marker's time, no sample has seen that thread, and it is added here.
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
  for (const auto& [tid, time] : threads) stream_.builder.note_activity(maker->pid, tid, time);
  std::erase_if(threads, [&, pid = maker->pid](const std::pair<const Tid, Nanos>& thread) {
    if (!last && is_thread_of(pid, thread.first)) return false;
    const Nanos end = std::max(thread.second + 1, since);
    stream_.rare.add(end, [pid, tid = thread.first, end](EventBuilder& builder) {
      // A thread that a sample has seen has a name, and the source reports its end.
      const ThreadInfo* info = builder.info_of(tid);
      if (info != nullptr && info->pid == pid && info->name.empty()) builder.gone(tid, end);
    });
    return true;
  });
}

void MarkAttribution::introduce(std::uint32_t pid, Tid tid, Nanos time) {
  EventBuilder& builder = stream_.builder;
  const ThreadInfo* sibling = builder.thread_of_process(pid);
  // If the stream knows the process but not its main thread, that one has exited.
  if (builder.info_of(tid) != nullptr || (tid == pid && sibling != nullptr)) return;
  TaskReport task{time, 0, tid, pid, 0, {}};
  task.note.thread.pid = pid;
  task.note.thread.tid = tid;
  if (sibling != nullptr) task.note.thread.cgroup = sibling->cgroup;
  if (sibling == nullptr && has_targets_) builder.add_target(pid);
  builder.fork(task, 0);
  builder.snapshot(task, State::unknown, false);
}

}  // namespace schedwhy
