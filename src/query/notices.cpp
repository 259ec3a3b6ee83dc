#include "query/notices.hpp"

#include "query/stalls/explain.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

template <class Watch>
struct Interruptible : Watch {
  using Watch::Watch;
  bool satisfied(Nanos time) const { return time > this->selection_.window.end || enough(); }

  std::function<bool()> enough;
};

template <class Watch>
Result<> replay_notices(const store::TraceFile& file, Nanos from, Interruptible<Watch>&& watch,
                        const std::function<bool()>& satisfied) {
  watch.enough = satisfied;
  Replay<Interruptible<Watch>> pass(file, watch);
  watch.follow(pass.tracker().threads, pass.tracker().cores);
  TRY(pass.run(chunks_from(file, from)));
  if (!satisfied()) watch.finish(file.outline().range.end);
  return Ok{};
}

}  // namespace

Result<> find_notices(const store::TraceFile& file, const Selection& selection,
                      const NoticeQuestion& question, const NoticeSink& sink,
                      const std::function<bool()>& satisfied) {
  const TraceOutline& trace = file.outline();
  const Nanos from = selection.window.start;
  if (question.freezes) {
    const auto explain = [&file](const StallRequest& freeze) {
      Result<Stall> stall = explain_stall(file, freeze);
      return stall ? std::optional(std::move(*stall)) : std::nullopt;
    };
    // A thread's habits are learnt from the start of the trace.
    return replay_notices(file, 0,
                          Interruptible<FreezeNotices>(trace, selection, {*question.freezes, explain}, sink),
                          satisfied);
  }
  if (!question.waits)
    return replay_notices(file, from, Interruptible<RunWatch>(trace, selection, sink), satisfied);
  return replay_notices(file, from, Interruptible<QueueWatch>(trace, selection, *question.waits, sink),
                        satisfied);
}

LiveNotices::LiveNotices(const TraceInfo& info, const Filter& filter, const NoticeQuestion& question,
                         const NoticeSink& sink) {
  if (question.freezes || question.explains_waits) past_.emplace(info, LiveModel::Limits());
  if (question.freezes) {
    const auto cause_of = [this](const StallRequest& freeze) { return explain(freeze); };
    freezes_.emplace(info, filter, FreezeNotices::Options{*question.freezes, cause_of}, sink);
  } else if (question.waits) {
    waits_.emplace(info, filter, *question.waits, sink);
  } else {
    runs_.emplace(info, filter, sink);
  }
}

std::optional<Stall> LiveNotices::explain(const StallRequest& freeze) const {
  StallRequest remembered = freeze;
  remembered.range = past_->remembered().clip(freeze.range.start, freeze.range.end);
  if (remembered.range.length() <= 0) return std::nullopt;
  return explain_stall(past_->history(), remembered);
}

std::optional<ExplainedWait> LiveNotices::explain_wait(const Notice& notice) const {
  if (!past_ || notice.kind != NoticeKind::resumed || !notice.length) return std::nullopt;
  std::optional<Stall> stall = explain({notice.id, {notice.time - *notice.length, notice.time}});
  if (!stall || stall->causes.empty()) return std::nullopt;
  return ExplainedWait{&past_->outline(), std::move(*stall)};
}

void LiveNotices::add(const Batch& batch) {
  if (past_) past_->add(batch);
  if (freezes_) freezes_->add(batch);
  if (waits_) waits_->add(batch);
  if (runs_) runs_->add(batch);
}

void LiveNotices::finish() {
  if (freezes_) freezes_->finish();
  if (waits_) waits_->finish();
  if (runs_) runs_->finish();
}

LiveSelection& LiveNotices::selection() {
  if (freezes_) return freezes_->live_selection();
  return waits_ ? waits_->live_selection() : runs_->live_selection();
}

std::optional<Place> place_of_sleep(const Notice& notice) {
  if (notice.sites == nullptr || notice.slept_at.id == kNoSite) return std::nullopt;
  const Site& site = notice.sites->site(notice.slept_at.id);
  return Place{.thread = notice.id,
               .call = notice.sites->texts[site.call],
               .object = site.object,
               .stack = frames_of_stack(*notice.sites, site.stack),
               .inferred = notice.slept_at.inferred};
}

UnseenReasons find_unseen_reasons(const TraceInfo& info, const NoticeQuestion& question) {
  if (!question.waits || question.waits->reasons == kAllQueueReasons) return {};
  QueueReasons unseen = 0;
  if (!info.sees.wakeups) unseen |= bit_of(QueueReason::woken);
  if (!info.sees.throttling) unseen |= bit_of(QueueReason::throttled);
  unseen &= question.waits->reasons;
  return {unseen, unseen == question.waits->reasons};
}

}  // namespace schedwhy
