#include "cli/flight/flight.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "cli/arguments.hpp"
#include "cli/flight/saver.hpp"
#include "cli/live/line_output.hpp"
#include "cli/watch/watch_options.hpp"
#include "render/figures.hpp"

namespace schedwhy::cli {
namespace {

constexpr std::size_t kLeastSize = 256 << 10;
constexpr std::size_t kRoomForHeaders = 32 << 10;

class FlightConsumer final : public Consumer {
 public:
  FlightConsumer(FlightRecorder::Options options, Saver& saver, bool save_at_end)
      : options_(std::move(options)), saver_(saver), save_at_end_(save_at_end) {}

  Result<> start(const TraceInfo& info) override {
    if (options_.triggers.any()) TRY(require_live_switches(info));
    recorder_.emplace(info, options_, [this](Incident incident) { saver_.add(std::move(incident)); });
    return saver_.start();
  }
  void on_command(pid_t pid) override { recorder_->scene().set_command(pid); }
  Result<> add(const Batch& batch) override {
    recorder_->add(batch);
    return Ok{};
  }
  // Chunks of every size come and go, and the holes between them would stay ours.
  Result<> after_poll() override {
    if (const Nanos now = monotonic_now(); now >= next_trim_) {
      next_trim_ = now + kSecond;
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

  const LiveSelection& scene() { return recorder_->scene(); }

 private:
  FlightRecorder::Options options_;
  Saver& saver_;
  bool save_at_end_;
  std::optional<FlightRecorder> recorder_;
  Nanos end_ = 0;
  Nanos next_trim_ = 0;
};

Result<FlightRecorder::Options> parse(const FlightOptions& flight) {
  if (!flight.last)
    return usage_error("Triggers and their options belong to the flight recorder: add --last 10s.");
  FlightRecorder::Options options;
  options.before = TRY(value_of("--last", parse_duration(*flight.last)));
  if (flight.after) options.after = TRY(value_of("--after", parse_duration(*flight.after)));
  constexpr Nanos kDay = 86'400 * kSecond;
  if (options.before < 100 * kMillisecond || options.before > kDay)
    return usage_error("--last must be from 100ms to a day, like 10s.");
  if (options.after > kDay) return usage_error("--after must be a day at most, like 500ms.");
  if (flight.max_size) options.bytes = TRY(parse_size("--max-size", *flight.max_size, kLeastSize));
  if (flight.longer_than) {
    options.triggers.longer_than = TRY(parse_time_limit("--longer-than", *flight.longer_than));
    if (options.triggers.longer_than >= options.before)
      return usage_error(
          "--longer-than must be less than --last, or no trace would hold the start of a wait.");
  }
  if (flight.deadline) {
    JobOptions& jobs = options.triggers.late_jobs.emplace();
    if (flight.deadline != "period") jobs.deadline = TRY(parse_deadline(*flight.deadline));
    // A frame that never ends must trigger while its start is still in memory.
    jobs.overdue_after = std::min(kSecond, options.before / 2);
    if (jobs.deadline >= options.before)
      return usage_error("--deadline must be less than --last, or no trace would hold the start of a frame.");
  }
  if (!flight.threads.empty() && !options.triggers.any())
    return usage_error("--thread picks whose stalls trigger: add --longer-than or --deadline.");
  options.filter.threads = flight.threads;
  return options;
}

void say_outcome(const Saver::Tally& tally, Nanos length, bool quiet) {
  if (tally.left_out > 0) {
    say_unless_stuck(fmt::format("warning: {} not saved, for want of room or time.",
                                 format_quantity(tally.left_out, "more trace was", "more traces were")));
  }
  if (quiet) return;
  if (tally.saved + tally.left_out + tally.failed == 0) {
    say_unless_stuck(
        fmt::format("Nothing triggered in {}, so no trace was saved. --save-at-end saves one anyway.",
                    format_duration(length)));
  } else {
    say_unless_stuck(
        fmt::format("Saved {} in {}.", format_quantity(tally.saved, "trace"), format_duration(length)));
  }
}

}  // namespace

Interface FlightOptions::added_to(Interface record) {
  const std::vector<Option> own{
      {"--last", "TIME",
       "Be a flight recorder: keep only this much, in memory, and save it as FILE-001 and so on when a "
       "trigger fires. SIGUSR1 and SCHEDWHY_TRIGGER in the program always do.",
       &last},
      {"--longer-than", "TIME", "With --last: trigger when a target waits this long for a core.",
       &longer_than},
      {"--deadline", "TIME|period",
       "With --last: trigger when a frame or a loop's iteration takes longer than this.", &deadline},
      {"--thread", "NAME|TID", "With --last: only this thread's stalls trigger. Can be repeated.", &threads},
      {"--after", "TIME", "With --last: how much to keep of what follows a trigger; 500ms by default.",
       &after},
      {"--max-traces", "N", "With --last: the highest number that a trace may have; 20 by default.",
       &max_traces},
      {"--max-size", "SIZE", "With --last: the largest trace, in memory and on disk; 64M by default.",
       &max_size},
      {"--save-at-end", "", "With --last: the end of the recording is a trigger too.", &save_at_end},
  };
  record.options.insert(record.options.end(), own.begin(), own.end());
  record.examples.emplace_back("sudo schedwhy record --last 10s --longer-than 20ms -p 4121",
                               "For days: the ten seconds before each wait of 20 ms.");
  return record;
}

bool FlightOptions::wanted() const {
  return last || longer_than || deadline || !threads.empty() || after || max_traces || max_size ||
         save_at_end;
}

Result<int> record_flight(const FlightOptions& flight, LiveOptions live, const std::string& path) {
  hold_signal(SIGUSR1);
  FlightRecorder::Options options = TRY(parse(flight));
  const std::size_t most = TRY(parse_count("--max-traces", flight.max_traces.value_or("20"), 1, 9999));
  TraceKeeper shelf = TRY(open_shelf(path, most, options.bytes));
  options.bytes -= kRoomForHeaders;
  live.reuse_ids_after = options.id_reuse_delay();

  Saver saver(std::move(shelf), !live.quiet);
  FlightConsumer consumer(options, saver, flight.save_at_end);
  const std::unique_ptr<Session> session = TRY(Session::prepare(live, Session::Root::given_up));
  TRY(session->start(consumer));
  if (!live.quiet)
    say_unless_stuck(fmt::format("Keeping the last {}. To save it: kill -USR1 {}",
                                 format_duration(options.before), getpid()));
  const Result<> outcome = session->run();
  const Saver::Tally tally = saver.finish();
  warn_about_live_watch(consumer.scene());
  say_outcome(tally, consumer.scene().outline().range.length(), live.quiet);
  const int status = session->conclude(outcome);
  return status == 0 && tally.failed > 0 ? 1 : status;
}

}  // namespace schedwhy::cli
