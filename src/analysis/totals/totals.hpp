#pragma once

#include <array>
#include <vector>

#include "analysis/totals/histogram.hpp"
#include "event/checkpoint.hpp"

namespace schedwhy {

// Keeps a sum for each key. Most threads have one or two keys, so a sorted array is faster than a map.
class SmallSums {
 public:
  struct Item {
    std::uint32_t key = 0;
    std::int64_t sum = 0;

    void code(Coder& coder);
  };

  void add(std::uint32_t key, std::int64_t amount) {
    if (last_key_ != key) [[unlikely]]
      find(key);
    items_[last_place_].sum += amount;
  }
  void merge(const SmallSums& other) {
    for (const Item& item : other.items_) add(item.key, item.sum);
  }
  // Keeps the proportions, and makes the sums add up to `total`.
  void scale_down(std::int64_t total);
  const std::vector<Item>& items() const { return items_; }
  void code(Coder& coder);

 private:
  void find(std::uint32_t key);

  std::vector<Item> items_;
  // The last key is cached, because a thread mostly runs on the core where it ran last.
  std::uint32_t last_key_ = ~0U;
  std::uint32_t last_place_ = 0;
};

// Says where the time of one thread went, or of several threads together.
struct Totals {
  Nanos in(State state) const { return by_state[static_cast<std::size_t>(state)]; }
  Nanos in(Detail detail) const { return by_detail[static_cast<std::size_t>(detail)]; }
  Nanos& in(State state) { return by_state[static_cast<std::size_t>(state)]; }
  Nanos& in(Detail detail) { return by_detail[static_cast<std::size_t>(detail)]; }

  static std::uint32_t move_key(CpuId from, CpuId to) { return std::uint32_t{from} << 16 | to; }
  static std::pair<CpuId, CpuId> cores_of_move(std::uint32_t key) {
    return {static_cast<CpuId>(key >> 16), static_cast<CpuId>(key)};
  }

  CpuSet cores() const;
  // Whether most of the thread's time was hidden from the recorder. Its figures would then wrongly suggest an
  // idle thread.
  bool mostly_hidden() const { return in(Detail::hidden) > in(State::running); }
  void merge(const Totals& other);
  void code(Coder& coder);

  // These serve a source that only samples the kernel's counters. Call the second once, after all the growth
  // was added.
  void add_growth(CpuId cpu, const KernelCounters& growth);
  void fit_samples_to_lifetime();

  std::array<Nanos, kStates> by_state{};
  std::int64_t voluntary = 0;
  std::int64_t involuntary = 0;
  SmallSums running_by_core;
  Histogram waits;
  std::array<Nanos, kDetails> by_detail{};  // of all states but running
  Nanos lifetime = 0;
  Nanos yielded = 0;  // the part of its queued time that followed sched_yield
  std::int64_t migrations = 0;
  SmallSums moves;       // by move_key
  TimeRange worst_wait;  // the longest wait for a core
  TimeRange life;        // of one thread, whatever the window
};

}  // namespace schedwhy
