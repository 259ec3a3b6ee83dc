#pragma once

#include <linux/perf_event.h>

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "base/time.hpp"

namespace schedwhy {

struct PerfRecord {
  enum class Kind : std::uint8_t {
    switch_in,
    switch_out,
    preempted,
    fork,  // `other` is the parent's tid
    exit,
    exec,
    rename,  // `other` is the tid that did it
    mapping,
    loss_begin,
    loss_end,            // `other` is the count
    uncounted_loss_end,  // The loss has ended, and the kernel has not yet said how many records it lost.
    late_loss_count,     // `other` is the count that came later, minus the 1 that was already counted.
  };

  Nanos time = 0;
  Kind kind = Kind::switch_in;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint32_t other = 0;
  std::array<char, 16> name{};  // The new name after an exec or a rename. It ends with a zero.

  bool is_about_loss() const {
    using enum Kind;
    return kind == loss_begin || kind == loss_end || kind == uncounted_loss_end || kind == late_loss_count;
  }
};

// Replaces `copy` with all that the kernel has written after `tail`, and gives that space back.
void copy_perf_records(perf_event_mmap_page& control, std::span<const std::byte> data, std::uint64_t& tail,
                       std::vector<std::byte>& copy);

// Reads one buffer of switch records while the kernel writes to it. Records come out in time order, once
// each, with every loss between a loss_begin and its end.
class PerfRing {
 public:
  using Clock = std::function<Nanos()>;

  // The size of `data` must be a power of two. `clock_offset` is added to the kernel's times to give those of
  // `clock`.
  PerfRing(perf_event_mmap_page& control, std::span<const std::byte> data, Nanos clock_offset,
           Clock clock = monotonic_now);

  // Takes all that has been written, and gives the space back to the kernel.
  void drain();
  // Throws away all that has been written, and any loss so far.
  void discard();
  // The share of the buffer that was in use at the last drain.
  double fill() const { return fill_; }

  Nanos next_time() const { return next_ < records_.size() ? records_[next_].time : kEndOfTime; }
  // Valid until the next drain.
  const PerfRecord& take() { return records_[next_++]; }

 private:
  bool copy_out();
  void parse();
  void add(const perf_event_header& header, std::span<const std::byte> bytes);
  void add_loss(Nanos end, std::uint64_t count);
  void begin_loss();
  void end_loss(PerfRecord::Kind kind, Nanos time, std::uint32_t count = 0);
  void push(PerfRecord record);

  perf_event_mmap_page* control_;
  std::span<const std::byte> data_;
  Nanos clock_offset_;
  Clock clock_;
  std::vector<std::byte> copy_;
  std::vector<PerfRecord> records_;
  std::size_t next_ = 0;
  PerfRecord last_;
  std::uint64_t tail_;
  Nanos emptied_before_ = 0;  // When the previous drain began.
  Nanos freed_at_ = 0;        // when the kernel last got space back
  double fill_ = 0;
  bool losing_ = false;
  // These say that the kernel's next PERF_RECORD_LOST is about a loss that was already reported, or about
  // records that were discarded.
  bool count_owed_ = false;
  bool stale_count_ = false;
};

}  // namespace schedwhy
