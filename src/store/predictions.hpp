#pragma once

#include <algorithm>
#include <vector>

#include "event/checkpoint.hpp"

namespace schedwhy::store {

// Which rules a chunk was written with. Chunks of format 2 have the first.
enum class Coding : std::uint8_t { first, second };

// Predicts the next event from the chunk's checkpoint and its events so far. The encoder and the decoder run
// the same predictions, so every rule here is part of the file format. Threads are named by their places in
// the chunk.
class Predictions {
 public:
  // A switch's next thread is coded as 0 for idle, or as its distance from the end of the core's queue. If it
  // is not that near the end, the code is its place plus this.
  static constexpr std::uint32_t kDeepest = 256;

  struct Core {
    ThreadId holder = 0;
    ThreadId subject = 0;  // The thread of the core's last event other than a switch.
    // The queued threads, in order of arrival. It can still list threads that have moved to another core.
    std::vector<ThreadId> queue;
  };

  void reset(const Checkpoint& entry, std::size_t places, Coding coding) {
    is_second_ = coding == Coding::second;
    near_ = is_second_ ? 64 : 16;
    behind_ = is_second_ ? 32 : 0;
    first_call_ = next_note_ = run_site_ = wake_site_ = 0;
    cores_.resize(entry.cores.size());
    for (std::size_t cpu = 0; cpu < cores_.size(); ++cpu) {
      cores_[cpu].holder = entry.cores[cpu].holder;
      cores_[cpu].subject = 0;
      cores_[cpu].queue.clear();
    }
    threads_.resize(places);
    for (ThreadId place = 0; place < places; ++place)
      threads_[place] = {.woke = place, .lacks_call = is_second_};
    std::vector<std::pair<Nanos, ThreadId>> queued;
    for (const auto& [place, thread] : entry.threads) {
      threads_[place].cpu = thread.cpu;
      threads_[place].call = static_cast<std::uint8_t>(thread.call) | thread.site << kSiteShift;
      if (threads_[place].call != 0) threads_[place].lacks_call = false;
      if (thread.state == State::queued) queued.emplace_back(thread.since, place);
    }
    std::ranges::sort(queued);
    for (const auto& [since, place] : queued) cores_[threads_[place].cpu].queue.push_back(place);
  }

  Core& core(std::size_t cpu) { return cores_[cpu]; }

  // `encode_next` and `decode_next` also remove the thread from the queue.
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
  // If the code points beyond the queue, the result is out of range, and the caller rejects it.
  [[gnu::always_inline]] static ThreadId decode_next(Core& core, std::uint32_t code) {
    if (code == 0) return kIdle;
    return code < kDeepest && code <= core.queue.size() ? dequeue(core, code) : code - kDeepest;
  }

  // The thread of any other event is coded by its distance from the predicted place if that is small, and
  // otherwise by its own place. These need the event's kind.
  [[gnu::always_inline]] std::uint32_t encode_subject(const Core& core, const Event& event) const {
    const std::uint32_t step = event.thread - subject(core, event.kind) + behind_;
    return step < near_ ? step : near_ + event.thread;
  }
  [[gnu::always_inline]] ThreadId decode_subject(const Core& core, EventKind kind, std::uint32_t code) const {
    // This avoids a branch, which would be mispredicted often.
    const std::uint32_t if_near = -static_cast<std::uint32_t>(code < near_);
    return code - near_ + ((subject(core, kind) - behind_ + near_) & if_near);
  }

  // These predict an event's remaining fields from its kind, detail and thread. `call` is for switches, and
  // the other two are for all other kinds.
  [[gnu::always_inline]] std::uint32_t other(const Core& core, const Event& event) const {
    if (event.kind == EventKind::wake_sample && is_second_) return threads_[event.thread].woke;
    if (event.kind == EventKind::wait_site && is_second_) return kIdle;
    if (event.other_is_thread()) return core.holder;
    return event.kind == EventKind::migrate ? threads_[event.thread].cpu : 0;
  }
  [[gnu::always_inline]] std::uint32_t arg(const Event& event) const {
    if (event.arg_is_cpu()) return threads_[event.thread].cpu;
    if (!is_second_) return 0;
    if (event.has_note()) return next_note_;
    if (event.kind == EventKind::wait_site) return threads_[event.thread].call >> kSiteShift << kSiteShift;
    return event.kind == EventKind::wake_sample  ? wake_site_
           : event.kind == EventKind::run_sample ? run_site_
                                                 : 0;
  }
  [[gnu::always_inline]] std::uint32_t call(const Event& event) const {
    if (event.reason() == SwitchReason::preempted) return 0;
    const Thread& thread = threads_[event.thread];
    return thread.lacks_call ? call_of_peer(event.thread) : thread.call;
  }

  [[gnu::always_inline]] void learn_switch(Core& core, const Event& event) {
    core.holder = event.other;
    threads_[event.other].cpu = event.cpu;
    if (event.reason() != SwitchReason::preempted) {
      Thread& thread = threads_[event.thread];
      thread.call = event.arg;
      if (thread.lacks_call) [[unlikely]] {
        thread.lacks_call = false;
        first_call_ = event.arg;
      }
    } else if (is_thread(event.thread)) {
      enqueue(core, event.thread);
    }
  }
  [[gnu::always_inline]] void learn_other(Core& core, const Event& event) {
    core.subject = event.thread;
    if (!event.arg_is_cpu()) return learn_rare(event);
    const CpuId from = std::exchange(threads_[event.thread].cpu, static_cast<CpuId>(event.arg));
    if (event.kind == EventKind::waking) {
      threads_[core.holder].woke = event.thread;
    } else if (std::vector<ThreadId>& left = cores_[from].queue;
               !left.empty() && left.back() == event.thread) {
      left.pop_back();
    }
    enqueue(cores_[event.arg], event.thread);
  }

 private:
  struct Thread {
    ThreadId woke = 0;  // The last thread that was woken while this one was on the core.
    CpuId cpu = 0;
    bool lacks_call = false;  // `call` is not known yet. The first coding predicts 0 then.
    std::uint32_t call = 0;   // The WaitCall and the site of its last sleep.
  };

  // A thread tends to wake others in the order of their ids. Most other events are about the thread on the
  // core, or directly follow a wake-up of the same thread.
  [[gnu::always_inline]] ThreadId subject(const Core& core, EventKind kind) const {
    using enum EventKind;
    if (kind == waking) return threads_[core.holder].woke;
    const bool is_own = is_one_of<faults, exit, exec, mark, sample, run_sample, wake_sample>(kind);
    return is_own && is_second_ ? core.holder : core.subject;
  }

  // The threads of a pool are created one after the other, and sleep in the same call.
  [[gnu::noinline]] std::uint32_t call_of_peer(ThreadId place) const {
    if (place > kFirstThread && !threads_[place - 1].lacks_call) return threads_[place - 1].call;
    if (place + 1 < threads_.size() && !threads_[place + 1].lacks_call) return threads_[place + 1].call;
    return first_call_;
  }

  [[gnu::always_inline]] void learn_rare(const Event& event) {
    if (!is_second_) return;
    if (event.has_note()) next_note_ = event.arg + 1;
    if (event.kind == EventKind::run_sample) run_site_ = event.arg;
    if (event.kind != EventKind::wake_sample) return;
    wake_site_ = event.arg;
    threads_[event.thread].woke = event.other;
  }

  // The thread is taken by value, so that the caller's event can stay in registers.
  [[gnu::always_inline]] static void enqueue(Core& core, ThreadId thread) { core.queue.push_back(thread); }
  [[gnu::always_inline]] static ThreadId dequeue(Core& core, std::uint32_t depth) {
    const auto at = core.queue.end() - static_cast<std::ptrdiff_t>(depth);
    const ThreadId thread = *at;
    core.queue.erase(at);
    return thread;
  }

  std::vector<Core> cores_;
  std::vector<Thread> threads_;
  bool is_second_ = false;
  std::uint32_t near_ = 0;        // This many places count as near the predicted one,
  std::uint32_t behind_ = 0;      // and this many of them lie below it.
  std::uint32_t first_call_ = 0;  // The call of the last thread that slept for the first time.
  std::uint32_t next_note_ = 0;
  std::uint32_t run_site_ = 0;  // This and `wake_site_` are the `arg` of the last such sample.
  std::uint32_t wake_site_ = 0;
};

}  // namespace schedwhy::store
