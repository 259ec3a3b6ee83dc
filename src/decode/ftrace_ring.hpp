#pragma once

#include <deque>

#include "decode/ftrace_tasks.hpp"
#include "decode/prev_state.hpp"

namespace schedwhy {

// Whole pages of one core's trace buffer, oldest first.
struct FtracePages {
  std::vector<std::byte> storage;
  std::size_t size = 0;  // of the part in use
};

// Decodes the pages that were taken from one core's buffer. A Cursor for merge_until.
class FtraceRing {
 public:
  // What the rings of all cores share.
  struct Common {
    const FtraceFormat& format;
    const PrevStates& prev_states;
    FtraceTasks& tasks;
    std::size_t cpu_slots = 0;
    Nanos clock_offset = 0;   // turns the kernel's time into ours
    bool interrupts = false;  // whether each is reported
    std::optional<Nanos> (*deadline_runtime)(Tid) = nullptr;
  };

  // Who is on the core, at the point that the decoding has reached.
  struct Holder {
    std::optional<Tid> tid;
    bool confirmed = false;  // the core's next record says so too
  };

  FtraceRing(CpuId cpu, const Common& common) : cpu_(cpu), common_(common) {}

  void add(FtracePages pages);
  // The storage of pages that have been decoded, if there is any.
  FtracePages take_spare();
  std::size_t waiting_bytes() const { return waiting_bytes_; }

  Holder holder() const;
  // Whether the core has no record at all, and so has not switched.
  bool silent() const { return last_time_ == 0 && step_ == Step::wait && !losing_; }
  // Whether a loss began, lasted or ended since the last call.
  bool take_loss() { return std::exchange(lost_, false) || losing_; }

  Nanos next_time() const { return next_time_; }
  void emit_next(EventBuilder& builder);
  void release() {}

 private:
  enum class Step : std::uint8_t { wait, record, loss_begin, loss_end };

  void load_next();
  bool load_page();
  void add_loss(std::optional<std::uint32_t> count);
  void emit_loss(EventBuilder& builder);
  bool emit_record(FtraceBytes record, EventBuilder& builder);
  bool emit_switch(FtraceBytes record, EventBuilder& builder);
  bool has_yielded(Tid tid) const;
  void follow_interrupt(FtraceKind kind, FtraceBytes record, EventBuilder& builder);
  Waker waker_of(FtraceBytes record) const;
  CpuId core(std::uint32_t cpu) const { return cpu < common_.cpu_slots ? static_cast<CpuId>(cpu) : cpu_; }

  CpuId cpu_;
  Common common_;
  std::deque<FtracePages> waiting_;
  std::vector<FtracePages> spare_;
  std::size_t waiting_bytes_ = 0;
  std::size_t next_page_ = 0;  // its offset in the first of `waiting_`
  FtracePage page_;
  bool has_record_ = false;

  Step step_ = Step::wait;
  Nanos next_time_ = kEndOfTime;
  Nanos last_time_ = 0;
  std::optional<Tid> current_;
  std::array<bool, 2> in_timer_{};         // outside a hard interrupt, and in one
  std::uint32_t irq_ = kUnknownInterrupt;  // whose handler is running
  std::uint32_t last_softirq_ = kUnknownInterrupt;

  // These three are since the core's last switch.
  Nanos switched_at_ = 0;
  Nanos last_timer_ = 0;
  bool asked_to_leave_ = false;

  bool loss_ahead_ = false;  // found, and not yet ended
  bool losing_ = false;      // its beginning has been reported
  std::optional<std::uint32_t> loss_count_;
  bool lost_ = false;
};

}  // namespace schedwhy
