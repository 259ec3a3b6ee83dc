#include "query/findings/slow_clock.hpp"

#include "query/findings/evidence.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// It is a problem if it cost a thread this share of the window.
constexpr Nanos kShareOfSlowClockProblem = 10;

// Sums the time under the firmware's limit, and what each thread lost in it.
class FirmwareLimits : public Observer {
 public:
  FirmwareLimits(const Summary& summary, SlowClock& found)
      : window_(summary.selection.window), found_(found), lost_(summary.trace->threads.size()) {}

  void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind != EventKind::firmware) return;
    end_sample(event.time);
    samples_.push_back({window_.clamp(event.time), as_firmware(event), slowed_until(event.time)});
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    if (was.state == State::running) lost_[id] += slowed_until(end) - slowed_until(was.since);
  }

  void end_sample(Nanos time) {
    if (samples_.empty() || !samples_.back().seen.flags.slows_cores()) return;
    const Sample& last = samples_.back();
    const Nanos length = window_.clamp(time) - last.time;
    if (length == 0) return;
    if (found_.limited == 0) found_.since = last.time;
    found_.limited += length;
    found_.flags.bits |= last.seen.flags.bits;
    const Megahertz frequency = last.seen.frequency;
    if (frequency != 0 && (found_.lowest == 0 || frequency < found_.lowest)) found_.lowest = frequency;
  }
  Nanos lost_by(ThreadId id) const { return lost_[id]; }

 private:
  struct Sample {
    Nanos time = 0;
    FirmwarePayload seen = {};
    Nanos slowed_before = 0;
  };

  // What a thread would have lost by then, had it run all along.
  Nanos slowed_until(Nanos time) const {
    time = window_.clamp(time);
    const auto later = std::ranges::upper_bound(samples_, time, {}, &Sample::time);
    if (later == samples_.begin()) return 0;
    const Sample& sample = later[-1];
    const Megahertz frequency = sample.seen.frequency;
    if (!sample.seen.flags.slows_cores() || frequency == 0 || frequency >= found_.top)
      return sample.slowed_before;
    return sample.slowed_before + (time - sample.time) / found_.top * (found_.top - frequency);
  }

  TimeRange window_;
  SlowClock& found_;
  std::vector<Sample> samples_;
  std::vector<Nanos> lost_;  // by id
};

}  // namespace

Result<std::vector<SlowClock>> SlowClock::find(FindingEvidence& evidence) {
  const Summary& summary = evidence.summary;
  const TraceOutline& trace = *summary.trace;
  if (trace.counts.firmware_limits == 0) return std::vector<SlowClock>();
  const TimeRange window = summary.selection.window;
  SlowClock found{{.kind = "slow_clock", .severity = Severity::note}};
  found.window = window.length();
  if (!trace.info.top_frequencies.empty())
    found.top = static_cast<Megahertz>(std::ranges::max(trace.info.top_frequencies));
  FirmwareLimits limits(summary, found);
  TRY(replay(evidence.file, chunks_from(evidence.file, window.start - 2 * kFirmwarePeriod), limits));
  limits.end_sample(window.end);
  if (found.limited == 0) return std::vector<SlowClock>();

  found.duration = found.limited;
  found.victims = victims_by(summary, [&limits](const SummaryRow& row) { return limits.lost_by(row.id); });
  for (const SummaryRow& row : summary.threads) found.cost += limits.lost_by(row.id);
  if (found.victims.empty()) return std::vector{found};
  found.thread = found.victims.front().thread;
  if (kShareOfSlowClockProblem * found.victims.front().duration >= window.length())
    found.severity = Severity::problem;
  return std::vector{found};
}

}  // namespace schedwhy
