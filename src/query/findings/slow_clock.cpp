#include "query/findings/slow_clock.hpp"

#include "analysis/stalls/speed_log.hpp"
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
      : info_(summary.trace->info),
        window_(summary.selection.window),
        found_(found),
        speeds_(info_.cpu_slots, window_),
        lost_(summary.trace->threads.size()) {}

  void on_checkpoint(const Checkpoint& checkpoint) {
    speeds_.on_checkpoint(checkpoint);
    Nanos oldest_run = checkpoint.time;
    for (const CoreState& core : checkpoint.cores) {
      if (is_thread(core.holder)) oldest_run = std::min(oldest_run, core.since);
    }
    speeds_.forget_before(oldest_run);
  }
  void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind == EventKind::frequency || event.kind == EventKind::firmware) speeds_.on_event(event);
    if (event.kind != EventKind::firmware) return;
    end_sample(event.time);
    last_ = as_firmware(event);
    last_time_ = event.time;
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    if (was.state != State::running) return;
    RunSpeed run;
    speeds_.add_run(info_, was.cpu, window_.clip(was.since, end), run);
    lost_[id] += run.lost_to_firmware;
  }

  void end_sample(Nanos time) {
    const TimeRange held = window_.clip(last_time_, std::min(time, last_time_ + kLongestFirmwareSample));
    if (!last_.flags.slows_cores() || held.length() <= 0) return;
    if (found_.limited == 0) found_.since = held.start;
    found_.limited += held.length();
    found_.flags.bits |= last_.flags.bits;
    if (last_.frequency != 0 && (found_.lowest == 0 || last_.frequency < found_.lowest))
      found_.lowest = last_.frequency;
  }
  Nanos lost_by(ThreadId id) const { return lost_[id]; }

 private:
  const TraceInfo& info_;
  TimeRange window_;
  SlowClock& found_;
  SpeedLog speeds_;
  FirmwarePayload last_ = {};
  Nanos last_time_ = 0;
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
  TRY(replay(evidence.file, chunks_from(evidence.file, window.start - kLongestFirmwareSample), limits));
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
