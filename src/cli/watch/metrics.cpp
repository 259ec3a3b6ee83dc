#include "cli/watch/metrics.hpp"

#include <chrono>

#include "analysis/live/live_watch.hpp"
#include "cli/arguments.hpp"
#include "cli/live/deputy.hpp"
#include "report/metrics.hpp"
#include "sys/output_file.hpp"

namespace schedwhy::cli {
namespace {

// Replaces the file with the text of each request.
Worker::Work publisher_of(const std::string& path) {
  const OutputRules rules{.writer = "watch",
                          .signature = "# HELP schedwhy_",
                          .earlier = OutputRules::Earlier::replaced,
                          .mode = 0644,  // the collector runs as a user of its own
                          .option = "--metrics"};
  return [path, rules, owner = sudo_user()](std::string_view text) -> Result<Worker::Answer> {
    OutputFile file = TRY(OutputFile::create(path, owner, rules));
    if (const Result<> written = write_all(file.fd(), text); !written) {
      return Error{
          "Cannot write " + path + ": " + written.error().message + ". Make room, or name another file.",
          written.error().code};
    }
    TRY(file.publish());
    return Worker::Answer();
  };
}

class MetricsConsumer final : public Consumer {
 public:
  MetricsConsumer(Errand publisher, Nanos period, Filter filter, GroupMetrics::Options options)
      : publisher_(std::move(publisher)),
        period_(period),
        filter_(std::move(filter)),
        options_(std::move(options)) {}

  Result<> start(const TraceInfo& info) override {
    TRY(require_live_switches(info));
    TRY(check_live_filter(info, filter_));
    watch_.emplace(info, filter_, options_);
    return write();
  }
  void on_command(pid_t pid) override { watch_->scene().set_command(pid); }
  Result<> add(const Batch& batch) override {
    watch_->add(batch);
    return Ok{};
  }
  // A disk that is full for a moment must not reset every counter.
  Result<> after_poll() override {
    if (monotonic_now() < next_write_) return Ok{};
    const Result<> written = write();
    if (!std::exchange(failing_, !written) && !written)
      say("warning: " + written.error().message + " Trying again.");
    return Ok{};
  }
  void set_end(Nanos end) override { watch_->scene().set_end(end); }
  Result<> finish() override {
    watch_->finish();
    warn_about_live_watch(watch_->scene());
    return write();
  }

 private:
  Result<> write() {
    next_write_ = monotonic_now() + period_;
    const std::chrono::nanoseconds wall_clock = std::chrono::system_clock::now().time_since_epoch();
    TRY(publisher_.run(metrics_text(watch_->scene().outline(), watch_->watch(), wall_clock.count())));
    return Ok{};
  }

  Errand publisher_;
  Nanos period_;
  Filter filter_;
  GroupMetrics::Options options_;
  std::optional<LiveWatch<GroupMetrics>> watch_;
  Nanos next_write_ = 0;
  bool failing_ = false;
};

}  // namespace

std::vector<Option> MetricsOptions::options() {
  return {
      {"--metrics", "FILE", "Print nothing, and keep this file of metrics up to date, for node_exporter.",
       &path},
      {"--by",
       "KEY",
       "With --metrics: what to add up by; the process's name by default.",
       &by,
       {"process", "cgroup"}},
      {"--every", "TIME", "With --metrics: how often to rewrite the file; 5s by default.", &every},
      {"--deadline", "TIME", "With --metrics: a job that takes longer is a miss. By default: its period.",
       &deadline},
      {"--max-series", "N", "With --metrics: 2000 by default. Further groups are added up as (other).",
       &max_series},
  };
}

Result<int> watch_metrics(const WatchOptions& watch, const MetricsOptions& metrics) {
  if (metrics.path == "-") return usage_error("--metrics: the metrics cannot go to stdout. Name a file.");
  const Nanos period = TRY(value_of("--every", parse_duration(metrics.every.value_or("5s"))));
  if (period < 100 * kMillisecond) return usage_error("--every must be 100ms or more.");
  const std::size_t series = TRY(parse_count("--max-series", metrics.max_series.value_or("2000"),
                                             kOwnSeries + kSeriesOfGroup, 1'000'000));
  GroupMetrics::Options options;
  options.by = metrics.by == "cgroup" ? GroupMetrics::By::cgroup : GroupMetrics::By::process;
  if (metrics.deadline) options.jobs.deadline = TRY(parse_deadline(*metrics.deadline));
  options.most_groups = (series - kOwnSeries) / kSeriesOfGroup;

  MetricsConsumer consumer(TRY(Errand::prepare("writes the metrics", publisher_of(*metrics.path))), period,
                           TRY(watch.read.filter()), options);
  const std::unique_ptr<Session> session = TRY(Session::prepare(watch.live, Session::Root::given_up));
  TRY(session->start(consumer));
  return session->conclude(session->run());
}

}  // namespace schedwhy::cli
