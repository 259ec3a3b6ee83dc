#include "cli/watch/lines.hpp"

#include <unistd.h>

#include "analysis/waits/run_watch.hpp"
#include "cli/arguments.hpp"
#include "cli/watch/line_consumer.hpp"
#include "query/watch_file.hpp"
#include "report/recording_advice.hpp"

namespace schedwhy::cli {
namespace {

Result<QueueReasons> parse_reasons(const std::vector<std::string>& values) {
  if (values.empty()) return kAllQueueReasons;
  constexpr std::array kReasons{QueueReason::preempted, QueueReason::woken, QueueReason::throttled};
  QueueReasons reasons = 0;
  for (const std::string& word : split_lists(values)) {
    const auto* reason =
        std::ranges::find_if(kReasons, [&](QueueReason one) { return name_of(one) == word; });
    if (reason == kReasons.end())
      return usage_error("--reason cannot be '" + word + "'. Choose from preempted, woken, throttled.");
    reasons |= bit_of(*reason);
  }
  return reasons;
}

Result<int> print_file(const ReadOptions& read, const std::optional<QueueWatch::Options>& queued) {
  const Reading reading = TRY(read.open());
  TRY(reading.require_switches());
  if (queued) TRY(check_reasons(reading.trace().info, queued->reasons, say));
  if (const TraceInfo& info = reading.trace().info; !info.sees.wakeups) {
    say("warning: the trace has no wake-ups, so no release and no wait after one is listed. " +
        advise_full_recording(info) + ".");
  }
  Output out(STDOUT_FILENO);
  const NoticeText text(read.format(), reading.trace().range.start);
  if (const std::string heading = text.heading(); !heading.empty()) out.line(heading);
  TRY(watch_file(
      *reading.file, reading.selection, queued, [&](const Notice& notice) { out.line(text.line(notice)); },
      [&] { return out.failed(); }));
  TRY(out.finish());
  return 0;
}

Result<std::optional<ExecHook>> make_hook(const WatchOptions& watch, const LineOptions& lines) {
  if (!lines.exec) return std::optional<ExecHook>();
  const Nanos pause = TRY(value_of("--exec-every", parse_duration(lines.exec_every.value_or("1s"))));
  if (pause < 10 * kMillisecond) return usage_error("--exec-every must be 10ms or more.");
  return std::optional(
      TRY(ExecHook::prepare(*lines.exec, pause, watch.live.keep_root ? std::nullopt : sudo_user())));
}

}  // namespace

std::vector<Option> LineOptions::options() {
  return {
      {"--queued", "", "A line when a thread starts to wait for a core, and one when it resumes.", &queued},
      {"--reason", "REASON,...", "Only waits of a thread that was preempted, woken or throttled.", &reasons},
      {"--longer-than", "TIME", "Only waits that reach this length, told while they still go on.",
       &longer_than},
      {"--exec", "COMMAND", "Run this shell command on a wait, with the facts in SCHEDWHY_* variables.",
       &exec},
      {"--exec-every", "TIME", "Run it once in this time at most; 1s by default.", &exec_every},
  };
}

Result<std::optional<QueueWatch::Options>> LineOptions::queue_options() const {
  if (!wants_queue()) return std::optional<QueueWatch::Options>();
  QueueWatch::Options options;
  options.reasons = TRY(parse_reasons(reasons));
  if (longer_than) options.longer_than = TRY(parse_time_limit("--longer-than", *longer_than));
  return std::optional(options);
}

Result<int> watch_lines(const WatchOptions& watch, const LineOptions& lines) {
  const std::optional<QueueWatch::Options> queued = TRY(lines.queue_options());
  if (!watch.is_live()) return print_file(watch.read, queued);

  LineConsumer consumer(watch.read.format(), TRY(watch.read.filter()), queued, TRY(make_hook(watch, lines)));
  const std::unique_ptr<Session> session = TRY(Session::prepare(watch.live, Session::Root::given_up));
  TRY(session->start(consumer));
  Result<> outcome = session->run();
  if (const Result<> written = consumer.wind_up(*session); outcome) outcome = written;
  return session->conclude(outcome);
}

}  // namespace schedwhy::cli
