#pragma once

#include <functional>
#include <optional>

#include "analysis/live/live_model.hpp"
#include "analysis/live/live_watch.hpp"
#include "analysis/waits/place.hpp"
#include "analysis/waits/queue_watch.hpp"
#include "analysis/waits/run_watch.hpp"
#include "query/freeze_notices.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// The question of `watch`. A file and a running capture give the same notices for it.
struct NoticeQuestion {
  // With these options the notices are about waits for a core. Without them, every change of state has one.
  std::optional<QueueWatch::Options> waits;
  // With this, they are only about the freezes that reach this length.
  std::optional<Nanos> freezes = {};
  // A running capture then keeps the recent past for `LiveNotices::explain_wait`.
  bool explains_waits = false;
};

// Passes on the notices of a file. It ends early once `satisfied` returns true.
Result<> find_notices(const store::TraceFile& file, const Selection& selection,
                      const NoticeQuestion& question, const NoticeSink& sink,
                      const std::function<bool()>& satisfied);

// A wait for a core that has ended, with its causes.
struct ExplainedWait {
  const TraceOutline* trace = nullptr;
  Stall stall;
};

// Passes on the notices of a running capture, as its batches come.
class LiveNotices {
 public:
  LiveNotices(const TraceInfo& info, const Filter& filter, const NoticeQuestion& question,
              const NoticeSink& sink);

  void add(const Batch& batch);
  // Call it after the last batch.
  void finish();
  LiveSelection& selection();
  // For the sink to call. It returns nothing unless the notice is `resumed`, and the question asked for this.
  std::optional<ExplainedWait> explain_wait(const Notice& notice) const;

 private:
  std::optional<Stall> explain(const StallRequest& freeze) const;

  std::optional<LiveModel> past_;  // only for the causes of freezes and waits
  // Exactly one of these is set.
  std::optional<LiveWatch<QueueWatch>> waits_;
  std::optional<LiveWatch<RunWatch>> runs_;
  std::optional<LiveWatch<FreezeNotices>> freezes_;
};

// Whether an answer can tell of a sleep, and so has a use for sites.
inline bool tells_of_sleeps(const NoticeQuestion& question) {
  return !question.waits || (question.waits->reasons & bit_of(QueueReason::woken)) != 0;
}

// Returns where the thread of a notice was asleep, if the notice tells that.
std::optional<Place> place_of_sleep(const Notice& notice);

// Whether this is the notice that first tells of a wait or a freeze, while it still goes on.
inline bool announces_wait(const Notice& notice) {
  return notice.kind == NoticeKind::queued || notice.kind == NoticeKind::still_queued ||
         notice.kind == NoticeKind::frozen;
}

// Whether the notice tells that a wait or a freeze is over, and how long it was.
inline bool ends_wait(const Notice& notice) {
  return notice.kind == NoticeKind::resumed || notice.kind == NoticeKind::thawed;
}

// Whether it takes an announcement back, since the wait or the freeze may have been none.
inline bool withdraws_wait(const Notice& notice) {
  return notice.kind == NoticeKind::end_unknown || notice.kind == NoticeKind::not_frozen;
}

// The reasons for a wait that a question names and a source cannot see.
struct UnseenReasons {
  QueueReasons reasons = 0;  // none if the question names no reasons
  bool are_all = false;      // so the question can have no answer
};
UnseenReasons find_unseen_reasons(const TraceInfo& info, const NoticeQuestion& question);

}  // namespace schedwhy
