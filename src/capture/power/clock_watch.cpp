#include "capture/power/clock_watch.hpp"

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "capture/power/power_tracepoints.hpp"
#include "event/make_event.hpp"
#include "sys/core_power.hpp"
#include "sys/machine.hpp"
#include "sys/running_kernel.hpp"

namespace schedwhy {
namespace {

// An x86 core chooses its own clock, whatever the kernel asks for, and /sys gives what was measured.
bool clocks_are_measured() {
  const std::string architecture = running_kernel().architecture;
  return architecture == "x86_64" || architecture == "i686";
}

// Before Linux 5.19, a reading on x86 interrupts the core and can sleep for 10 ms.
bool clocks_are_cheap_to_read() {
  return !clocks_are_measured() || running_kernel().version() >= KernelVersion{5, 19};
}

class ClockWatch final : public AuxiliarySource {
 public:
  explicit ClockWatch(EventStream& stream) : stream_(stream) {}

  Result<> start(TraceInfo& info) override {
    if (!info.sees.switches) return Ok{};
    cpu_slots_ = info.cpu_slots;
    if (clocks_are_cheap_to_read()) find_clocks(info);
    const bool is_measured = clocks_are_measured();
    if (info.sees.wakeups) tracepoints_.emplace(info.online, info.sees.frequency && !is_measured);
    info.sees.idle_exits = tracepoints_ && tracepoints_->sees_idle_exits();
    origin_ = is_measured                                      ? FrequencyOrigin::measured
              : tracepoints_ && tracepoints_->sees_frequency() ? FrequencyOrigin::set
                                                               : FrequencyOrigin::polled;
    read_clocks();
    return Ok{};
  }

  void poll(Nanos now) override {
    if (tracepoints_) lost_ += tracepoints_->drain(events_);
    // Any core's clock may have changed unseen since the last poll.
    const bool lost_clocks = origin_ == FrequencyOrigin::set && tracepoints_ && tracepoints_->was_full();
    if (lost_clocks) {
      std::erase_if(events_, [](const Event& event) { return event.kind == EventKind::frequency; });
      for (const CpuId cpu : clocked_)
        events_.push_back(make_frequency_event(polled_at_ - clock_offset_, cpu, {0, origin_}));
    }
    for (const Event& event : events_) {
      if (event.cpu < cpu_slots_) add(event);
    }
    events_.clear();
    polled_at_ = now;
    if (origin_ == FrequencyOrigin::set ? lost_clocks : now >= next_reading_) read_clocks();
  }

  void finish() override { has_finished_ = true; }

  std::vector<std::string> take_warnings() override {
    // The first loss is told at once, and the sum at the end.
    if (lost_ == told_ || (told_ > 0 && !has_finished_)) return {};
    told_ = lost_;
    return {fmt::format("{} of the cores' clocks and idle states were lost, so a slow core can go unnoticed.",
                        format_quantity(static_cast<std::int64_t>(lost_), "event"))};
  }

 private:
  void find_clocks(TraceInfo& info) {
    for (const CpuId cpu : info.online.list()) {
      const Megahertz top = from_kilohertz(top_frequency_of(cpu));
      if (top == 0) continue;
      info.top_frequencies.resize(info.cpu_slots);
      info.top_frequencies[cpu] = top;
      clocked_.push_back(cpu);
    }
    info.sees.frequency = !clocked_.empty();
  }

  void add(const Event& event) {
    const Nanos time = event.time + clock_offset_;
    stream_.rare.add(time, [event, time](EventBuilder& to) {
      event.kind == EventKind::frequency ? to.frequency(time, event.cpu, as_frequency(event))
                                         : to.idle_exit(time, event.cpu, as_idle_exit(event));
    });
  }

  void read_clocks() {
    const Nanos start = monotonic_now();
    for (const CpuId cpu : clocked_) {
      // The time is taken first, so that a change during the reading comes later in the trace.
      const Nanos time = monotonic_now();
      const FrequencyPayload clock{from_kilohertz(frequency_of(cpu)), origin_};
      stream_.rare.add(time, [=](EventBuilder& to) { to.frequency(time, cpu, clock); });
    }
    // Up to this pause, the readings take a five-hundredth of our time.
    constexpr Nanos kPausePerWork = 500, kLongestPause = kSecond;
    next_reading_ = start + std::min(kPausePerWork * (monotonic_now() - start), kLongestPause);
  }

  EventStream& stream_;
  std::optional<PowerTracepoints> tracepoints_;
  std::vector<CpuId> clocked_;
  std::vector<Event> events_;
  FrequencyOrigin origin_ = FrequencyOrigin::polled;
  std::uint32_t cpu_slots_ = 0;
  Nanos clock_offset_ = monotonic_clock_offset();
  Nanos polled_at_ = monotonic_now();
  Nanos next_reading_ = 0;
  std::uint64_t lost_ = 0;
  std::uint64_t told_ = 0;
  bool has_finished_ = false;
};

}  // namespace

Result<std::unique_ptr<AuxiliarySource>> open_clock_watch(EventStream& stream,
                                                          const CaptureOptions& /*options*/) {
  return std::unique_ptr<AuxiliarySource>(std::make_unique<ClockWatch>(stream));
}

}  // namespace schedwhy
