#include "analysis/waits/critical_path.hpp"

#include <numeric>

#include "analysis/index/coder.hpp"
#include "analysis/waits/wait_graph.hpp"

namespace schedwhy {
namespace {

StepKind step_kind_of(const ThreadState& was, const Event* cause) {
  if (was.state == State::running) return StepKind::running;
  if (was.state == State::queued) return StepKind::queued;
  if (was.state == State::blocked) return StepKind::io;
  if (!was.asleep()) return StepKind::unknown;
  const bool by_timer =
      cause != nullptr && cause->kind == EventKind::waking && cause->waker().kind == WakerKind::timer;
  return by_timer ? StepKind::timer : StepKind::waiting;
}

Nanos time_asleep_on(const CriticalPath::Path& path) {
  Nanos time = 0;
  for (const CriticalPath::Step& step : path) time += step.in(StepKind::timer) + step.in(StepKind::waiting);
  return time;
}

bool ends_thread(const Event* cause) {
  return cause != nullptr && (cause->kind == EventKind::gone || (cause->kind == EventKind::context_switch &&
                                                                 cause->reason() == SwitchReason::exit));
}

}  // namespace

CriticalPath::CriticalPath(const TraceOutline& trace, ThreadId root, std::span<const std::uint8_t> steps,
                           std::size_t step_count)
    : trace_(trace), root_(root), steps_(steps), sites_(step_count), on_core_(trace.info.cpu_slots, kIdle) {}

void CriticalPath::advance_clock(Nanos time) {
  if (time <= clock_) return;
  all_running_ += running_ * (time - clock_);
  if (running_of_.size() > 1) parallel_ += time - clock_;
  clock_ = time;
}

void CriticalPath::put_on_core(CpuId cpu, ThreadId id) {
  if (const ThreadId last = std::exchange(on_core_[cpu], kIdle); last != kIdle) {
    --running_;
    if (const std::uint32_t process = trace_.threads[last].process; --running_of_[process] == 0)
      running_of_.erase(process);
  }
  if (!is_thread(id) || !trace_.threads[id].target) return;
  on_core_[cpu] = id;
  ++running_;
  ++running_of_[trace_.threads[id].process];
}

void CriticalPath::on_event(const Event& event, const Batch& /*batch*/) {
  advance_clock(event.time);
  if (event.kind == EventKind::context_switch) return put_on_core(event.cpu, as_switch(event).next);
  if (event.kind == EventKind::loss_begin) return put_on_core(event.cpu, kIdle);
  if (!event.is_about_thread() || !trace_.threads[event.thread].target) return;
  if (event.kind == EventKind::exit && event.thread == root_) root_exits_ = true;
  if (event.kind == EventKind::run_sample)
    sites_[steps_[event.thread]].front().add({event.site(), as_run_sample(event).covered});
  if (event.kind != EventKind::wake_new) return;
  const auto parent = walkers_.find(as_fork(event).parent);
  if (parent == walkers_.end()) return;
  extend(parent->first, parent->second, StepKind::running, event.time);
  walkers_.try_emplace(event.thread, parent->second);
}

void CriticalPath::extend(ThreadId id, Walker& walker, StepKind kind, Nanos until) {
  const Nanos length = until - walker.reached;
  if (length <= 0) return;
  if (!turns_.empty()) note_turn(id, walker);
  Step& step = walker.path[steps_[id]];
  step.by_kind[static_cast<std::size_t>(kind)] += length;
  const Nanos all = all_running_ - walker.all_running;
  if (kind == StepKind::running) step.beside += std::max<Nanos>(all - length, 0);
  if (kind == StepKind::io) step.beside += all;
  walker.reached = until;
  walker.all_running = all_running_;
}

void CriticalPath::note_turn(ThreadId id, Walker& walker) {
  constexpr std::size_t kMostTurns = 4'000'000;  // 64 MB
  if (turns_[walker.turn].thread == id) return;
  turns_.push_back({walker.reached, id, walker.turn});
  walker.turn = static_cast<std::uint32_t>(turns_.size() - 1);
  if (turns_.size() > kMostTurns) turns_ = std::vector<Turn>();
}

std::vector<CriticalPath::Leg> CriticalPath::legs() const {
  std::vector<Leg> legs;
  for (const Turn* next = &exit_; !turns_.empty() && next->before != 0; next = &turns_[next->before])
    legs.push_back({turns_[next->before].thread, {turns_[next->before].time, next->time}});
  std::ranges::reverse(legs);
  return legs;
}

bool CriticalPath::follow_waker(ThreadId id, Walker& walker, ThreadId waker, Nanos time) {
  const auto found = walkers_.find(waker);
  if (found == walkers_.end() || waker == id) return false;
  Walker& other = found->second;
  extend(waker, other, StepKind::running, time);
  // A busy thread may meet a sleepy helper of its own process at a lock. The helper's earlier sleep then held
  // nobody up, and must not take the place of the work done meanwhile.
  if (trace_.threads[id].process == trace_.threads[waker].process &&
      time_asleep_on(other.path) - time_asleep_on(walker.path) > 2 * (time - walker.reached))
    return false;
  walker = other;
  return true;
}

void CriticalPath::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  if (!trace_.threads[id].target) return;
  const auto [entry, is_new] = walkers_.try_emplace(id);
  Walker& walker = entry->second;
  if (is_new) {
    // This is the root, or a thread whose birth was missed.
    walker = {Path(sites_.size()), std::max(was.since, trace_.range.start), all_running_};
    if (const auto root = walkers_.find(root_); id != root_ && root != walkers_.end()) {
      Nanos before = walker.reached - root->second.reached;
      for (const Step& step : root->second.path)
        before += std::reduce(step.by_kind.begin(), step.by_kind.end());
      walker.path.front().by_kind.back() = std::max<Nanos>(before, 0);
    }
  }
  if (!was.asleep() || !follow_waker(id, walker, waking_thread(cause), end)) {
    const StepKind kind = step_kind_of(was, cause);
    extend(id, walker, kind, end);
    if (was.asleep()) sites_[steps_[id]][static_cast<std::size_t>(kind)].add({was.site, end - was.since});
  }
  if (id == root_ && root_exits_) {
    ended_ = walker.path;
    exit_ = {walker.reached, kIdle, walker.turn};
  }
  if (ends_thread(cause) && cause->thread == id) walkers_.erase(id);
}

void CriticalPath::Step::code(Coder& coder) { coder.all(*this, by_kind, beside); }

void CriticalPath::code(Coder& coder) {
  for (std::array<SiteTimes, kStepKinds>& sites : sites_) coder(sites);
  coder(ended_, parallel_);
  coder.expect(ended_.empty() || ended_.size() == sites_.size());
}

}  // namespace schedwhy
