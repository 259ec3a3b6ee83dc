#pragma once

#include <algorithm>
#include <vector>

#include "event/checkpoint.hpp"

namespace schedwhy::store {

// What coder and decoder both expect of the next event, from the chunk's checkpoint and its events so far.
// Threads are places in the chunk. Every rule here is part of the format.
class Predictions {
 public:
  // The thread that comes on is 0 for idle, its distance from the queue's end, or its place plus this.
  static constexpr std::uint32_t kDeepest = 256;
  // Another event's thread is its distance above the expected one, or its place plus this.
  static constexpr std::uint32_t kNear = 16;

  struct Core {
    ThreadId holder = 0;
    ThreadId subject = 0;         // of its last event that was no switch
    std::vector<ThreadId> queue;  // in the order of arrival. It may keep threads that have gone elsewhere
  };

  void reset(const Checkpoint& entry, std::size_t places) {
    cores_.resize(entry.cores.size());
    for (std::size_t cpu = 0; cpu < cores_.size(); ++cpu) {
      cores_[cpu].holder = entry.cores[cpu].holder;
      cores_[cpu].subject = 0;
      cores_[cpu].queue.clear();
    }
    threads_.resize(places);
    for (ThreadId place = 0; place < places; ++place) threads_[place] = {place};
    std::vector<std::pair<Nanos, ThreadId>> queued;
    for (const auto& [place, thread] : entry.threads) {
      threads_[place].cpu = thread.cpu;
      threads_[place].call = static_cast<std::uint8_t>(thread.call);
      if (thread.state == State::queued) queued.emplace_back(thread.since, place);
    }
    std::ranges::sort(queued);
    for (const auto& [since, place] : queued) cores_[threads_[place].cpu].queue.push_back(place);
  }

  Core& core(std::size_t cpu) { return cores_[cpu]; }

  // These two take the thread off the queue.
  static std::uint32_t encode_next(Core& core, ThreadId next) {
    if (next == kIdle) return 0;
    const std::size_t size = core.queue.size();
    for (std::uint32_t depth = 1; depth < kDeepest && depth <= size; ++depth) {
      if (core.queue[size - depth] != next) continue;
      dequeue(core, depth);
      return depth;
    }
    return kDeepest + next;
  }
  // No place at all, if the queue is not that long.
  [[gnu::always_inline]] static ThreadId decode_next(Core& core, std::uint32_t code) {
    if (code == 0) return kIdle;
    return code < kDeepest && code <= core.queue.size() ? dequeue(core, code) : code - kDeepest;
  }

  // Wakers tend to go round their sleepers in order. Most other events follow a wake-up of their thread.
  [[gnu::always_inline]] ThreadId subject(const Core& core, EventKind kind) const {
    return kind == EventKind::waking ? threads_[core.holder].woke : core.subject;
  }
  // These take the event's kind, detail and thread, and are not for switches.
  [[gnu::always_inline]] std::uint32_t other(const Core& core, const Event& event) const {
    if (event.other_is_thread()) return core.holder;
    return event.kind == EventKind::migrate ? threads_[event.thread].cpu : 0;
  }
  [[gnu::always_inline]] std::uint32_t arg(const Event& event) const {
    return event.arg_is_cpu() ? threads_[event.thread].cpu : 0;
  }
  [[gnu::always_inline]] std::uint32_t call(const Event& event) const {
    return event.reason() == SwitchReason::preempted ? 0 : threads_[event.thread].call;
  }

  [[gnu::always_inline]] void learn_switch(Core& core, const Event& event) {
    core.holder = event.other;
    threads_[event.other].cpu = event.cpu;
    if (event.reason() != SwitchReason::preempted) {
      threads_[event.thread].call = static_cast<std::uint8_t>(event.arg);
    } else if (is_thread(event.thread)) {
      core.queue.push_back(event.thread);
    }
  }
  [[gnu::always_inline]] void learn_other(Core& core, const Event& event) {
    core.subject = event.thread;
    if (!event.arg_is_cpu()) return;
    const CpuId from = std::exchange(threads_[event.thread].cpu, static_cast<CpuId>(event.arg));
    if (event.kind == EventKind::waking) {
      threads_[core.holder].woke = event.thread;
    } else if (std::vector<ThreadId>& left = cores_[from].queue;
               !left.empty() && left.back() == event.thread) {
      left.pop_back();
    }
    cores_[event.arg].queue.push_back(event.thread);
  }

 private:
  struct Thread {
    ThreadId woke = 0;  // the last one that was woken while it held the core
    CpuId cpu = 0;
    std::uint8_t call = 0;  // of its last sleep
  };

  [[gnu::always_inline]] static ThreadId dequeue(Core& core, std::uint32_t depth) {
    const auto at = core.queue.end() - static_cast<std::ptrdiff_t>(depth);
    const ThreadId thread = *at;
    core.queue.erase(at);
    return thread;
  }

  std::vector<Core> cores_;
  std::vector<Thread> threads_;
};

}  // namespace schedwhy::store
