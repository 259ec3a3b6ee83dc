#include "record/privileged/capture.hpp"

#include <unistd.h>

#include <csignal>

#include "capture/names/containers.hpp"
#include "capture/probes/probes.hpp"
#include "record/privileged/load_stops.hpp"
#include "record/session/priority_guard.hpp"
#include "record/session/target_cores.hpp"
#include "sampling/code_files.hpp"
#include "sampling/python/reader.hpp"
#include "sampling/sampler.hpp"
#include "sampling/sites/site_sampler.hpp"
#include "sys/process.hpp"

namespace schedwhy {
namespace {

// Opening a source takes a fraction of this, unless the machine is saturated.
constexpr Nanos kUsualOpening = kSecond;
// The targets' cores are those that they have used within this time.
constexpr Nanos kPlacementPeriod = 250 * kMillisecond;

Result<> add_samplers(const SessionOptions& session, CaptureOptions& capture, Nanos& named_until) {
  if (!session.stacks && !session.sites) return Ok{};
  const auto files = std::make_shared<sampling::CodeFiles>(TRY(sampling::CodeReader::start()));
  capture.helper_pids.push_back(files->reader().pid());
  if (session.sites) {
    files->python_reader = TRY(sampling::python::Reader::start());
    capture.helper_pids.push_back(files->python_reader->pid());
  }
  if (session.stacks) {
    sampling::SamplerOptions options;
    options.frequency = session.stacks->frequency.value_or(options.frequency);
    options.stack_bytes = session.stacks->stack_bytes.value_or(options.stack_bytes);
    options.off_core = session.stacks->off_core;
    options.files = files;
    capture.samplers.emplace_back(std::bind_front(sampling::open_sampler, options));
  }
  capture.sites = session.sites;
  if (session.sites)
    capture.samplers.emplace_back(std::bind_front(
        sampling::open_site_sampler,
        sampling::SiteOptions{files, !session.names_at_end, session.stacks.has_value(), &named_until}));
  return Ok{};
}

class OwnCapture final : public Capture {
 public:
  OwnCapture(CaptureOptions options, bool is_parent, MessageSink tell)
      : options_(std::move(options)), is_parent_(is_parent), tell_(std::move(tell)) {}

  // The source comes last. The sampler forks a process that must not inherit its descriptors, and the probes
  // need locked memory that it may use up.
  Result<> open(const SessionOptions& session) {
    guard_ = TRY(PriorityGuard::start(is_parent_ ? 0 : getppid()));
    guard_->prepare_within(kUsualOpening);
    counts_ = static_cast<bool>(session.open_source);
    has_command_ = !session.command.empty();
    TRY(add_samplers(session, options_, named_until_));
    options_.look_up_container = [](const std::string& id) { return look_up_container(id); };
    if (!session.probes.empty())
      options_.probes = TRY(Probes::prepare(session.probes, options_, session.command));
    opened_ =
        TRY(session.open_source ? session.open_source(options_) : open_source(session.source, options_));
    return Ok{};
  }

  Result<TraceInfo> start() override {
    guard_->prepare_within(Source::kPollPeriod / 2);  // The buffers begin to fill.
    TraceInfo info = TRY(opened_.source->start());
    guard_->begin_polling(opened_.source->poll_period());
    is_punctual_ = counts_ || !info.sees.switches || !has_short_steps();
    if (is_punctual_ && !has_command_) guard_->keep_raised();
    if (!counts_) steps_.emplace();
    return info;
  }

  Result<> poll(const BatchSink& sink) override {
    const Nanos started = monotonic_now();
    TRY(opened_.source->poll([&](const Batch& batch) {
      if (options_.has_targets()) target_cores_.observe(batch);
      return sink(batch);
    }));
    if (started >= next_placement_) {
      next_placement_ = started + kPlacementPeriod;
      guard_->avoid(target_cores_.take());
    }
    guard_->note_poll(started, opened_.source->poll_period(), opened_.source->backlog());
    return Ok{};
  }

  Result<> stop(const BatchSink& sink) override {
    guard_->end_polling();
    return opened_.source->stop(sink);
  }

  Pace pace() const override { return {opened_.source->poll_period(), named_until_}; }

  std::vector<std::string> take_warnings() override {
    std::vector<std::string> warnings = opened_.source->take_warnings();
    if (!opened_.notice.empty()) warnings.insert(warnings.begin(), std::exchange(opened_.notice, {}));
    return warnings;
  }

  Result<> take_command(pid_t pid) override {
    if (is_punctual_)
      guard_->keep_raised();  // Not before the fork, or the trace would show the command with it.
    command_ = TRY(WatchedProcess::find(pid));
    if (!options_.follows_command) return Ok{};
    TRY(opened_.source->follow(pid));
    load_stops_ = LoadStops::attach(pid, is_parent_, options_, tell_);
    return Ok{};
  }

  void serve_command() override {
    if (load_stops_) load_stops_->serve();
  }

  void signal_command(int number) override {
    if (command_ && !command_->has_exited()) kill(static_cast<pid_t>(command_->pid()), number);
  }

  void close() override {
    steps_.reset();
    guard_.reset();
    load_stops_.reset();
    opened_.source.reset();
    options_ = {};
  }

 private:
  CaptureOptions options_;
  bool is_parent_;
  MessageSink tell_;
  bool has_command_ = false;
  // A session that opens its own source reads counters, and times its command. A pause would add to that.
  bool counts_ = false;
  bool is_punctual_ = false;
  Nanos named_until_ = 0;
  OpenedSource opened_;
  std::optional<WatchedProcess> command_;
  std::unique_ptr<LoadStops> load_stops_;
  TargetCores target_cores_;
  Nanos next_placement_ = 0;
  // These two come last, so that the source is closed at the priority that we were given.
  std::unique_ptr<PriorityGuard> guard_;
  std::optional<ShortSteps> steps_;
};

}  // namespace

Result<std::unique_ptr<Capture>> open_capture(const SessionOptions& session, CaptureOptions options,
                                              bool is_parent) {
  auto capture = std::make_unique<OwnCapture>(std::move(options), is_parent, session.tell);
  TRY(capture->open(session));
  return std::unique_ptr<Capture>(std::move(capture));
}

}  // namespace schedwhy
