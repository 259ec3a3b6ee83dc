#pragma once

#include <span>

#include "decode/bpf_records.h"
#include "decode/merge.hpp"

namespace schedwhy {

// Reads one core's ring while the kernel writes to it. A Cursor for merge_until.
class BpfRing {
 public:
  // The size of `records` must be a power of two. `clock_offset` is added to the kernel's times to give ours.
  BpfRing(CpuId cpu, std::size_t cpu_slots, sw_core& control, std::span<const sw_record> records,
          Nanos clock_offset);

  // Makes the records written up to `now` available. If the kernel dropped any, it adds the loss to `rare`
  // and returns true.
  bool refresh(Nanos now, RareEvents& rare);
  void skip_before(Nanos time);
  // Gives the space of the records read back to the kernel.
  void release();
  // The share of the ring that was in use at the last refresh.
  double fill() const { return fill_; }

  Nanos next_time() const { return next_time_; }
  void emit_next(EventBuilder& builder);

 private:
  void load_next();

  CpuId cpu_;
  std::size_t cpu_slots_;
  sw_core* control_;
  std::span<const sw_record> records_;
  Nanos clock_offset_;
  Nanos now_ = 0;
  Nanos last_drop_ = 0;
  Nanos next_time_ = kEndOfTime;
  sw_record next_{};
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
  double fill_ = 0;
};

// Each of these turns a rare record into an action that reports it to the builder.
RareEvents::Action decode_brief(const sw_brief& brief, Nanos time, std::string cgroup);
RareEvents::Action decode_task(const sw_task& task, Nanos time, std::string path, std::string cgroup);

}  // namespace schedwhy
