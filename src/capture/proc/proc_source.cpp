#include "capture/proc/proc_source.hpp"

#include "capture/proc/pace.hpp"
#include "capture/proc/proc_access.hpp"
#include "capture/proc/sampler.hpp"
#include "sys/machine.hpp"

namespace schedwhy {
namespace {

// All events of this source come by the side door.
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
    sampler_.sample(Sampler::Report::everything);
    const Nanos end = sampler_.settled_until() - 1;
    stream_.rare.add(end, [end](EventBuilder& builder) { builder.end_snapshot(end, {}); });
    return describe_trace("proc", {}, options_);
  }

  Result<> follow(std::uint32_t pid) override {
    sampler_.add_target(pid);
    sampler_.sample(Sampler::Report::changes);
    return Ok{};
  }

  Result<> poll(const BatchSink& sink) override {
    if (!pace_.due(monotonic_now())) return deliver(sink);
    Result<> delivered = Ok{};
    pace_.run([&] {
      sampler_.sample(Sampler::Report::changes);
      delivered = deliver(sink);
    });
    return delivered;
  }

  Result<> stop(const BatchSink& sink) override {
    sampler_.sample(Sampler::Report::everything);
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

  void warn_of_limits() {
    if ((!options_.has_targets() || !options_.cgroups.empty()) && proc_hides_others()) {
      warnings_.emplace_back(
          "/proc is mounted with hidepid, so only your own processes are sampled: use sudo to see them all.");
    }
    ThreadFiles own(getpid(), getpid(), ThreadFiles::Keep::closed);
    own.refresh();
    if (!own.counters().running_ns) {
      warnings_.emplace_back(
          "This kernel has no /proc/PID/schedstat (CONFIG_SCHED_INFO), so running and queued time are "
          "unknown: "
          "for those, use another source.");
    }
  }

  CaptureOptions options_;
  EventStream stream_;
  Sampler sampler_;
  Pace pace_;
  std::vector<std::string> warnings_;
};

}  // namespace

Result<std::unique_ptr<Source>> open_proc_source(const CaptureOptions& options) {
  TRY(check_targets(options));
  return std::unique_ptr<Source>(std::make_unique<ProcSource>(TRY(count_cpu_slots()), options));
}

}  // namespace schedwhy
