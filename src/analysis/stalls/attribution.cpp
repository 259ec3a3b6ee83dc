#include "analysis/stalls/attribution.hpp"

#include <algorithm>
#include <map>

#include "base/strings.hpp"
#include "event/interrupts.hpp"

namespace schedwhy {
namespace {

// /proc/stat counts stolen time in steps of this.
constexpr Nanos kStealStep = 10 * kMillisecond;
// Moving a thread, or waking a core, does not take this long.
constexpr Nanos kLongIdle = kMillisecond;

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [name](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

// What an interrupt stands for, and whether that is a guess from its name.
std::pair<CauseKind, bool> awaited(const TraceInfo& info, Waker waker) {
  constexpr std::uint32_t kTimer = 1, kNetTx = 2, kNetRx = 3, kBlock = 4, kHrtimer = 8;
  if (waker.kind == WakerKind::timer) return {CauseKind::timer, false};
  if (waker.kind == WakerKind::softirq) {
    if (waker.id == kNetRx || waker.id == kNetTx) return {CauseKind::network, false};
    if (waker.id == kTimer || waker.id == kHrtimer) return {CauseKind::timer, false};
    return {waker.id == kBlock ? CauseKind::io : CauseKind::interrupt, false};
  }
  if (waker.kind != WakerKind::interrupt) return {CauseKind::unknown, false};
  const std::string_view name = interrupt_name(info, waker.id);
  if (has_any(name, {"nvme", "mmc", "ahci", "ata_", "sdhci", "-req."})) return {CauseKind::io, true};
  if (has_any(name, {"eth", "wlan", "wifi", "enp", "mlx"})) return {CauseKind::network, true};
  return {CauseKind::interrupt, false};
}

// How much of a wait the samples of its group's throttled time can account for, and which group that is.
std::pair<Nanos, std::string> sampled_throttling(const History& history, ThreadId thread,
                                                 const ThreadInterval& interval) {
  if (interval.range.length() < kLongIdle || interval.priority.is_real_time() || history.quotas().empty())
    return {};
  // Where the throttling itself was seen, the rest of that wait is something else.
  const std::optional<ThreadInterval> before =
      history.first_interval(thread, {interval.range.start - 1, interval.range.start});
  if (before && before->detail == Detail::throttled) return {};
  const std::string cgroup = history.cgroup(thread, interval.range.end);
  std::map<std::string_view, Nanos> by_group;
  for (const History::Quota* sample : history.quotas(interval.range)) {
    if (!sample->cgroup.empty() && is_within(cgroup, sample->cgroup))
      by_group[sample->cgroup] += sample->report.throttled;
  }
  const auto most = std::ranges::max_element(by_group, {}, [](const auto& group) { return group.second; });
  if (most == by_group.end()) return {};
  return {most->second, std::string(most->first)};
}

}  // namespace

Attribution::Attribution(ThreadId thread, TimeRange range, std::size_t most_chains)
    : thread_(thread),
      range_(range),
      most_chains_(most_chains),
      causes_(thread, range.length(), most_chains),
      tasks_{{thread, range, range.start}} {}

void Attribution::restart() {
  std::set<Nanos> false_waits = std::move(false_waits_);
  *this = Attribution(thread_, range_, most_chains_);
  false_waits_ = std::move(false_waits);
}

std::vector<Attribution::Wait> Attribution::advance(const History& history, Nanos known_until) {
  while (!done() && step(history, known_until)) continue;
  for (auto wait = waits_.rbegin(); wait != waits_.rend(); ++wait) {
    LastWait& last = last_waits_[wait->link];
    if (wait->range.end > last.end)
      last = {wait->range.end, history.settings(causes_.links()[wait->link].thread, wait->range.end)};
  }
  if (piece_ && is_behind_another(history.trace().info) && !false_waits_.contains(piece_->hold.range.start))
    report_wait(known_until);
  if (done()) {
    causes_.finish();
    tasks_.shrink_to_fit();
  }
  return std::exchange(waits_, {});
}

// Returns false if the next step needs a later history.
bool Attribution::step(const History& history, Nanos known_until) {
  Task& task = tasks_.back();
  if (piece_) {
    take_interrupts(history, task, known_until);
    if (piece_->hold.range.end >= known_until) return false;
    if (evidence_.interval.state == State::running) {
      end_run(history, task);
    } else {
      end_core_interval(history, task);
    }
    piece_.reset();
  } else if (task.reached >= task.range.end) {
    tasks_.pop_back();
  } else if (task.reached >= known_until) {
    return false;
  } else if (task.reached < queued_until_) {
    begin_core_interval(history, task);
  } else {
    begin_interval(history, task);
  }
  return true;
}

void Attribution::begin_interval(const History& history, Task& task) {
  const TimeRange rest{task.reached, task.range.end};
  const std::optional<ThreadInterval> found = history.first_interval(task.thread, rest);
  const ThreadInterval interval = found.value_or(ThreadInterval{{rest.end, rest.end}, {}, 0, {}});
  const TimeRange range = rest.clip(interval.range.start, interval.range.end);
  const CauseTable::Hop hop{task.range.end, tasks_.size()};
  evidence_ = {task.thread,
               interval,
               range.start,
               interval.cpu,
               task.link == 0 ? interval.priority : task.stalled_priority,
               hop};
  if (range.start > rest.start) {
    task.reached = range.start;
    // Before a thread was born, it is its parent that the others waited for.
    if (interval.detail == Detail::created && interval.waker.kind == WakerKind::task && task.link != 0)
      return pass_to(interval.waker.id, {rest.start, range.start}, range.start, task);
    Evidence missing{task.thread, {}, task.range.start, 0, {}, hop};
    missing.interval.detail = Detail::no_evidence;
    return causes_.add(CauseKind::unknown, 0, task.link, range.start - rest.start, missing);
  }
  if (interval.state == State::running) {
    evidence_.by_priority = interval.priority;
    return begin_piece(task, {range, task.thread});
  }
  if (interval.state == State::queued && interval.detail != Detail::throttled) {
    std::tie(sampled_throttle_, evidence_.cgroup) = sampled_throttling(history, task.thread, interval);
    queued_until_ = range.end;
    return;
  }
  task.reached = range.end;
  if (interval.state == State::queued) {
    if (const History::Throttle* throttle = history.throttle(task.thread, range.start)) {
      evidence_.throttle = throttle->kind;
      evidence_.cgroup = throttle->cgroup;
    }
    causes_.add(CauseKind::throttled, 0, task.link, range.length(), evidence_);
  } else if (interval.state == State::unknown) {
    causes_.add(CauseKind::unknown, 0, task.link, range.length(), evidence_);
  } else {
    on_asleep(history.trace().info, task, range);
  }
}

void Attribution::begin_core_interval(const History& history, Task& task) {
  const History::Queue queue = history.queue_from(task.thread, evidence_.interval, task.reached);
  const TimeRange part{task.reached, std::min(queue.range.end, queued_until_)};
  CoreInterval hold{part, kUnseen};
  if (const std::optional<CoreInterval> next = history.first_core_interval(queue.cpu, part)) {
    hold = next->range.start > part.start
               ? CoreInterval{{part.start, next->range.start}, kUnseen}
               : CoreInterval{part.clip(part.start, next->range.end), next->holder};
  }
  evidence_.cpu = queue.cpu;
  evidence_.time = part.start;
  if (is_thread(hold.holder)) {
    const std::optional<ThreadInterval> run =
        history.first_interval(hold.holder, {part.start, part.start + 1});
    evidence_.by_priority = run ? run->priority : history.trace().threads[hold.holder].priority;
  }
  begin_piece(task, hold);
}

void Attribution::begin_piece(Task& task, CoreInterval hold) {
  piece_ = {hold, hold.range.start, hold.range.start};
  task.reached = hold.range.end;
}

void Attribution::take_interrupts(const History& history, const Task& task, Nanos known_until) {
  const TimeRange range = piece_->hold.range;
  for (const History::Interrupt& interrupt :
       history.interrupts(evidence_.cpu, {piece_->searched_until, std::min(range.end, known_until)})) {
    const Nanos time = range.clip(interrupt.range.start, interrupt.range.end).length();
    causes_.add_interrupt({interrupt.which, false, time}, task.link, evidence_);
    piece_->interrupted += time;
    piece_->searched_until = interrupt.range.end;
  }
}

void Attribution::end_run(const History& history, const Task& task) {
  const TimeRange range = piece_->hold.range;
  Nanos left = range.length() - piece_->interrupted;
  for (const History::Steal& steal : history.steals(evidence_.cpu, range)) {
    // One step may be crumbs that added up over a long time.
    const double share = static_cast<double>(range.clip(steal.range.start, steal.range.end).length()) /
                         static_cast<double>(steal.range.length());
    const Nanos stolen = std::clamp<Nanos>(
        static_cast<Nanos>(share * static_cast<double>(steal.stolen - kStealStep)), 0, left);
    Evidence sampled = evidence_;
    sampled.sampled = true;
    causes_.add(CauseKind::steal, 0, task.link, stolen, sampled);
    left -= stolen;
  }
  if (task.link == 0) {
    causes_.add(CauseKind::own_work, 0, 0, left, evidence_);
  } else {
    const CauseTable::Link& link = causes_.links()[task.link];
    causes_.add(CauseKind::other_work, task.thread, link.cut ? task.link : link.parent, left, evidence_);
  }
}

bool Attribution::is_behind_another(const TraceInfo& info) const {
  const ThreadId holder = piece_->hold.holder;
  return holder != kIdle && holder != evidence_.subject && (is_thread(holder) || !info.sees.other_threads);
}

void Attribution::report_wait(Nanos until) {
  const std::size_t link = tasks_.back().link;
  if (causes_.links()[link].cut) return;
  const Nanos since = std::exchange(piece_->reported_until, until);
  // One wait comes in as many pieces as the core had holders.
  if (!waits_.empty() && waits_.back().link == link && waits_.back().range.end == since) {
    waits_.back().range.end = until;
  } else {
    waits_.push_back({link, {since, until}});
  }
}

void Attribution::end_core_interval(const History& history, const Task& task) {
  const TraceInfo& info = history.trace().info;
  const CoreInterval& hold = piece_->hold;
  const ThreadInterval& interval = evidence_.interval;
  Nanos left = hold.range.length() - piece_->interrupted;
  const auto take_sampled = [&](CauseKind kind, Nanos most) {
    Evidence sampled = evidence_;
    sampled.sampled = true;
    const Nanos time = std::min(left, most);
    causes_.add(kind, 0, task.link, time, sampled);
    left -= time;
    return time;
  };

  if (sampled_throttle_ > 0) {
    // A wait that is much shorter than its group's throttling was some other wait. So is one behind a thread
    // of the same group.
    const bool in_group =
        is_thread(hold.holder) && is_within(history.cgroup(hold.holder, hold.range.end), evidence_.cgroup);
    const bool long_enough =
        2 * interval.range.length() * static_cast<Nanos>(info.online.size()) >= sampled_throttle_;
    if (hold.holder == kIdle || (!info.sees.throttling && !in_group && long_enough))
      sampled_throttle_ -= take_sampled(CauseKind::throttled, sampled_throttle_);
  }

  if (is_behind_another(info)) {
    causes_.add(CauseKind::core_taken, is_thread(hold.holder) ? hold.holder : 0, task.link, left, evidence_);
    if (left > 0) {
      report_wait(hold.range.end);
    } else if (piece_->reported_until > hold.range.start) {
      false_waits_.insert(hold.range.start);
    }
  } else if (hold.holder == kIdle || hold.holder == task.thread) {
    const bool long_idle = hold.range.length() >= kLongIdle;
    for (const History::Steal& steal : history.steals(evidence_.cpu, hold.range)) {
      if (long_idle) take_sampled(CauseKind::steal, steal.stolen);
    }
    const bool puzzling = long_idle && interval.detail == Detail::preempted;
    causes_.add(puzzling ? CauseKind::unknown : CauseKind::wakeup_delay, 0, task.link, left, evidence_);
  } else {
    Evidence hidden = evidence_;
    hidden.interval.state = State::unknown;
    hidden.interval.detail = Detail::hidden;
    causes_.add(CauseKind::unknown, 0, task.link, left, hidden);
  }
}

void Attribution::on_asleep(const TraceInfo& info, const Task& task, TimeRange range) {
  const ThreadInterval& interval = evidence_.interval;
  if (interval.detail == Detail::iowait) {
    causes_.add(CauseKind::io, 0, task.link, range.length(), evidence_);
  } else if (interval.waker.kind == WakerKind::task && interval.state != State::stopped) {
    pass_to(interval.waker.id, range, interval.range.end, task);
  } else {
    Evidence guessed = evidence_;
    CauseKind kind = CauseKind::unknown;
    if (interval.state != State::stopped) std::tie(kind, guessed.sampled) = awaited(info, interval.waker);
    if (kind == CauseKind::interrupt)
      return causes_.add_interrupt({interval.waker, true, range.length()}, task.link, evidence_);
    causes_.add(kind, 0, task.link, range.length(), guessed);
  }
}

// `task` is a copy, since the stack grows here.
void Attribution::pass_to(ThreadId waker, TimeRange range, Nanos woke_at, Task task) {
  // A waker was itself woken earlier, so a true chain never comes back to a thread. A trace with holes can.
  if (woke_at >= task.woke_at || !is_thread(waker) || waker == task.thread || waker == thread_) {
    Evidence contradiction = evidence_;
    contradiction.interval.state = State::unknown;
    contradiction.interval.detail = Detail::gap;
    return causes_.add(CauseKind::unknown, 0, task.link, range.length(), contradiction);
  }
  const std::size_t link = causes_.follow(task.link, waker, range.length(), evidence_.hop);
  tasks_.push_back({waker, range, range.start, link, woke_at, evidence_.stalled_priority});
}

const Settings* Attribution::settings_after_waits(std::size_t link) const {
  const auto found = last_waits_.find(link);
  return found == last_waits_.end() ? nullptr : &found->second.settings;
}

std::size_t Attribution::memory() const {
  // The sets of cores and the cgroup's name take about as much again.
  return causes_.memory() + tasks_.capacity() * sizeof(Task) + last_waits_.size() * 2 * sizeof(LastWait);
}

}  // namespace schedwhy
