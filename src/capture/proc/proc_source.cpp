#include "capture/proc/proc_source.hpp"

#include <fmt/core.h>

#include "base/option_words.hpp"
#include "capture/proc/proc_access.hpp"
#include "capture/proc/rate_limiter.hpp"
#include "capture/proc/sampler.hpp"
#include "sys/files.hpp"
#include "sys/machine.hpp"

namespace schedwhy {
namespace {

// This source has no per-core buffers. All its events go through RareEvents.
struct NoCursor {
  static Nanos next_time() { return kEndOfTime; }
  static void emit_next(EventBuilder& /*builder*/) {}
  static void release() {}
};

Result<> check_targets(const CaptureOptions& options) {
  TRY(check_proc());
  for (const std::uint32_t pid : options.pids) TRY(check_visible(pid));
  return Ok{};
}

class ProcSource final : public Source {
 public:
  ProcSource(std::size_t cpu_slots, const CaptureOptions& options)
      : options_(options), stream_(cpu_slots, options), sampler_(options, cpu_slots, stream_.rare) {}

  Result<TraceInfo> start() override {
    TRY(check_targets(options_));
    warn_of_limits();
    sampler_.sample(ProcSampler::Report::everything);
    // A full round is slow, so each end of the trace gets a quick round too, which times it more exactly.
    sampler_.sample(ProcSampler::Report::changes);
    first_cpu_time_ = cpu_time_of_targets();
    const Nanos end = sampler_.settled_until() - 1;
    stream_.rare.add(end, [end](EventBuilder& builder) { builder.end_snapshot(end, {}); });
    return describe_trace("proc", {}, options_);
  }

  Result<> follow(std::uint32_t pid) override {
    sampler_.add_target(pid);
    sampler_.sample(ProcSampler::Report::changes);
    return Ok{};
  }

  EventStream& stream() override { return stream_; }

  Result<> poll(const BatchSink& sink) override {
    if (!rate_limiter_.due(monotonic_now())) return deliver(sink);
    Result<> delivered = Ok{};
    rate_limiter_.run(sampler_.thread_count(), [&] {
      sampler_.sample(ProcSampler::Report::changes);
      delivered = deliver(sink);
    });
    return delivered;
  }

  // When rounds are far apart, waking at every poll period would be a large part of the cost.
  Nanos poll_period() const override {
    constexpr Nanos kLongestPollPeriod = 4 * kPollPeriod;
    return std::clamp(rate_limiter_.next() - monotonic_now(), kPollPeriod, kLongestPollPeriod);
  }

  Result<> stop(const BatchSink& sink) override {
    const Nanos used = cpu_time_of_targets() - first_cpu_time_;
    sampler_.sample(ProcSampler::Report::changes);
    sampler_.sample(ProcSampler::Report::everything);
    warn_of_missed_time(used);
    return deliver(sink);
  }

  std::vector<std::string> take_warnings() override {
    for (std::string& warning : sampler_.take_warnings()) warnings_.push_back(std::move(warning));
    return std::exchange(warnings_, {});
  }

 private:
  Result<> deliver(const BatchSink& sink) {
    std::vector<NoCursor> none;
    return stream_.deliver(sampler_.settled_until(), none, sink);
  }

  // Returns the CPU time of the existing targets and of the children that they have reaped. If every child is
  // a target, its growth is a lower bound on what all the targets have used.
  Nanos cpu_time_of_targets() const {
    if (options_.descendants != Descendants::all || !options_.has_targets() || !options_.cgroups.empty())
      return 0;
    Nanos used = 0;
    for (const Tid pid : sampler_.processes()) {
      if (const auto stat = parse_proc_stat(read_small_file(fmt::format("/proc/{}/stat", pid)).value_or("")))
        used += from_ticks(stat->cpu_ticks + stat->children_cpu_ticks);
    }
    return used;
  }

  void warn_of_missed_time(Nanos used) {
    // Warn only if the samples miss at least a tenth of the running time, and at least this much.
    constexpr Nanos kLeastMissedDivisor = 10;
    constexpr Nanos kLeastMissed = 50 * kMillisecond;
    const Nanos missed = used - sampler_.running_time_seen();
    if (!has_times_ || missed < used / kLeastMissedDivisor || missed < kLeastMissed) return;
    warnings_.push_back(fmt::format(
        "The samples miss about {}% of the targets' running time, spent in child processes that ended "
        "between two samples: to see those, use sudo or {}.",
        100 * missed / used, option_words().perf_source));
  }

  void warn_of_limits() {
    if ((!options_.has_targets() || !options_.cgroups.empty()) && proc_hides_others()) {
      warnings_.emplace_back(
          "/proc is mounted with hidepid, so only your own processes are sampled: use sudo to see them all.");
    }
    ThreadFiles own(getpid(), getpid(), ThreadFiles::Keep::closed);
    own.refresh();
    has_times_ = own.counters().running_ns.has_value();
    if (!has_times_) {
      warnings_.emplace_back(
          "This kernel has no /proc/PID/schedstat (CONFIG_SCHED_INFO), so running and queued time are "
          "unknown: "
          "for those, use another source.");
    }
  }

  CaptureOptions options_;
  EventStream stream_;
  ProcSampler sampler_;
  ProcRateLimiter rate_limiter_;
  Nanos first_cpu_time_ = 0;
  bool has_times_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace

Result<std::unique_ptr<Source>> open_proc_source(const CaptureOptions& options) {
  TRY(check_targets(options));
  return std::unique_ptr<Source>(std::make_unique<ProcSource>(TRY(count_cpu_slots()), options));
}

}  // namespace schedwhy
