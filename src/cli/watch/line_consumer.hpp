#pragma once

#include "analysis/live/live_watch.hpp"
#include "analysis/waits/run_watch.hpp"
#include "cli/live/line_output.hpp"
#include "cli/live/session.hpp"
#include "cli/watch/exec_hook.hpp"
#include "cli/watch/notice_text.hpp"

namespace schedwhy::cli {

// Fails if the source sees none of the reasons that were asked for, and warns if it misses some.
Result<> check_reasons(const TraceInfo& info, QueueReasons reasons,
                       const std::function<void(std::string_view)>& warn);

// Prints the notices of a capture on stdout. It ends the capture when nobody reads them any more.
class LineConsumer final : public Consumer {
 public:
  LineConsumer(Format format, Filter filter, std::optional<QueueWatch::Options> queued,
               std::optional<ExecHook> hook)
      : format_(format), filter_(std::move(filter)), queued_(queued), hook_(std::move(hook)) {}

  Result<> start(const TraceInfo& info) override;
  void on_command(pid_t pid) override { scene().set_command(pid); }
  Result<> add(const Batch& batch) override;
  Result<> after_poll() override;
  void set_end(Nanos end) override { scene().set_end(end); }
  Result<> finish() override;

  bool done() const override { return reader_gone_ || out_->failure() != 0; }
  Nanos poll_period() const override { return 20 * kMillisecond; }
  std::vector<pollfd> descriptors() const override;
  Result<> on_ready(const pollfd& descriptor) override;

  // After the capture: waits for the reader and the hook, and says what either missed.
  Result<> wind_up(Session& session);

 private:
  LiveSelection& scene() { return queue_watch_ ? queue_watch_->scene() : run_watch_->scene(); }
  void tell(const Notice& notice);
  void tell_dropped();

  Format format_;
  Filter filter_;
  std::optional<QueueWatch::Options> queued_;
  std::optional<ExecHook> hook_;
  std::optional<LiveWatch<QueueWatch>> queue_watch_;
  std::optional<LiveWatch<RunWatch>> run_watch_;
  std::optional<NoticeText> text_;
  std::optional<LineOutput> out_;
  std::int64_t dropped_ = 0;
  std::int64_t dropped_untold_ = 0;
  Nanos last_dropped_at_ = 0;
  bool reader_gone_ = false;
};

}  // namespace schedwhy::cli
