#include "analysis/stalls/attribution.hpp"

#include <algorithm>
#include <map>

#include "analysis/waits/held_up.hpp"
#include "base/fraction.hpp"
#include "base/strings.hpp"
#include "event/interrupts.hpp"

namespace schedwhy {
namespace {

// /proc/stat counts stolen time in steps of this.
constexpr Nanos kStealStep = 10 * kMillisecond;
// Without an idle core as evidence, a wait is put down to sampled throttling only if it could account for
// this share of it, counting all cores.
constexpr Fraction kLeastShareOfThrottling{1, 2};
// A run is a spin if this share of its samples say so. The first sample of a spin has none to compare with.
constexpr Fraction kLeastShareOfSpinning{2, 3};

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [name](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

// Returns the cause of a sleep that this waker ended, and whether that is only a guess from an interrupt's
// name.
std::pair<CauseKind, bool> cause_of_sleep(const TraceInfo& info, Waker waker) {
  // These are the kernel's numbers for its softirqs.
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

// Of the cgroups that hold the thread, finds the one whose samples show the most throttled time around this
// wait. Returns that time and the cgroup.
std::pair<Nanos, std::string> sampled_throttling(const History& history, ThreadId thread,
                                                 const ThreadInterval& interval) {
  if (interval.range.length() < kLongIdle || interval.priority.is_real_time() || history.quotas().empty())
    return {};
  // If events showed the throttling itself, then the rest of that wait has another cause.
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

// What the thread that ended a wait did. A signal ends a wait for a lock too, and so does a sibling's exit().
enum class Ending : std::uint8_t { release, doubtful, no_release };

Ending ending_of(const TraceOutline& trace, ThreadId waiter, const ThreadInterval& wait, ObjectKind object) {
  const ThreadId waker = wait.waker.id;
  if (wait.waker.kind != WakerKind::task || !is_thread(waker) || waker == wait.holder) return Ending::release;
  const auto is_with_waker = [&](ThreadId id) {
    return is_thread(id) && trace.threads[id].process == trace.threads[waker].process;
  };
  const bool is_stranger = !is_with_waker(waiter) && !is_with_waker(wait.holder);
  const bool has_holder = is_thread(wait.holder);
  const bool in_futex = wait.call == WaitCall::futex;
  // Many calls release a file lock or end a thread, so the waker's call says nothing here.
  if (object == ObjectKind::file_lock || (object == ObjectKind::child && in_futex))
    return is_stranger && has_holder ? Ending::no_release : Ending::release;
  if (!is_lock(object) || object == ObjectKind::kernel_lock) return Ending::release;
  if (const TextId call = trace.site(wait.waker_site).call; call != 0 && in_futex)
    return trace.stacks->texts[call].starts_with("futex") ? Ending::release : Ending::no_release;
  if (!is_stranger) return Ending::release;
  return has_holder ? Ending::no_release : Ending::doubtful;
}

// Whether equal objects of one process are the same lock. The name of a kernel lock only gives its sort.
bool is_known_lock(const WaitObject& object) {
  return object.kind == ObjectKind::gil ||
         (is_lock(object.kind) && object.kind != ObjectKind::kernel_lock && !object.name.empty());
}

// A wait on such an object often has a timeout, only so that the thread can look around and wait again.
bool is_woken_by_events(ObjectKind object) {
  return object == ObjectKind::poll || object == ObjectKind::condition || object == ObjectKind::futex;
}

// Only the holder of an interpreter's lock can run its code. Returns kIdle unless exactly one other thread of
// the process ran at that time.
ThreadId only_running_sibling(const History& history, ThreadId thread, Nanos time) {
  const TraceOutline& trace = history.trace();
  ThreadId found = kIdle;
  for (const CpuId cpu : trace.cpus.list()) {
    const std::optional<CoreInterval> core = history.first_core_interval(cpu, {time, time + 1});
    if (!core || !is_thread(core->holder) || core->holder == thread ||
        trace.threads[core->holder].process != trace.threads[thread].process)
      continue;
    if (is_thread(std::exchange(found, core->holder))) return kIdle;
  }
  return found;
}

// The JVM waits for a monitor in a series of timed waits, and its futex names no holder. For a wait that
// timed out, this returns the thread that ended the series, or kIdle. It cannot look beyond a slice.
ThreadId waker_of_retries(const History& history, ThreadId thread, const ThreadInterval& wait, Nanos until) {
  // A retry takes about four intervals, and the JVM makes one a second.
  constexpr int kMostIntervals = 256;
  const Site& first = history.trace().site(wait.site);
  Nanos reached = wait.range.end;
  for (int count = 0; count < kMostIntervals && reached < until; ++count) {
    const std::optional<ThreadInterval> next = history.first_interval(thread, {reached, until});
    if (!next || (next->state == State::running && next->range.length() > kLongestRetry)) break;
    reached = next->range.end;
    if (is_runnable(next->state)) continue;
    // The futexes of one condition take turns, so the ids of the sites may differ.
    const Site& site = history.trace().site(next->site);
    if (site.stack != first.stack || site.object != first.object) break;
    if (next->waker.kind == WakerKind::task) return next->waker.id;
  }
  return kIdle;
}

}  // namespace

Attribution::Attribution(ThreadId thread, TimeRange range, std::size_t most_chains)
    : thread_(thread),
      range_(range),
      most_chains_(most_chains),
      causes_(thread, range.length(), most_chains),
      chain_{{thread, range, range.start}} {}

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
  if (segment_ && is_behind_another(history.trace().info) &&
      !false_waits_.contains(segment_->core.range.start))
    report_wait(known_until);
  if (done()) {
    causes_.finish();
    chain_.shrink_to_fit();
  }
  return std::exchange(waits_, {});
}

// Returns false if the next step needs a later history.
bool Attribution::step(const History& history, Nanos known_until) {
  ChainThread& current = chain_.back();
  if (segment_) {
    take_interrupts(history, current, known_until);
    if (evidence_.interval.state == State::running) take_run_samples(history, current, known_until);
    if (segment_->core.range.end >= known_until) return false;
    if (evidence_.interval.state == State::running) {
      end_running_segment(history, current);
    } else {
      end_queued_segment(history, current);
    }
    segment_.reset();
  } else if (current.reached >= current.range.end) {
    chain_.pop_back();
  } else if (current.reached >= known_until) {
    return false;
  } else if (current.reached < queued_until_) {
    begin_queued_segment(history, current);
  } else {
    begin_interval(history, current);
  }
  return true;
}

void Attribution::begin_interval(const History& history, ChainThread& current) {
  const TimeRange rest{current.reached, current.range.end};
  const std::optional<ThreadInterval> found = history.first_interval(current.thread, rest);
  const ThreadInterval interval = found.value_or(ThreadInterval{{rest.end, rest.end}, {}, 0, {}});
  const TimeRange range = rest.clip(interval.range.start, interval.range.end);
  const CauseTable::Position position{current.range.end, chain_.size()};
  evidence_ = {current.thread,
               interval,
               range.start,
               interval.cpu,
               current.link == 0 ? interval.priority : current.stalled_priority,
               position};
  evidence_.link = current.link;
  set_object(history.trace(), current);
  if (current.link == 0)
    causes_.set_stalled_state(range.start > rest.start ? State::unknown : interval.state);
  if (interval.state != State::queued) current.retry_holder = kIdle;
  current.hangs_on = interval.open && !is_runnable(interval.state) ? evidence_.object : ObjectKind::unknown;
  if (range.start > rest.start) {
    current.hangs_on = ObjectKind::unknown;
    current.reached = range.start;
    // For the time before a waker was born, the chain continues with its parent.
    if (interval.detail == Detail::created && interval.waker.kind == WakerKind::task && current.link != 0)
      return pass_to(interval.waker.id, {rest.start, range.start}, range.start, current);
    Evidence missing{current.thread, {}, current.range.start, 0, {}, position};
    missing.link = current.link;
    missing.interval.detail = Detail::no_evidence;
    return causes_.add(CauseKind::unknown, 0, current.link, range.start - rest.start, missing);
  }
  if (interval.state == State::running) {
    evidence_.by_priority = interval.priority;
    return begin_segment(current, {range, current.thread});
  }
  if (interval.call == WaitCall::yield && interval.state == State::queued)
    return on_yielded(history, current, range);
  if (interval.state == State::queued && interval.detail != Detail::throttled)
    return on_queued(history, current, range);
  current.reached = range.end;
  if (interval.state == State::queued) {
    if (const History::Throttle* throttle = history.throttle(current.thread, range.start)) {
      evidence_.throttle = throttle->kind;
      evidence_.cgroup = throttle->cgroup;
    }
    causes_.add(CauseKind::throttled, 0, current.link, range.length(), evidence_);
  } else if (interval.state == State::unknown && !is_thread(interval.holder)) {
    causes_.add(CauseKind::unknown, 0, current.link, range.length(), evidence_);
  } else {
    if (evidence_.object == ObjectKind::mutex && interval.waker.kind == WakerKind::timer &&
        !is_thread(interval.holder))
      evidence_.interval.holder = waker_of_retries(history, current.thread, interval, current.range.end);
    if (is_woken_by_events(evidence_.object) && interval.waker.kind == WakerKind::timer) {
      const ThreadId waker = waker_of_retries(history, current.thread, interval, current.range.end);
      if (is_thread(waker) && std::ranges::count(chain_, waker, &ChainThread::thread) == 0)
        return extend_chain(waker, range, kEndOfTime, true);
    }
    if (evidence_.object == ObjectKind::gil && interval.waker.kind == WakerKind::timer) {
      if (!is_thread(interval.holder))
        evidence_.interval.holder = only_running_sibling(history, current.thread, range.start);
      current.retry_site = interval.site;
      current.retry_holder = evidence_.interval.holder;
    }
    on_asleep(history.trace(), current, range);
  }
}

void Attribution::set_object(const TraceOutline& trace, const ChainThread& current) {
  // Any further locks of one stall are summed by their kind.
  constexpr std::size_t kMostLocks = 256;
  if (evidence_.interval.state == State::running) {
    evidence_.object = current.object;
    evidence_.lock = current.lock;
    return;
  }
  const WaitObject& object = trace.site(evidence_.interval.site).object;
  evidence_.object = object.kind;
  if (!is_known_lock(object)) return;
  if (chain_.size() > 1 && object == trace.site(current.awaited_at).object &&
      trace.threads[current.thread].process == trace.threads[chain_[chain_.size() - 2].thread].process) {
    evidence_.lock = CauseTable::kSameLock;
  } else if (const auto known = locks_.find(object.name); known != locks_.end()) {
    evidence_.lock = known->second;
  } else if (locks_.size() < kMostLocks) {
    evidence_.lock = static_cast<CauseTable::LockId>(locks_.size() + 1);
    locks_.emplace(object.name, evidence_.lock);
  }
}

// A thread whose wait for the GIL timed out always tries again. So while the holder has its core, it is taken
// to be still waiting for the GIL.
void Attribution::on_queued(const History& history, ChainThread& current, TimeRange range) {
  std::tie(sampled_throttle_, evidence_.cgroup) =
      sampled_throttling(history, current.thread, evidence_.interval);
  if (!is_thread(current.retry_holder) || sampled_throttle_ > 0 || is_on_chain(current.retry_holder)) {
    queued_until_ = range.end;
    return;
  }
  const auto [part, on_core, idle_exit] = next_on_core(history, current, range.end);
  if (on_core != current.retry_holder) {
    queued_until_ = part.end;
    return;
  }
  current.reached = part.end;
  evidence_.interval.site = current.retry_site;
  set_object(history.trace(), current);
  extend_chain(on_core, part, kEndOfTime, true);
}

// Returns who had the core that the thread was queued for, from where it has got to.
CoreInterval Attribution::next_on_core(const History& history, const ChainThread& current, Nanos until) {
  const History::Queue queue = history.queue_from(current.thread, evidence_.interval, current.reached);
  const TimeRange part{current.reached, std::min(queue.range.end, until)};
  CoreInterval core{part, kUnseen};
  if (const std::optional<CoreInterval> next = history.first_core_interval(queue.cpu, part)) {
    core = next->range.start > part.start
               ? CoreInterval{{part.start, next->range.start}, kUnseen}
               : CoreInterval{part.clip(part.start, next->range.end), next->holder};
    if (core.range.end == next->range.end) core.idle_exit = next->idle_exit;
  }
  evidence_.cpu = queue.cpu;
  evidence_.time = part.start;
  if (is_thread(core.holder)) {
    const std::optional<ThreadInterval> run =
        history.first_interval(core.holder, {part.start, part.start + 1});
    evidence_.by_priority = run ? run->priority : history.trace().threads[core.holder].priority;
  }
  return core;
}

void Attribution::begin_queued_segment(const History& history, ChainThread& current) {
  begin_segment(current, next_on_core(history, current, queued_until_));
}

// A thread that yields is waiting for something. If its own process gets the core, that is taken to be it.
void Attribution::on_yielded(const History& history, ChainThread& current, TimeRange range) {
  const auto [part, holder, idle_exit] = next_on_core(history, current, range.end);
  current.reached = part.end;
  const std::vector<ThreadInfo>& threads = history.trace().threads;
  const bool is_own = is_thread(holder) && threads[holder].process == threads[current.thread].process;
  if (is_own && !is_on_chain(holder)) return extend_chain(holder, part, kEndOfTime, true);
  causes_.add(CauseKind::spin, is_thread(holder) && holder != current.thread ? holder : 0, current.link,
              part.length(), evidence_);
}

void Attribution::begin_segment(ChainThread& current, CoreInterval core) {
  segment_ = {core, core.range.start, core.range.start, 0, core.range.start};
  current.reached = core.range.end;
}

void Attribution::take_interrupts(const History& history, const ChainThread& current, Nanos known_until) {
  const TimeRange range = segment_->core.range;
  for (const History::Interrupt& interrupt :
       history.interrupts(evidence_.cpu, {segment_->searched_until, std::min(range.end, known_until)})) {
    const Nanos time = range.clip(interrupt.range.start, interrupt.range.end).length();
    causes_.add_interrupt({interrupt.which, false, time}, current.link, evidence_);
    segment_->interrupted += time;
    segment_->searched_until = interrupt.range.end;
  }
}

void Attribution::take_run_samples(const History& history, const ChainThread& current, Nanos known_until) {
  const Nanos until = std::min(segment_->core.range.end, known_until);
  for (const History::RunSample& sample :
       history.run_samples(current.thread, {std::exchange(segment_->sampled_until, until), until})) {
    segment_->sites.add({sample.site, sample.covered});
    segment_->sampled += sample.covered;
    // The registers also stand still while the kernel handles a fault, or reclaims memory for it.
    const bool is_in_kernel = history.trace().site(sample.site).object.kind != ObjectKind::unknown;
    segment_->spinning += sample.spins && !is_in_kernel ? sample.covered : 0;
  }
}

void Attribution::end_running_segment(const History& history, const ChainThread& current) {
  const TimeRange range = segment_->core.range;
  Nanos left = range.length() - segment_->interrupted;
  if (current.link == 0 && history.trace().info.shows_speed())
    history.speeds().add_run(history.trace().info, evidence_.cpu, range, speed_);
  for (const History::Steal& steal : history.steals(evidence_.cpu, range)) {
    // The first step of a sample may be many tiny amounts that added up over a long time, so it is left out.
    const double share = static_cast<double>(range.clip(steal.range.start, steal.range.end).length()) /
                         static_cast<double>(steal.range.length());
    const Nanos stolen = std::clamp<Nanos>(
        static_cast<Nanos>(share * static_cast<double>(steal.stolen - kStealStep)), 0, left);
    Evidence sampled = evidence_;
    sampled.sampled = true;
    causes_.add(CauseKind::steal, 0, current.link, stolen, sampled);
    left -= stolen;
  }
  if (current.link == 0 && segment_->spinning > 0 &&
      Fraction(segment_->spinning, segment_->sampled) >= kLeastShareOfSpinning) {
    Evidence sampled = evidence_;
    sampled.sampled = true;
    causes_.add(CauseKind::spin, 0, 0, left, sampled, segment_->sites);
  } else if (current.link == 0) {
    causes_.add(CauseKind::own_work, 0, 0, left, evidence_, segment_->sites);
  } else {
    const CauseTable::Link& link = causes_.links()[current.link];
    causes_.add(CauseKind::other_work, current.thread, link.cut ? current.link : link.parent, left, evidence_,
                segment_->sites);
  }
}

bool Attribution::is_behind_another(const TraceInfo& info) const {
  const ThreadId holder = segment_->core.holder;
  return holder != kIdle && holder != evidence_.subject && (is_thread(holder) || !info.sees.other_threads);
}

void Attribution::report_wait(Nanos until) {
  const std::size_t link = chain_.back().link;
  if (causes_.links()[link].cut) return;
  const Nanos since = std::exchange(segment_->reported_until, until);
  // One wait has a segment for each holder of the core. They are joined here.
  if (!waits_.empty() && waits_.back().link == link && waits_.back().range.end == since) {
    waits_.back().range.end = until;
  } else {
    waits_.push_back({link, {since, until}});
  }
}

void Attribution::add_idle_exit(IdleExit exit) {
  if (exit.latency() == 0) return;
  ++deep_idle_.wakeups;
  deep_idle_.latency += exit.latency();
  if (exit.latency() <= deep_idle_.deepest.latency()) return;
  deep_idle_.deepest = exit;
  deep_idle_.cpu = evidence_.cpu;
}

void Attribution::end_queued_segment(const History& history, const ChainThread& current) {
  const TraceInfo& info = history.trace().info;
  const CoreInterval& core = segment_->core;
  const ThreadInterval& interval = evidence_.interval;
  Nanos left = core.range.length() - segment_->interrupted;
  const auto take_sampled = [&](CauseKind kind, Nanos most) {
    Evidence sampled = evidence_;
    sampled.sampled = true;
    const Nanos time = std::min(left, most);
    causes_.add(kind, 0, current.link, time, sampled);
    left -= time;
    return time;
  };

  if (sampled_throttle_ > 0) {
    // A wait that is much shorter than its group's throttled time has another cause. So has a wait behind a
    // thread of the same group, since that group was evidently running.
    const bool in_group =
        is_thread(core.holder) && is_within(history.cgroup(core.holder, core.range.end), evidence_.cgroup);
    const bool long_enough = Fraction(interval.range.length() * static_cast<Nanos>(info.online.size()),
                                      sampled_throttle_) >= kLeastShareOfThrottling;
    if (core.holder == kIdle || (!info.sees.throttling && !in_group && long_enough))
      sampled_throttle_ -= take_sampled(CauseKind::throttled, sampled_throttle_);
  }

  if (is_behind_another(info)) {
    causes_.add(CauseKind::core_taken, is_thread(core.holder) ? core.holder : 0, current.link, left,
                evidence_);
    if (left > 0) {
      report_wait(core.range.end);
    } else if (segment_->reported_until > core.range.start) {
      false_waits_.insert(core.range.start);
    }
  } else if (core.holder == kIdle || core.holder == current.thread) {
    add_idle_exit(core.idle_exit);
    const bool long_idle = core.range.length() >= kLongIdle;
    for (const History::Steal& steal : history.steals(evidence_.cpu, core.range)) {
      if (long_idle) take_sampled(CauseKind::steal, steal.stolen);
    }
    // A preempted thread is already in the queue, so no wake-up delay explains a core that stays idle.
    const bool unexplained = long_idle && interval.detail == Detail::preempted;
    causes_.add(unexplained ? CauseKind::unknown : CauseKind::wakeup_delay, 0, current.link, left, evidence_);
  } else {
    Evidence hidden = evidence_;
    hidden.interval.state = State::unknown;
    hidden.interval.detail = Detail::hidden;
    causes_.add(CauseKind::unknown, 0, current.link, left, hidden);
  }
}

void Attribution::on_asleep(const TraceOutline& trace, ChainThread& current, TimeRange range) {
  const ThreadInterval& interval = evidence_.interval;
  if (interval.detail == Detail::iowait) {
    causes_.add(CauseKind::io, 0, current.link, range.length(), evidence_);
  } else if (interval.waker.kind == WakerKind::task && interval.state != State::stopped) {
    const Ending ending = ending_of(trace, current.thread, interval, evidence_.object);
    evidence_.doubtful = ending == Ending::doubtful;
    if (ending != Ending::no_release) return pass_to(interval.waker.id, range, interval.range.end, current);
    if (!is_thread(interval.holder))
      return causes_.add(CauseKind::unknown, 0, current.link, range.length(), evidence_);
    current.hangs_on = evidence_.object;
    pass_to_holder(trace, interval.holder, range);
  } else if (is_thread(interval.holder) &&
             (is_lock(evidence_.object) || interval.waker.kind == WakerKind::unknown)) {
    pass_to_holder(trace, interval.holder, range);
  } else {
    Evidence guessed = evidence_;
    CauseKind kind = CauseKind::unknown;
    if (interval.state != State::stopped)
      std::tie(kind, guessed.sampled) = cause_of_sleep(trace.info, interval.waker);
    if (kind == CauseKind::interrupt)
      return causes_.add_interrupt({interval.waker, true, range.length()}, current.link, evidence_);
    causes_.add(kind, 0, current.link, range.length(), guessed);
  }
}

void Attribution::extend_chain(ThreadId thread, TimeRange range, Nanos woke_at, bool inferred) {
  const std::size_t link = causes_.follow(evidence_, thread, range, inferred);
  chain_.push_back({.thread = thread,
                    .range = range,
                    .reached = range.start,
                    .link = link,
                    .woke_at = woke_at,
                    .stalled_priority = evidence_.stalled_priority,
                    .object = evidence_.object,
                    .awaited_at = evidence_.interval.site,
                    .lock = evidence_.lock,
                    .after_inference = inferred || chain_.back().after_inference});
}

bool Attribution::is_on_chain(ThreadId thread) const {
  return std::ranges::find(chain_, thread, &ChainThread::thread) != chain_.end();
}

// The holder of a file lock or of the other end is a process, for which its main thread stands. If it has
// more threads, nothing says which of them the chain should follow.
bool Attribution::stands_for_several_threads(const TraceOutline& trace, ThreadId holder) {
  using enum ObjectKind;
  const ObjectKind object = evidence_.object;
  const std::uint32_t process = trace.threads[holder].process;
  if ((object != file_lock && object != pipe && object != socket && object != poll) ||
      process == trace.threads[evidence_.subject].process)
    return false;
  const auto [entry, is_new] = has_several_threads_.try_emplace(process);
  if (is_new) entry->second = std::ranges::count(trace.threads, process, &ThreadInfo::process) > 1;
  return entry->second;
}

// For a wait that no thread released. The holder was seen at one moment, and may not have been it throughout.
void Attribution::pass_to_holder(const TraceOutline& trace, ThreadId holder, TimeRange range) {
  const std::size_t link = chain_.back().link;
  if (stands_for_several_threads(trace, holder))
    return causes_.add(CauseKind::unknown, 0, link, range.length(), evidence_);
  const std::span circle(std::ranges::find(chain_, holder, &ChainThread::thread), chain_.end());
  if (circle.empty()) return extend_chain(holder, range, kEndOfTime, true);
  // Waits that have ended only seem to form a circle, because a lock changed hands during one of them. A wait
  // on a pipe or a socket can also be ended from elsewhere.
  const auto hangs_on_lock = [](const ChainThread& one) { return is_lock(one.hangs_on); };
  const bool is_deadlock =
      std::ranges::any_of(circle, hangs_on_lock) && std::ranges::all_of(circle, [&](const ChainThread& one) {
        return hangs_on_lock(one) || one.hangs_on == ObjectKind::child;
      });
  causes_.add(is_deadlock ? CauseKind::deadlock : CauseKind::unknown, is_deadlock ? holder : 0, link,
              range.length(), evidence_);
}

// Continues the chain with `waker`. `current` is a copy, because the stack that holds it grows here.
void Attribution::pass_to(ThreadId waker, TimeRange range, Nanos woke_at, ChainThread current) {
  // An inferred link can be wrong for part of its time, and may then lead back to a thread.
  if (current.after_inference && waker != current.thread && is_on_chain(waker)) {
    Evidence circular = evidence_;
    // The other case is the time before the thread was born.
    if (is_runnable(circular.interval.state)) {
      circular.interval.state = State::unknown;
      circular.interval.detail = Detail::no_evidence;
    }
    return causes_.add(CauseKind::unknown, 0, current.link, range.length(), circular);
  }
  // A waker was itself woken earlier, so a true chain never comes back to a thread. It can in a trace with
  // missing events.
  if (woke_at >= current.woke_at || !is_thread(waker) || waker == current.thread || waker == thread_) {
    Evidence contradiction = evidence_;
    contradiction.interval.state = State::unknown;
    contradiction.interval.detail = Detail::gap;
    return causes_.add(CauseKind::unknown, 0, current.link, range.length(), contradiction);
  }
  extend_chain(waker, range, woke_at, false);
}

const Settings* Attribution::settings_after_waits(std::size_t link) const {
  const auto found = last_waits_.find(link);
  return found == last_waits_.end() ? nullptr : &found->second.settings;
}

std::size_t Attribution::memory() const {
  // An entry takes about twice its own size, with its sets of cores and the cgroup's name.
  constexpr std::size_t kCacheEntry = 128;  // bytes, with a lock's name
  return causes_.memory() + (locks_.size() + has_several_threads_.size()) * kCacheEntry +
         chain_.capacity() * sizeof(ChainThread) + last_waits_.size() * 2 * sizeof(LastWait);
}

}  // namespace schedwhy
