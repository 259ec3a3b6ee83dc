#pragma once

#include <deque>

#include "analysis/totals/activity_tally.hpp"
#include "capture/counters/counters.hpp"
#include "capture/counters/proc_activity.hpp"
#include "cli/live/session.hpp"
#include "report/stat/count_writer.hpp"

namespace schedwhy::cli {

struct CountingPlan {
  CountLayout layout;
  Nanos interval = 0;  // 0 for the whole run at once
  Redirection command_streams;
};

// One run of `stat`: it opens the counters, and a source of scheduling events only if they are not enough.
class CountingRun final : public Consumer {
 public:
  // Returns whether anyone still reads.
  using IntervalSink = std::function<Result<bool>(const Readings&)>;

  CountingRun(const CountingPlan& plan, IntervalSink on_interval)
      : plan_(plan), on_interval_(std::move(on_interval)) {}

  // For LiveOptions::open_source.
  Result<OpenedSource> open(std::string_view source, CaptureOptions& capture);
  // Of the whole run, after it has ended. Without intervals only.
  Readings& readings() { return waiting_.front(); }
  // Whether the target was a command, and had exited by the last reading.
  bool saw_command_end() const { return saw_command_end_; }

  Result<> start(const TraceInfo& info) override;
  void on_command(pid_t pid) override;
  Result<> add(const Batch& batch) override;
  Result<> after_poll() override;
  void set_end(Nanos end) override;
  Result<> finish() override;
  bool done() const override { return !has_reader_; }
  std::vector<pollfd> descriptors() const override;
  Result<> on_ready(const pollfd& descriptor) override;
  Redirection command_streams() const override { return plan_.command_streams; }

 private:
  Counters::Children children() const;
  // Returns whether the counters leave anything for a source to find out.
  Result<bool> open_counters();
  void begin_counting(const std::vector<std::uint32_t>& pids);
  // Returns the time of the reading.
  Nanos read();
  Result<> pass_on();

  const CountingPlan& plan_;
  IntervalSink on_interval_;
  CaptureOptions capture_;
  bool samples_proc_ = false;
  pid_t command_ = 0;
  bool saw_command_end_ = false;
  bool has_reader_ = true;
  Counters counters_;
  std::optional<ActivityTally> tally_;
  std::optional<ProcActivity> proc_;
  Descriptor timer_;
  Nanos last_reading_ = 0;
  std::deque<Readings> waiting_;  // for their scheduling events, which come a little later
};

}  // namespace schedwhy::cli
