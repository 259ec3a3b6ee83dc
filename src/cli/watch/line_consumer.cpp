#include "cli/watch/line_consumer.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/watch/watch_options.hpp"
#include "render/figures.hpp"
#include "report/recording_advice.hpp"

namespace schedwhy::cli {

Result<> check_reasons(const TraceInfo& info, QueueReasons reasons,
                       const std::function<void(std::string_view)>& warn) {
  if (reasons == kAllQueueReasons) return Ok{};
  QueueReasons seen = reasons;
  std::string words;
  for (const auto& [reason, sees] : {std::pair(QueueReason::woken, info.sees.wakeups),
                                     std::pair(QueueReason::throttled, info.sees.throttling)}) {
    if (sees || (reasons & bit_of(reason)) == 0) continue;
    seen &= ~bit_of(reason);
    words.append(words.empty() ? "" : " or ").append(name_of(reason));
  }
  if (seen == reasons) return Ok{};
  const std::string message =
      fmt::format("--reason: the {} source cannot tell here when a thread is {}.", info.source, words);
  if (seen == 0 && info.imported) {
    const bool wants_woken = (reasons & bit_of(QueueReason::woken)) != 0;
    return Error{message + " " + (wants_woken ? advise_full_recording(info) : "Choose another reason.")};
  }
  if (seen == 0) return Error{message + " Choose another reason, or see: schedwhy doctor"};
  warn(message);
  return Ok{};
}

Result<> LineConsumer::start(const TraceInfo& info) {
  TRY(require_live_switches(info));
  TRY(check_live_filter(info, filter_));
  const NoticeSink sink = [this](const Notice& notice) { tell(notice); };
  if (queued_) {
    TRY(check_reasons(info, queued_->reasons, say));
    queue_watch_.emplace(info, filter_, *queued_, sink);
  } else {
    run_watch_.emplace(info, filter_, sink);
  }
  out_.emplace(TRY(LineOutput::open(STDOUT_FILENO)));
  if (const std::string heading = text_.emplace(format_, info.start).heading(); !heading.empty())
    out_->add(heading);
  out_->flush();
  return Ok{};
}

Result<> LineConsumer::add(const Batch& batch) {
  queue_watch_ ? queue_watch_->add(batch) : run_watch_->add(batch);
  return Ok{};
}

void LineConsumer::tell(const Notice& notice) {
  if (hook_ && (notice.kind == NoticeKind::queued || notice.kind == NoticeKind::still_queued))
    hook_->offer(notice);
  // Once it drops, it does so until the next poll: a few long holes are of more use than many short ones.
  if (dropped_untold_ == 0 && out_->has_room()) return out_->add(text_->line(notice));
  ++dropped_;
  ++dropped_untold_;
  last_dropped_at_ = notice.time;
}

void LineConsumer::tell_dropped() {
  if (dropped_untold_ == 0) return;
  Notice notice;
  notice.kind = NoticeKind::dropped;
  notice.time = last_dropped_at_;
  notice.lost = std::exchange(dropped_untold_, 0);
  out_->add(text_->line(notice));
}

Result<> LineConsumer::after_poll() {
  if (out_->has_room()) tell_dropped();
  out_->flush();
  if (hook_) hook_->reap();
  return Ok{};
}

Result<> LineConsumer::finish() {
  queue_watch_ ? queue_watch_->finish() : run_watch_->finish();
  tell_dropped();
  out_->flush();
  return Ok{};
}

// A pipe that has lost its reader says so without a write, which may be hours away.
std::vector<pollfd> LineConsumer::descriptors() const { return {{STDOUT_FILENO, 0, 0}}; }

Result<> LineConsumer::on_ready(const pollfd& /*descriptor*/) {
  reader_gone_ = true;
  return Ok{};
}

Result<> LineConsumer::wind_up(Session& session) {
  out_->flush();
  session.wait_until([this] { return out_->drained(); }, kSecond);
  if (hook_) {
    const Nanos patience = monotonic_now() + kSecond;
    session.wait_until([&] { return hook_->reap() || monotonic_now() > patience; }, kSecond);
    for (const std::string& warning : hook_->warnings()) say_unless_stuck(warning);
  }
  if (out_->failure() == EPIPE || reader_gone_) return Ok{};
  if (out_->failure() != 0) return system_error("Cannot write the output", out_->failure());

  if (const std::int64_t missed = dropped_ + out_->unwritten(); missed > 0) {
    say_unless_stuck(fmt::format(
        "warning: the reader fell behind, and missed {}. Print fewer with --thread or --longer-than.",
        format_quantity(missed, "line")));
  }
  warn_about_live_watch(scene());
  return Ok{};
}

}  // namespace schedwhy::cli
