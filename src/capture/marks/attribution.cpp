#include "capture/marks/attribution.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "sys/privileges.hpp"

namespace schedwhy {
namespace {

using Role = MarkWriter::Role;

constexpr std::size_t kMostFollowedThreads = 256;  // of one process in one poll

void count_lost(EventBuilder& builder, Nanos time, std::uint64_t lost) {
  if (lost != 0)
    builder.lose_marks(time, static_cast<std::uint32_t>(std::min<std::uint64_t>(lost, UINT32_MAX)));
}

bool is_thread_of(std::uint32_t pid, Tid tid) {
  return access(fmt::format("/proc/{}/task/{}", pid, tid).c_str(), F_OK) == 0;
}

}  // namespace

std::uint32_t MarkAttribution::credible_parent(const MarkClient& client) {
  static const std::optional<User> invoking_user = sudo_user();
  const std::uint32_t parent = client.hello.parent;
  const bool same_numbers = client.hello.pid == client.pid;
  if (!same_numbers || client.in_container || parent >= EventBuilder::kTidLimit) return 0;
  // A parent that has exited cannot be checked. In that case, only a user who owns the recording is believed.
  const bool owns_recording = client.uid == geteuid() || (invoking_user && client.uid == invoking_user->uid);
  return client.uid == 0 || runs_as(parent, client.uid).value_or(owns_recording) ? parent : 0;
}

bool MarkAttribution::is_target(std::uint32_t pid, Tid own_tid) {
  EventBuilder& builder = stream_.builder;
  const auto counts = [this](const ThreadInfo* thread) {
    return thread != nullptr && (!has_targets_ || thread->target);
  };
  const Tid tid = builder.find_by_user_ids(pid, own_tid, true);
  return (tid != 0 && counts(builder.info_of(tid))) || counts(builder.thread_of_process(pid));
}

void MarkAttribution::decide_role(MarkWriter& writer, Tid own_tid) {
  if (writer.role != Role::undecided) return;
  const bool missed_child = sampled_ && stream_.builder.children_are_targets() &&
                            stream_.builder.thread_of_process(writer.pid) == nullptr &&
                            is_target(writer.parent, 0);
  const bool target = !has_targets_ || missed_child || is_target(writer.pid, own_tid);
  writer.role = target ? Role::target : Role::other;
}

void MarkAttribution::add(const std::shared_ptr<MarkWriter>& writer, MarkBatch batch, Nanos since,
                          bool last) {
  const bool empty = batch.marks.empty();
  // Slots are overwritten oldest first, so the lost markers came before the remaining ones.
  const Nanos time = empty ? since : batch.marks.front().time;
  const std::uint64_t lost = batch.lost;
  const bool known_target = writer->role == Role::target;
  if (!known_target && (!empty || lost != 0)) {
    const Tid tid = empty ? 0 : batch.marks.front().tid;
    stream_.rare.add(empty ? monotonic_now() : time,
                     [this, writer, tid](EventBuilder&) { decide_role(*writer, tid); });
  }
  if (lost != 0) {
    const Nanos when = known_target || !empty ? time : monotonic_now();
    stream_.rare.add(when, [writer, when, lost](EventBuilder& builder) {
      if (writer->role == Role::target) count_lost(builder, when, lost);
    });
  }
  if (sampled_) follow_threads(writer, batch, since, last);
  if (known_target) {
    std::ranges::move(batch.marks, std::back_inserter(ready_));
  } else if (!empty) {
    stream_.rare.add(time, [this, writer, marks = std::move(batch.marks)](EventBuilder&) mutable {
      if (writer->role == Role::target) stream_.rare.add_marks(std::move(marks));
    });
  }
}

void MarkAttribution::lose(Nanos time, std::uint32_t count) {
  stream_.rare.add(time, [time, count](EventBuilder& builder) { count_lost(builder, time, count); });
}

void MarkAttribution::flush() {
  if (!ready_.empty()) stream_.rare.add_marks(std::exchange(ready_, {}));
}

void MarkAttribution::add_single(const MarkClient& client, Nanos trace_start) {
  std::optional<MarkReport> mark =
      is_whole(client.hello.marker, 0) ? decode_mark(client.hello.marker) : std::nullopt;
  if (!mark) return;
  const Nanos now = monotonic_now();
  mark->time -= clock_ahead_of_ours(client.pid);
  // We start listening a moment before the trace starts. A marker from that moment is not a loss.
  if (mark->time < trace_start && mark->time > trace_start - schedwhy_lease_seconds_ * kSecond) return;
  const bool timely = mark->time <= now && mark->time >= trace_start;
  const std::uint32_t claimed_parent = credible_parent(client);
  const bool has_other_numbers = client.in_container || client.hello.pid != client.pid;
  const std::uint32_t sender = client.pid;
  const uid_t uid = client.uid;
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
void MarkAttribution::follow_threads(const std::shared_ptr<MarkWriter>& writer, const MarkBatch& batch,
                                     Nanos since, bool last) {
  std::map<Tid, Nanos>& threads = writer->last_marks;
  for (const MarkReport& mark : batch.marks) {
    for (const Tid tid : {writer->pid, mark.tid}) {
      if (tid == 0 || tid >= EventBuilder::kTidLimit || (tid != writer->pid && !writer->shares_our_tids))
        continue;
      if (threads.size() >= kMostFollowedThreads && !threads.contains(tid)) continue;
      if (!threads.insert_or_assign(tid, mark.time).second) continue;
      stream_.rare.add(mark.time, [this, writer, tid, time = mark.time](EventBuilder&) {
        if (writer->role == Role::target) introduce(writer->pid, tid, time);
      });
    }
  }
  for (const auto& [tid, time] : threads) stream_.builder.note_activity(writer->pid, tid, time);
  std::erase_if(threads, [&, pid = writer->pid](const std::pair<const Tid, Nanos>& thread) {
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
