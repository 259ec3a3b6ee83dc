#include "analysis/explain/attribution.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace schedwhy {
namespace {

// /proc/stat counts stolen time in steps of this.
constexpr Nanos kStealStep = 10 * kMillisecond;
// Moving a thread, or waking a core, does not take this long.
constexpr Nanos kLongIdle = kMillisecond;
// Beyond this many intervals, chains are no longer followed.
constexpr std::size_t kMostSteps = 20'000'000;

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
                                                 const Spell& spell) {
  if (spell.range.length() < kLongIdle || spell.priority.is_real_time() || history.quotas().empty())
    return {};
  // Where the throttling itself was seen, the rest of that wait is something else.
  const std::vector<Spell> before = history.spells(thread, {spell.range.start - 1, spell.range.start});
  if (!before.empty() && before.front().detail == Detail::throttled) return {};
  const std::string cgroup = history.settings(thread, spell.range.end).cgroup;
  std::map<std::string_view, Nanos> by_group;
  for (const History::Quota& sample : history.quotas()) {
    const bool overlaps =
        sample.time > spell.range.start && sample.time - sample.report.covered < spell.range.end;
    if (overlaps && !sample.cgroup.empty() && is_within(cgroup, sample.cgroup))
      by_group[sample.cgroup] += sample.report.throttled;
  }
  const auto most = std::ranges::max_element(by_group, {}, [](const auto& group) { return group.second; });
  if (most == by_group.end()) return {};
  return {most->second, std::string(most->first)};
}

}  // namespace

std::string_view interrupt_name(const TraceInfo& info, std::uint32_t irq) {
  const auto found = std::ranges::find(info.interrupts, irq, &InterruptName::number);
  return found == info.interrupts.end() ? std::string_view() : found->name;
}

Attribution::Attribution(const History& history, ThreadId thread, TimeRange range)
    : history_(history), tasks_{{thread, range}}, links_{{thread}} {
  // Not by recursion: a chain can have any number of links.
  while (!tasks_.empty()) {
    const Task task = tasks_.back();
    tasks_.pop_back();
    follow(task);
  }
}

void Attribution::add(CauseKind kind, ThreadId by, std::size_t link, Nanos time, const Evidence& evidence) {
  if (time <= 0) return;
  Sum& sum = sums_.try_emplace({kind, by, link}, Sum{kind, by, link}).first->second;
  sum.time += time;
  const bool sampled = sum.evidence.sampled || evidence.sampled;
  if (time > sum.longest) {
    sum.longest = time;
    sum.evidence = evidence;
  }
  sum.evidence.sampled = sampled;
}

void Attribution::add_interrupt(InterruptShare more, std::size_t link, const Evidence& evidence) {
  if (more.time <= 0) return;
  add(CauseKind::interrupt, 0, link, more.time, evidence);
  std::vector<InterruptShare>& shares = sums_.at({CauseKind::interrupt, 0, link}).interrupts;
  const auto same = std::ranges::find_if(shares, [&](const InterruptShare& share) {
    return share.which == more.which && share.awaited == more.awaited;
  });
  if (same == shares.end()) return shares.push_back(more);
  same->time += more.time;
}

void Attribution::follow(const Task& task) {
  const std::vector<Spell> spells = history_.spells(task.thread, task.range);
  steps_ += spells.size() + 1;
  Evidence missing{task.thread, {}, task.range.start};
  missing.spell.detail = Detail::no_evidence;
  Nanos reached = task.range.start;
  for (const Spell& spell : spells) {
    const TimeRange range = task.range.clip(spell.range.start, spell.range.end);
    const Evidence evidence{task.thread, spell, range.start, spell.cpu,
                            task.link == 0 ? spell.priority : task.stalled_priority};
    if (range.start > reached) {
      // Before a thread was born, it is its parent that the others waited for.
      const bool born =
          spell.detail == Detail::created && spell.waker.kind == WakerKind::task && task.link != 0;
      if (born) pass_to(spell.waker.id, {reached, range.start}, range.start, task, evidence);
      if (!born) add(CauseKind::unknown, 0, task.link, range.start - reached, missing);
    }
    reached = range.end;
    if (spell.state == State::running) {
      on_running(task, range, evidence);
    } else if (spell.state == State::queued) {
      on_queued(task, range, evidence);
    } else if (spell.state == State::unknown) {
      add(CauseKind::unknown, 0, task.link, range.length(), evidence);
    } else {
      on_asleep(task, range, evidence);
    }
  }
  add(CauseKind::unknown, 0, task.link, task.range.end - reached, missing);
}

void Attribution::pass_to(ThreadId waker, TimeRange range, Nanos woke_at, const Task& task,
                          const Evidence& evidence) {
  // A waker was itself woken earlier, so a true chain never comes back to a thread. A trace with holes can.
  if (woke_at >= task.woke_at || !is_thread(waker) || waker == task.thread || waker == links_[0].thread ||
      steps_ > kMostSteps) {
    Evidence contradiction = evidence;
    contradiction.spell.state = State::unknown;
    contradiction.spell.detail = steps_ > kMostSteps ? Detail::none : Detail::gap;
    add(CauseKind::unknown, 0, task.link, range.length(), contradiction);
    return;
  }
  std::size_t link = task.link;
  if (!links_[link].cut) {
    const std::size_t depth = links_[link].depth + 1;
    const bool cut = depth > kLongestVia;
    const auto [entry, is_new] = link_of_.try_emplace({link, cut ? 0 : waker}, links_.size());
    if (is_new) links_.push_back({waker, link, depth, cut});
    link = entry->second;
  }
  tasks_.push_back({waker, range, link, woke_at, evidence.stalled_priority});
}

Nanos Attribution::take_interrupts(const Task& task, TimeRange range, const Evidence& evidence) {
  Nanos taken = 0;
  for (const History::Interrupt& interrupt : history_.interrupts(evidence.cpu, range)) {
    const Nanos time = range.clip(interrupt.range.start, interrupt.range.end).length();
    add_interrupt({interrupt.which, false, time}, task.link, evidence);
    taken += time;
  }
  return taken;
}

void Attribution::on_running(const Task& task, TimeRange range, const Evidence& evidence) {
  Nanos left = range.length() - take_interrupts(task, range, evidence);
  for (const History::Steal& steal : history_.steals(evidence.cpu, range)) {
    // One step may be crumbs that added up over a long time.
    const double share = static_cast<double>(range.clip(steal.range.start, steal.range.end).length()) /
                         static_cast<double>(steal.range.length());
    const Nanos stolen = std::clamp<Nanos>(
        static_cast<Nanos>(share * static_cast<double>(steal.stolen - kStealStep)), 0, left);
    Evidence sampled = evidence;
    sampled.sampled = true;
    add(CauseKind::steal, 0, task.link, stolen, sampled);
    left -= stolen;
  }
  if (task.link == 0) {
    add(CauseKind::own_work, 0, 0, left, evidence);
  } else {
    const Link& link = links_[task.link];
    add(CauseKind::other_work, task.thread, link.cut ? task.link : link.parent, left, evidence);
  }
}

void Attribution::on_queued(const Task& task, TimeRange range, Evidence evidence) {
  const Spell& spell = evidence.spell;
  if (spell.detail == Detail::throttled) {
    add(CauseKind::throttled, 0, task.link, range.length(), evidence);
    return;
  }
  Nanos sampled_throttle = 0;
  std::tie(sampled_throttle, evidence.cgroup) = sampled_throttling(history_, task.thread, spell);
  for (const History::Queue& queue : history_.queues(task.thread, spell)) {
    const TimeRange part = range.clip(queue.range.start, queue.range.end);
    if (part.length() <= 0) continue;
    evidence.cpu = queue.cpu;
    Nanos reached = part.start;
    for (const Turn& turn : history_.turns(queue.cpu, part)) {
      const TimeRange held = part.clip(turn.range.start, turn.range.end);
      on_turn(task, {{reached, held.start}, kUnseen}, evidence, sampled_throttle);
      on_turn(task, {held, turn.holder}, evidence, sampled_throttle);
      reached = held.end;
      ++steps_;
    }
    on_turn(task, {{reached, part.end}, kUnseen}, evidence, sampled_throttle);
  }
}

void Attribution::on_turn(const Task& task, const Turn& turn, Evidence evidence, Nanos& sampled_throttle) {
  if (turn.range.length() <= 0) return;
  const TraceInfo& info = history_.trace().info;
  const Spell& spell = evidence.spell;
  evidence.time = turn.range.start;
  Nanos left = turn.range.length() - take_interrupts(task, turn.range, evidence);
  const auto take_sampled = [&](CauseKind kind, Nanos most) {
    Evidence sampled = evidence;
    sampled.sampled = true;
    const Nanos time = std::min(left, most);
    add(kind, 0, task.link, time, sampled);
    left -= time;
    return time;
  };

  if (sampled_throttle > 0) {
    // A wait that is much shorter than its group's throttling was some other wait. So is one behind a thread
    // of the same group.
    const bool in_group = is_thread(turn.holder) &&
                          is_within(history_.settings(turn.holder, turn.range.end).cgroup, evidence.cgroup);
    const bool long_enough =
        2 * spell.range.length() * static_cast<Nanos>(info.online.size()) >= sampled_throttle;
    if (turn.holder == kIdle || (!info.sees.throttling && !in_group && long_enough))
      sampled_throttle -= take_sampled(CauseKind::throttled, sampled_throttle);
  }

  if (turn.holder == kIdle || turn.holder == task.thread) {
    const bool long_idle = turn.range.length() >= kLongIdle;
    for (const History::Steal& steal : history_.steals(evidence.cpu, turn.range)) {
      if (long_idle) take_sampled(CauseKind::steal, steal.stolen);
    }
    const bool puzzling = long_idle && spell.detail == Detail::preempted;
    add(puzzling ? CauseKind::unknown : CauseKind::wakeup_delay, 0, task.link, left, evidence);
  } else if (is_thread(turn.holder) || !info.sees.other_threads) {
    add(CauseKind::core_taken, is_thread(turn.holder) ? turn.holder : 0, task.link, left, evidence);
    if (left > 0 && !links_[task.link].cut) links_[task.link].waits.push_back({turn.range, evidence.cpu});
  } else {
    evidence.spell.state = State::unknown;
    evidence.spell.detail = Detail::hidden;
    add(CauseKind::unknown, 0, task.link, left, evidence);
  }
}

void Attribution::on_asleep(const Task& task, TimeRange range, const Evidence& evidence) {
  const Spell& spell = evidence.spell;
  if (spell.detail == Detail::iowait) {
    add(CauseKind::io, 0, task.link, range.length(), evidence);
  } else if (spell.waker.kind == WakerKind::task && spell.state != State::stopped) {
    pass_to(spell.waker.id, range, spell.range.end, task, evidence);
  } else {
    Evidence guessed = evidence;
    CauseKind kind = CauseKind::unknown;
    if (spell.state != State::stopped)
      std::tie(kind, guessed.sampled) = awaited(history_.trace().info, spell.waker);
    if (kind == CauseKind::interrupt)
      return add_interrupt({spell.waker, true, range.length()}, task.link, evidence);
    add(kind, 0, task.link, range.length(), guessed);
  }
}

std::vector<Attribution::Sum> Attribution::sums() const {
  std::vector<Sum> sums;
  for (const auto& [key, sum] : sums_) sums.push_back(sum);
  std::ranges::stable_sort(sums, std::greater(), &Sum::time);
  return sums;
}

std::vector<ThreadId> Attribution::via(std::size_t link) const {
  std::vector<ThreadId> threads;
  for (; link != 0; link = links_[link].parent) {
    if (!links_[link].cut) threads.push_back(links_[link].thread);
  }
  std::ranges::reverse(threads);
  return threads;
}

}  // namespace schedwhy
