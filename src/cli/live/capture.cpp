#include "cli/live/capture.hpp"

#include <csignal>

#include "cli/live/load_stops.hpp"
#include "sys/process.hpp"

namespace schedwhy::cli {
namespace {

class OwnCapture final : public Capture {
 public:
  OwnCapture(CaptureOptions options, bool is_parent) : options_(std::move(options)), is_parent_(is_parent) {}

  Result<> open(const LiveOptions& live) {
    TRY(live.stacks.apply_to(options_, live.source));
    TRY(live.probes.apply_to(options_, live.source, live.command));
    opened_ = TRY(live.open_source ? live.open_source(options_)
                                   : open_source(live.source.value_or("auto"), options_));
    return Ok{};
  }

  Result<TraceInfo> start() override { return opened_.source->start(); }
  Result<> poll(const BatchSink& sink) override { return opened_.source->poll(sink); }
  Result<> stop(const BatchSink& sink) override { return opened_.source->stop(sink); }
  Pace pace() const override { return {opened_.source->poll_period(), opened_.source->backlog()}; }

  std::vector<std::string> take_warnings() override {
    std::vector<std::string> warnings = opened_.source->take_warnings();
    if (!opened_.notice.empty()) warnings.insert(warnings.begin(), std::exchange(opened_.notice, {}));
    return warnings;
  }

  Result<> take_command(pid_t pid) override {
    command_ = TRY(WatchedProcess::find(pid));
    if (!options_.follows_command) return Ok{};
    TRY(opened_.source->follow(pid));
    load_stops_ = LoadStops::attach(pid, is_parent_, options_);
    return Ok{};
  }

  void serve_command() override {
    if (load_stops_) load_stops_->serve();
  }

  void signal_command(int number) override {
    if (command_ && !command_->has_exited()) kill(static_cast<pid_t>(command_->pid()), number);
  }

  void close() override {
    load_stops_.reset();
    opened_.source.reset();
    options_ = {};
  }

 private:
  CaptureOptions options_;
  bool is_parent_;
  OpenedSource opened_;
  std::optional<WatchedProcess> command_;
  std::unique_ptr<LoadStops> load_stops_;
};

}  // namespace

Result<std::unique_ptr<Capture>> open_capture(const LiveOptions& live, CaptureOptions options,
                                              bool is_parent) {
  auto capture = std::make_unique<OwnCapture>(std::move(options), is_parent);
  TRY(capture->open(live));
  return std::unique_ptr<Capture>(std::move(capture));
}

}  // namespace schedwhy::cli
