#include "record/watch/metrics_file.hpp"

#include <chrono>

#include "analysis/live/live_watch.hpp"
#include "query/live_requirements.hpp"
#include "record/privileged/deputy.hpp"
#include "record/session/session.hpp"
#include "record/watch/review_runner.hpp"
#include "sys/output_file.hpp"

namespace schedwhy {
namespace {

// Replaces the file with the text of each request.
Worker::Work metrics_publisher(const std::string& path, std::string_view signature) {
  const OutputRules rules{.writer = "watch",
                          .signature = signature,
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
  MetricsConsumer(const MetricsPlan& plan, PrivilegedTask publisher, MessageSink tell)
      : plan_(plan), publisher_(std::move(publisher)), tell_(std::move(tell)) {}

  Result<> start(const TraceInfo& info) override {
    TRY(require_live_switches(info));
    TRY(require_filtered_cores(info, plan_.filter));
    watch_.emplace(info, plan_.filter, plan_.metrics);
    if (plan_.review_rows > 0) {
      reviews_.emplace(info, review_period(plan_.period), Reviewer(plan_.filter, plan_.metrics),
                       plan_.review_rows);
      TRY(reviews_->start());
    }
    return write();
  }
  void on_command(pid_t pid) override { selection().set_command(pid); }
  Result<> add(const Batch& batch) override {
    watch_->add(batch);
    if (reviews_) reviews_->add(batch);
    return Ok{};
  }
  void set_named_until(Nanos time) override {
    if (reviews_) reviews_->set_named_until(time);
  }
  // A failed write does not end the capture. A disk that is full for a moment must not reset every counter.
  Result<> after_poll() override {
    if (monotonic_now() < next_write_) return Ok{};
    const Result<> written = write();
    if (!std::exchange(failing_, !written) && !written)
      tell_("warning: " + written.error().message + " Trying again.");
    return Ok{};
  }
  void set_end(Nanos end) override {
    selection().set_end(end);
    if (reviews_) reviews_->set_end(end);
  }
  Result<> finish() override {
    watch_->finish();
    if (reviews_) reviews_->finish();
    plan_.on_end(selection());
    return write();
  }

 private:
  LiveSelection& selection() { return watch_->live_selection(); }

  Result<> write() {
    next_write_ = monotonic_now() + plan_.period;
    const std::chrono::nanoseconds wall_clock = std::chrono::system_clock::now().time_since_epoch();
    TRY(publisher_.run(
        plan_.text_of(selection().outline(), watch_->watch().read(), wall_clock.count(), reviewed())));
    return Ok{};
  }

  std::optional<ReviewTotals> reviewed() {
    if (!reviews_) return std::nullopt;
    const std::optional<Error> failure = reviews_->failure();
    if (failure && !std::exchange(review_has_failed_, true))
      tell_("warning: some time has no findings, since its review failed. " + failure->message);
    return reviews_->totals();
  }

  const MetricsPlan& plan_;
  PrivilegedTask publisher_;
  MessageSink tell_;
  std::optional<LiveWatch<GroupMetrics>> watch_;
  std::optional<ReviewRunner> reviews_;
  bool review_has_failed_ = false;
  Nanos next_write_ = 0;
  bool failing_ = false;
};

}  // namespace

Result<int> keep_metrics_file(SessionOptions options, const MetricsPlan& plan) {
  PrivilegedTask publisher =
      TRY(PrivilegedTask::prepare("writes the metrics", metrics_publisher(plan.path, plan.signature)));
  MetricsConsumer consumer(plan, std::move(publisher), options.tell);
  options.sites = options.sites && plan.review_rows > 0;
  options.reuse_ids_after =
      plan.review_rows > 0 ? ReviewRunner::id_reuse_delay(review_period(plan.period)) : kIdReuseDelay;
  const std::unique_ptr<Session> session = TRY(Session::prepare(std::move(options), Session::Root::given_up));
  TRY(session->start(consumer));
  return session->conclude(session->run());
}

}  // namespace schedwhy
