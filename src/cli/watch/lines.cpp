#include "cli/watch/lines.hpp"

#include <unistd.h>

#include <array>

#include "cli/arguments.hpp"
#include "cli/live/freeze_option.hpp"
#include "cli/live/messages.hpp"
#include "query/live_requirements.hpp"
#include "record/watch/notice_printing.hpp"
#include "report/capture.hpp"
#include "report/notices.hpp"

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

// Fails if the source sees nothing of what was asked for, and warns if it misses some reasons.
Result<> check_reasons(const TraceInfo& info, const NoticeQuestion& question) {
  if (question.freezes) return require_freezes(info);
  const UnseenReasons unseen = find_unseen_reasons(info, question);
  if (unseen.are_all) return Error{unseen_reasons_text(info, unseen)};
  if (unseen.reasons != 0) say(unseen_reasons_text(info, unseen));
  return Ok{};
}

Result<int> print_file_notices(const ReadOptions& read, const NoticeQuestion& question) {
  const Reading reading = TRY(read.open());
  TRY(reading.require_switches());
  const TraceInfo& info = reading.trace().info;
  TRY(check_reasons(info, question));
  if (!info.sees.wakeups) say("warning: " + missing_wakeups_text(info));
  Output out(STDOUT_FILENO);
  const NoticeText text(read.format(), reading.trace().range.start, question.freezes.has_value());
  if (const std::string heading = text.heading(); !heading.empty()) out.line(heading);
  TRY(find_notices(
      *reading.file, reading.selection, question, [&](const Notice& notice) { out.line(text.line(notice)); },
      [&] { return out.failed(); }));
  TRY(out.finish());
  return 0;
}

Result<ExecHook::Options> parse_exec(const std::string& command, const Argument& every) {
  ExecHook::Options exec{.command = command};
  if (every) exec.pause = TRY(value_of("--exec-every", parse_duration(*every)));
  if (exec.pause < 10 * kMillisecond) return usage_error("--exec-every must be 10ms or more.");
  return exec;
}

Result<> parse_exec_moments(const std::vector<std::string>& values, NoticePlan& plan) {
  plan.exec_at_start = values.empty();
  for (const std::string& word : split_lists(values)) {
    if (word != "start" && word != "end")
      return usage_error("--exec-on cannot be '" + word + "'. Choose from start, end.");
    (word == "start" ? plan.exec_at_start : plan.exec_at_end) = true;
  }
  plan.question.explains_waits = plan.exec_at_end;
  return Ok{};
}

void tell_exec_end(const ExecHook::Counts& counts, Nanos pause) {
  if (counts.failed() > 0) say_unless_stuck(exec_failures_text(counts.failed(), counts.runs));
  if (counts.skipped > 0) say_unless_stuck(exec_skips_text(counts.skipped, pause, ExecHook::kMostAtOnce));
  if (counts.running > 0) say_unless_stuck(exec_leftovers_text(counts.running));
}

}  // namespace

std::vector<Option> LineOptions::options() {
  return {
      {"--queued", "", "A line when a thread starts to wait for a core, and one when it resumes.", &queued},
      {"--reason", "REASON,...", "Only waits of a thread that was preempted, woken or throttled.", &reasons},
      {"--longer-than", "TIME", "Only waits that reach this length, told while they still go on.",
       &longer_than},
      freeze_option("--freezes",
                    "Only freezes: a line while one goes on, and one with its cause when it ends.", freezes),
      {"--exec", "COMMAND",
       "Run this shell command on a wait or a freeze, with the facts in SCHEDWHY_* variables.", &exec},
      {"--exec-on", "start|end,...",
       "When to run it; start by default. At the end it gets the length and the cause.", &exec_on},
      {"--exec-every", "TIME", "Run it once in this time at most; 1s by default.", &exec_every},
  };
}

Result<NoticeQuestion> LineOptions::question() const {
  NoticeQuestion question;
  if (freezes) question.freezes = TRY(parse_freeze_length("--freezes", *freezes));
  if (freezes || !wants_queue()) return question;
  question.waits = QueueWatch::Options();
  question.waits->reasons = TRY(parse_reasons(reasons));
  if (longer_than) question.waits->longer_than = TRY(parse_time_limit("--longer-than", *longer_than));
  return question;
}

Result<int> watch_lines(const WatchOptions& watch, const LineOptions& lines) {
  const NoticeQuestion question = TRY(lines.question());
  if (!watch.is_live()) return print_file_notices(watch.read, question);

  NoticePlan plan;
  plan.filter = TRY(watch.read.filter());
  plan.question = question;
  if (lines.exec) plan.exec = TRY(parse_exec(*lines.exec, lines.exec_every));
  TRY(parse_exec_moments(lines.exec_on, plan));
  plan.variables_of = exec_variables;
  std::optional<NoticeText> text;
  plan.on_start = [&](const TraceInfo& info) -> Result<std::string> {
    TRY(check_reasons(info, question));
    return text.emplace(watch.read.format(), info.start, question.freezes.has_value()).heading();
  };
  plan.line_of = [&](const Notice& notice) { return text->line(notice); };
  plan.on_exec_end = [&](const ExecHook::Counts& counts) { tell_exec_end(counts, plan.exec->pause); };
  plan.on_end = [](const LiveSelection& watched, std::int64_t missed_lines) {
    if (missed_lines > 0) warn_unless_stuck({missed_lines_text(missed_lines)});
    warn_unless_stuck(closing_warning_texts(watched));
  };
  return print_notices(TRY(watch.live.session_options()), plan);
}

}  // namespace schedwhy::cli
