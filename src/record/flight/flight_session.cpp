#include "record/flight/flight_session.hpp"

#include <malloc.h>

#include <csignal>

#include "query/live_requirements.hpp"
#include "record/flight/trace_hook.hpp"
#include "record/saving/numbered_traces.hpp"
#include "record/session/session.hpp"

namespace schedwhy {
namespace {

// A file has a header and an index besides its chunks, and must still fit the limit on its size.
constexpr std::size_t kRoomForHeaders = 32 << 10;
// Trimming walks the whole heap, so it is not done after every poll.
constexpr Nanos kTrimPeriod = kSecond;

class FlightConsumer final : public Consumer {
 public:
  FlightConsumer(FlightRecorder::Options options, IncidentSaver& saver, std::optional<TraceHook>& hook,
                 bool save_at_end)
      : options_(std::move(options)), saver_(saver), hook_(hook), save_at_end_(save_at_end) {}

  Result<> start(const TraceInfo& info) override {
    if (options_.triggers.any()) TRY(require_live_switches(info));
    if (options_.triggers.freezes) TRY(require_freezes(info));
    recorder_.emplace(info, options_, [this](Incident incident) { saver_.add(std::move(incident)); });
    return saver_.start();
  }
  void on_command(pid_t pid) override { recorder_->selection().set_command(pid); }
  Result<> add(const Batch& batch) override {
    recorder_->add(batch);
    return Ok{};
  }
  void set_named_until(Nanos time) override { recorder_->set_named_until(time); }
  Result<> after_poll() override {
    if (hook_) hook_->advance();
    // Chunks of every size come and go, and malloc would not return the holes between them to the system.
    if (const Nanos now = monotonic_now(); now >= next_trim_) {
      next_trim_ = now + kTrimPeriod;
      malloc_trim(0);
    }
    return Ok{};
  }
  void set_end(Nanos end) override {
    end_ = end;
    recorder_->set_end(end);
  }
  Result<> finish() override {
    if (save_at_end_) recorder_->request(Trigger::Kind::end, end_);
    recorder_->finish();
    return Ok{};
  }

  std::vector<int> signals() const override { return {SIGUSR1}; }
  Result<> on_signal(int /*number*/) override {
    recorder_->request(Trigger::Kind::signal, monotonic_now());
    return Ok{};
  }

  const LiveSelection& selection() { return recorder_->selection(); }

 private:
  FlightRecorder::Options options_;
  IncidentSaver& saver_;
  std::optional<TraceHook>& hook_;
  bool save_at_end_;
  std::optional<FlightRecorder> recorder_;
  Nanos end_ = 0;
  Nanos next_trim_ = 0;
};

}  // namespace

Result<int> run_flight_recorder(SessionOptions options, const FlightPlan& plan) {
  hold_signal(SIGUSR1);
  FlightRecorder::Options recorder = plan.recorder;
  std::optional<TraceHook> hook;
  if (plan.exec)
    hook.emplace(TRY(ExecHook::prepare({*plan.exec}, options.keep_root ? std::nullopt : sudo_user())));
  const auto on_incident = [&](const Incident& incident, Result<TraceKeeper::Saved> saved) {
    if (hook && saved) hook->add(plan.variables_of(incident, saved->path));
    plan.on_incident(incident, std::move(saved));
  };
  IncidentSaver saver(TRY(prepare_numbered_traces(plan.path, plan.most_traces, recorder.bytes)), on_incident);
  recorder.bytes -= kRoomForHeaders;
  options.reuse_ids_after = recorder.id_reuse_delay();

  FlightConsumer consumer(std::move(recorder), saver, hook, plan.save_at_end);
  const std::unique_ptr<Session> session = TRY(Session::prepare(std::move(options), Session::Root::given_up));
  TRY(session->start(consumer));
  plan.on_start();
  const Result<> outcome = session->run();
  const IncidentSaver::Counts counts = saver.finish();
  plan.on_end(consumer.selection(), counts);
  if (hook) plan.on_exec_end(hook->finish(*session));
  const int status = session->conclude(outcome);
  return status == 0 && counts.failed > 0 ? 1 : status;
}

}  // namespace schedwhy
