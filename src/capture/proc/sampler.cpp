#include "capture/proc/sampler.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ctime>

#include "capture/proc/proc_access.hpp"
#include "capture/proc_task.hpp"
#include "sys/descriptor_limit.hpp"

namespace schedwhy {
namespace {

// Even an idle thread needs some time to exit, and the last thread of a process also frees its memory.
constexpr Nanos kMostTimeToExit = 2 * kMillisecond;

// /proc gives the start in clock ticks, so the result can be up to a tick early.
Nanos birth_of(const ProcStat& stat) {
  timespec boot{};
  clock_gettime(CLOCK_BOOTTIME, &boot);
  const Nanos age = boot.tv_sec * kSecond + boot.tv_nsec - from_ticks(stat.start_ticks);
  return monotonic_now() - age;
}

bool is_zombie(const ProcStat& stat) { return stat.state == 'Z' || stat.state == 'X'; }

bool went_back(const KernelCounters& from, const KernelCounters& to) {
  return (to.running_ns && to.running_ns < from.running_ns) ||
         (to.voluntary && to.voluntary < from.voluntary);
}

std::size_t descriptors_to_spare() {
  return std::clamp(descriptor_budget(), kReservedDescriptors, kMostOpenProcFiles) - kReservedDescriptors;
}

}  // namespace

ProcSampler::ProcSampler(const CaptureOptions& options, std::size_t cpu_slots, RareEvents& out)
    : finder_(options),
      cpu_slots_(cpu_slots),
      out_(&out),
      spare_descriptors_(descriptors_to_spare()),
      unsampled_(out) {}

void ProcSampler::sample(Report report) {
  const Nanos start = monotonic_now();
  unsampled_.read_clocks();
  // Look for new processes before reading the threads, while the parents of the new ones are still on the
  // list.
  bool look = finder_.refresh(start);
  std::vector<Key> ended;
  for (auto& [key, thread] : threads_) {
    if (!sample_thread(key, thread, report)) ended.push_back(key);
  }
  for (const Key& key : ended) {
    if (threads_.extract(key).mapped().files.keeps_open()) spare_descriptors_ += ThreadFiles::kDescriptors;
    look = true;
  }
  end_vanished();
  if (look) find_threads();
  unsampled_.report(round_.end);
  replaced_.clear();
  round_ = {start, monotonic_now() + 1};
}

void ProcSampler::find_threads() {
  for (const Tid pid : std::vector(finder_.processes().begin(), finder_.processes().end())) {
    const std::vector<Tid> tids = list_threads(pid);
    for (const Tid tid : tids) {
      if (!threads_.contains({pid, tid})) add_thread({pid, tid});
    }
    if (!tids.empty()) continue;
    if (finder_.is_target(pid) && !has_ended(pid, pid) && proc_hides_others()) {
      warnings_.push_back(fmt::format(
          "/proc, mounted with hidepid, began to hide process {}, as it does a setuid program, so its new "
          "threads and children are missing: record with sudo.",
          pid));
    }
    finder_.forget(pid);
    unsampled_.forget(pid, round_.end);
  }
}

void ProcSampler::add_thread(Key key) {
  const bool keep = spare_descriptors_ >= ThreadFiles::kDescriptors;
  Thread thread{{key.first, key.second, keep ? ThreadFiles::Keep::open : ThreadFiles::Keep::closed}};
  if (thread.files.refresh() == ThreadFiles::Change::vanished) return;
  const ProcStat& stat = thread.files.stat();
  const Nanos birth = birth_of(stat);
  // `birth` can be early, so a thread that seems this much older than the last round still counts as new.
  constexpr std::uint64_t kBirthSlackTicks = 2;
  // For a thread that is not new, such as one that has joined a cgroup, only what it does from now on counts.
  const bool is_new =
      round_.start != 0 && birth + from_ticks(kBirthSlackTicks) >= round_.start && !replaced_.contains(key);
  thread.zombie = is_zombie(stat);
  if (is_new || !thread.zombie) {
    unsampled_.add_thread(key.first, is_new && key.first == key.second);
    const Nanos first = is_new ? std::clamp(birth, round_.end, monotonic_now()) : round_.end;
    if (finder_.is_target(key.first))
      out_->add(first, [pid = key.first](EventBuilder& builder) { builder.add_target(pid); });
    if (is_new) {
      unsampled_.add_sampled(key.first, thread.files.counters().running_ns.value_or(0));
      out_->add(first, [report = report_of(key, stat, {}, first)](EventBuilder& builder) {
        builder.fork(report, 0);
        builder.snapshot(report, Unseeable::off_core);
      });
    }
    emit_in_full(key, thread.files);
    if (thread.zombie) emit_end(key, monotonic_now());
  }
  if (keep) spare_descriptors_ -= ThreadFiles::kDescriptors;
  threads_.emplace(key, std::move(thread));
}

bool ProcSampler::sample_thread(Key key, Thread& thread, Report report) {
  const ProcStat stat_before = thread.files.stat();
  const KernelCounters before = thread.files.counters();
  const ThreadFiles::Change change = thread.files.refresh();
  const ProcStat& stat = thread.files.stat();
  if (change == ThreadFiles::Change::vanished) {
    if (thread.zombie) return false;
    // The rounds that skipped the thread showed that it had not run, so report that up to the last of them.
    if (thread.skipped) emit(report_of(key, stat_before, before, round_.end));
    const auto since = static_cast<double>(monotonic_now() - thread.read_at);
    vanished_.push_back({key, stat_before, before,
                         thread.load ? static_cast<Nanos>(*thread.load * since) + kMostTimeToExit : 0});
    return false;
  }
  // A thread that calls exec takes over the leader's tid and start time, but keeps its own counters.
  const bool new_program = stat.stack_start != stat_before.stack_start && stat.stack_start != 0;
  const bool reused = stat.start_ticks != stat_before.start_ticks;
  if (reused || went_back(before, thread.files.counters()) || (thread.zombie && !is_zombie(stat)) ||
      (new_program && had_siblings(key))) {
    if (!thread.zombie) emit_end(key, round_.end);
    if (!reused) replaced_.insert(key);
    if (reused && key.first == key.second) unsampled_.forget(key.first, round_.end);
    return false;
  }
  if (thread.zombie) return true;
  const Nanos ran = thread.files.counters().running_ns.value_or(0) - before.running_ns.value_or(0);
  unsampled_.add_sampled(key.first, ran);
  const Nanos now = monotonic_now();
  const Nanos period = std::max<Nanos>(now - std::exchange(thread.read_at, now), 1);
  thread.load = std::min(static_cast<double>(ran) / static_cast<double>(period), 1.0);

  const bool was_skipped = std::exchange(thread.skipped, change == ThreadFiles::Change::none);
  // Report the old counters at the end of the last round. The growth then falls into the last period, and is
  // not spread over all the time since the thread last ran.
  if (was_skipped && !thread.skipped) emit(report_of(key, stat_before, before, round_.end));
  thread.zombie = is_zombie(stat);
  if (report == Report::everything || thread.zombie || new_program) {
    emit_in_full(key, thread.files);
  } else if (!thread.skipped) {
    emit(report_of(key, stat, thread.files.counters(), monotonic_now()));
  }
  if (thread.zombie) emit_end(key, monotonic_now());
  return true;
}

bool ProcSampler::had_siblings(Key key) const {
  const auto first = threads_.lower_bound({key.first, 0});
  return std::next(first) != threads_.lower_bound({key.first + 1, 0});
}

TaskReport ProcSampler::report_of(Key key, const ProcStat& stat, const KernelCounters& counters,
                                  Nanos time) const {
  TaskReport report{time, stat.cpu < cpu_slots_ ? stat.cpu : CpuId{0}, key.second, key.first, 0, {}};
  ThreadInfo& info = report.note.thread;
  info.pid = key.first;
  info.tid = key.second;
  info.name = stat.name;
  info.kernel = stat.kernel_thread;
  info.priority = Priority::of(stat.priority, stat.policy);
  report.note.counters = counters;
  return report;
}

void ProcSampler::emit(TaskReport report) {
  const Nanos time = report.time;
  out_->add(time, [report = std::move(report)](EventBuilder& builder) mutable {
    builder.snapshot(std::move(report), State::unknown, false);
  });
}

// Also reports what costs more to read: the affinity, the cgroup and the ids inside a container.
void ProcSampler::emit_in_full(Key key, const ThreadFiles& files) {
  TaskReport report = report_of(key, files.stat(), files.counters(), monotonic_now());
  if (auto task = read_proc_task(key.first, key.second, WithCounters::no)) {
    report.note.thread = std::move(task->report.note.thread);
    // cgroup v1 shows every zombie in the root group, which is not where it ran.
    if (task->ended()) report.note.thread.cgroup.clear();
    unsampled_.describe(report.note.thread);
  }
  emit(std::move(report));
}

// The process's CPU clock includes what its threads ran between their last samples and their exits. They are
// credited with that time if it fits their loads and no unknown thread could have used it. Otherwise it
// counts as unsampled.
double ProcSampler::share_of_most_running(std::span<const Vanished> threads) const {
  const Tid pid = threads.front().key.first;
  Nanos most = 0;
  for (const Vanished& thread : threads) most += thread.most_running;
  const Nanos missed = unsampled_.newly_missed(pid);
  const auto is_known = [&](Tid tid) { return threads_.contains({pid, tid}); };
  if (missed == 0 || missed > most || !std::ranges::all_of(list_threads(pid), is_known)) return 0;
  return static_cast<double>(missed) / static_cast<double>(most);
}

void ProcSampler::end_vanished() {
  for (auto first = vanished_.begin(); first != vanished_.end();) {
    const Tid pid = first->key.first;
    const auto last = std::find_if(first, vanished_.end(),
                                   [pid](const Vanished& thread) { return thread.key.first != pid; });
    const double share = share_of_most_running({first, last});
    // Rounded up, so that no nanosecond is left over as unsampled.
    for (; first != last; ++first)
      emit_vanished(*first, static_cast<Nanos>(std::ceil(share * static_cast<double>(first->most_running))));
  }
  vanished_.clear();
}

// `running` is how long the thread ran after its last sample.
void ProcSampler::emit_vanished(Vanished thread, Nanos running) {
  const Key key = thread.key;
  if (has_ended(key.first, key.second) || !proc_hides_others()) {
    Nanos seen = round_.end;
    if (running > 0 && thread.counters.running_ns) {
      seen = std::min(seen + running, monotonic_now());
      *thread.counters.running_ns += running;
      unsampled_.add_sampled(key.first, running);
      emit(report_of(key, thread.stat, thread.counters, seen));
    }
    // The thread ends when it was last seen. If it wrote a marker after its last sample, that is the time of
    // the marker.
    return out_->add(seen, [this, key, seen](EventBuilder& builder) {
      const Nanos marked = builder.last_active(key.second);
      if (marked >= seen) return emit_end(key, marked + 1);
      builder.gone(key.second, seen);
    });
  }
  out_->add(round_.end, [report = report_of(key, thread.stat, thread.counters, round_.end)](
                            EventBuilder& builder) { builder.snapshot(report, Unseeable::hidden); });
}

void ProcSampler::emit_end(Key key, Nanos time) {
  out_->add(time, [tid = key.second, time](EventBuilder& builder) { builder.gone(tid, time); });
}

}  // namespace schedwhy
