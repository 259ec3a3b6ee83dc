#include "analysis/jobs/job_finder.hpp"

#include <bit>

#include "analysis/jobs/cadence.hpp"
#include "analysis/jobs/mark_cutter.hpp"

namespace schedwhy {
namespace {

// Sleeps are judged so many at a time, each time with some of those before.
constexpr std::size_t kBlock = 2048;
constexpr std::size_t kContext = 128;
// Where a yield cannot be told from an overrun, an overrun looks like two good jobs. `check` must not trust
// that.
constexpr double kConfidenceInYields = 0.4;

// A whole block takes 200 kB, so among thousands of threads it is smaller. That depends on the trace alone,
// so that every question gets the same jobs.
std::size_t block_among(std::size_t threads) {
  return std::clamp(std::bit_floor(kBlock * 1000 / std::max<std::size_t>(threads, 1)), 2 * kContext, kBlock);
}

}  // namespace

class JobFinder::Follower {
 public:
  Follower(const JobFinder& finder, ThreadId id, std::size_t block) : finder_(finder), block_(block) {
    loop_.thread = id;
  }

  void add_mark(Nanos time, bool is_start, MarkOrigin origin, const std::string& name) {
    if (loop_.boundaries == Boundaries::inferred) {
      loop_ = {loop_.thread, origin == MarkOrigin::function  ? Boundaries::function
                             : origin == MarkOrigin::syscall ? Boundaries::syscall
                                                             : Boundaries::marker};
      cadence_ = {};
      stall_judge_ = {};
      jobs_.clear();
    }
    std::optional<std::string>& first_name = names_[is_start ? 1 : 0];
    if (!first_name) first_name = name;
    loop_.mixed_marks |= first_name != name;
    marks_.push_back({time, is_start});
  }

  // Time passes here alone.
  [[gnu::always_inline]] void pass(const ThreadState& was, Nanos end, const Event* cause) {
    if (now_.time == 0) [[unlikely]]
      origin_.time = now_.time = std::max(was.since, finder_.trace_.range.start);
    if (end <= now_.time) return;
    if (was.state == State::running && !sleeps_.empty() && sleeps_.back().start == 0)
      sleeps_.back().start = now_.time;
    const bool split = !marks_.empty() && take_marks(was.state, end);
    const bool unseen_wait = may_have_yielded(was);
    guesses_yields_ |= unseen_wait;
    is_deadline_ |= was.priority.is_deadline();
    // A sleep whose wake-up the kernel left out is unknown time, but still parts two iterations.
    const bool is_sleep = was.state == State::sleeping || was.detail == Detail::off_core ||
                          (went_to_sleep_ && was.detail == Detail::gap) || unseen_wait;
    went_to_sleep_ = was.state == State::running && cause != nullptr &&
                     cause->kind == EventKind::context_switch &&
                     (cause->reason() == SwitchReason::sleep || cause->reason() == SwitchReason::yield);
    // A script's mark is made by a child that it waits for. That wait is part of making the mark.
    if (is_sleep && !split) {
      add_sleep(was, end, cause);
    } else if (was.state != State::running && was.detail != Detail::woken &&
               end - now_.time > 100 * kMicrosecond) {
      add_landmarks(was.state, end);
    }
    now_.so_far.in(unseen_wait ? State::unknown : was.state) += end - now_.time;
    now_.time = end;
  }

  void catch_up(const ThreadState& state, Nanos now, bool infer_too) {
    if (!marks_.empty() && state.state == State::running) pass(state, now, nullptr);
    if (loop_.boundaries == Boundaries::inferred && infer_too && fresh_sleeps_ > 0) infer(std::nullopt);
    if (cutter_) cutter_->flush(now, jobs_);
    // Until a few gaps are known, the period would make a poor deadline.
    if (finder_.options_.deadline || loop_.jobs + std::ssize(jobs_) >= 8) deliver();
    if (cutter_ && marks_.empty() && finder_.options_.overdue_after) tell_if_overdue(state, now);
  }

  [[gnu::noinline]] void finish(bool exited) {
    const Ending ending{now_, exited};
    std::optional<LoopTail> tail;
    if (loop_.boundaries == Boundaries::inferred) {
      infer(ending);
    } else {
      take_marks(State::unknown, now_.time);
      if (cutter_) tail = cutter_->finish(sleeps_, ending, jobs_);
    }
    deliver();
    if (loop_.jobs > 0)
      tell(stall_judge_.after_last(tail ? *tail : stall_judge_.inferred_tail(loop_, ending), exited));
    if (finder_.endings_) finder_.endings_(loop_.thread, ending);
  }

 private:
  struct PendingMark {
    Nanos time;
    bool is_start;
  };

  // Some sources cannot tell a deadline thread that has ended its job from one that is out of runtime.
  bool may_have_yielded(const ThreadState& was) const {
    const TraceInfo& info = finder_.trace_.info;
    return was.priority.is_deadline() && was.state == State::queued &&
           (info.imported ? was.detail == Detail::throttled : !info.sees.wakeups);
  }

  // A mark comes before the interval that it lies in has been reported.
  [[gnu::noinline]] bool take_marks(State state, Nanos until) {
    auto mark = marks_.begin();
    for (; mark != marks_.end() && mark->time <= until; ++mark) {
      if (!cutter_) cutter_ = std::make_unique<MarkCutter>(origin_, finder_.starts_up(loop_.thread));
      cutter_->on_mark(mark->is_start, now_.after(state, std::max<Nanos>(mark->time - now_.time, 0)), sleeps_,
                       jobs_);
      sleeps_.clear();
      if (jobs_.size() >= kBlock) deliver();
    }
    const bool any = mark != marks_.begin();
    marks_.erase(marks_.begin(), mark);
    return any;
  }

  // Without switches, the wait for a release cannot be told from anything else.
  void tell(std::optional<LoopStall> stall) const {
    if (!stall || !finder_.stalls_ || !finder_.trace_.info.sees.switches) return;
    stall->thread = loop_.thread;
    stall->inferred = loop_.boundaries == Boundaries::inferred;
    finder_.stalls_(*stall);
  }

  void tell_if_overdue(const ThreadState& state, Nanos now) {
    const Nanos last_mark = cutter_->last_mark();
    if (now - last_mark < *finder_.options_.overdue_after || overdue_since_ == last_mark) return;
    std::vector<Sleep> since = sleeps_;
    if (state.state == State::sleeping || state.detail == Detail::off_core)
      since.push_back({.begin = now_, .wake = now, .waker = {}, .call = state.call});
    const Ending so_far{now_.after(state.state, now - now_.time)};
    const std::optional<LoopStall> stall = stall_judge_.after_last(cutter_->tail(since, so_far), false);
    if (stall) overdue_since_ = last_mark;
    tell(stall);
  }

  [[gnu::always_inline]] void add_sleep(const ThreadState& was, Nanos end, const Event* cause) {
    if (sleeps_.size() >= block_) [[unlikely]]
      make_room();
    const bool woken = cause != nullptr && cause->kind == EventKind::waking;
    Sleep& sleep = sleeps_.emplace_back();
    sleep.begin = now_;
    sleep.wake = end;
    if (woken) sleep.waker = cause->waker();
    sleep.call = was.call;
    sleep.wake_seen = was.state == State::sleeping;
    ++fresh_sleeps_;
  }

  // They serve inference alone, and only beside the sleeps that it still has to cut.
  [[gnu::noinline]] void add_landmarks(State state, Nanos end) {
    if (loop_.boundaries != Boundaries::inferred || sleeps_.empty()) return;
    landmarks_.insert(landmarks_.end(), {now_, now_.after(state, end - now_.time)});
    if (landmarks_.size() > 4 * std::max(fresh_sleeps_, kContext / 4))
      landmarks_.erase(landmarks_.begin(), landmarks_.begin() + std::ssize(landmarks_) / 4);
  }

  [[gnu::noinline]] void make_room() {
    if (loop_.boundaries != Boundaries::inferred) {
      // Between two marks, only the first and the last sleeps matter.
      const auto kept = static_cast<std::ptrdiff_t>(std::min(kContext, block_ / 4));
      sleeps_.erase(sleeps_.begin() + kept, sleeps_.end() - kept);
      return;
    }
    infer(std::nullopt);
    deliver();
  }

  void infer(const std::optional<Ending>& ending) {
    fresh_sleeps_ = 0;
    const bool wanted = !finder_.options_.mark;
    // A sleep that the trace ends in has no wake-up to judge it by, but does end the job before.
    const bool ends_asleep = ending && !sleeps_.empty() && sleeps_.back().wake == now_.time;
    const Sleeps judged = Sleeps(sleeps_).first(sleeps_.size() - (ends_asleep ? 1 : 0));
    std::size_t keep_from = sleeps_.size() - std::min(sleeps_.size(), kContext);
    if (std::optional<Rhythm> rhythm = wanted ? infer_rhythm(judged) : std::nullopt) {
      // A deadline thread gets one job in each period, so it never catches up.
      rhythm->paced &= !is_deadline_;
      const std::size_t before = jobs_.size();
      const auto first = std::ranges::lower_bound(judged, cut_until_, {}, &Sleep::wake);
      if (cut_until_ == 0 && !dropped_sleeps_) cut_lead_in(judged, *rhythm, origin_, landmarks_, jobs_);
      cut_by_rhythm(judged, *rhythm, first - judged.begin(), landmarks_, jobs_);
      const Picks& picks = rhythm->releases;
      const Sleep& last = judged[picks.back()];
      if (ending && last.wake >= cut_until_) {
        const std::size_t inside = picks.end()[-2] + 1;
        jobs_.push_back(cut_last_job(Opening::after(last), Sleeps(sleeps_).subspan(picks.back() + 1),
                                     Habit::of(judged.subspan(inside, picks.back() - inside), rhythm->period),
                                     *ending));
      }
      cut_until_ = std::max(cut_until_, last.wake);
      const auto added = static_cast<double>(jobs_.size() - before);
      const double confidence = std::min(rhythm->confidence, guesses_yields_ ? kConfidenceInYields : 1);
      if (added > 0)
        loop_.confidence +=
            (confidence - loop_.confidence) * added / static_cast<double>(loop_.jobs + std::ssize(jobs_));
      // Enough iterations to know the loop again, however often each sleeps.
      const std::size_t recent = picks[picks.size() - std::min<std::size_t>(picks.size(), 40)];
      keep_from =
          std::min(keep_from, std::max(recent, sleeps_.size() - std::min(sleeps_.size(), block_ / 2)));
    }
    dropped_sleeps_ |= keep_from > 0;
    sleeps_.erase(sleeps_.begin(), sleeps_.begin() + static_cast<std::ptrdiff_t>(keep_from));
  }

  void allow_for_gaps(Job& job) {
    const Nanos due = std::exchange(last_release_, job.release) + loop_.period;
    if (!job.release_seen) {
      // The release is taken to be the start. It was hardly earlier than a period after the one before.
      job.release_seen = job.estimated = true;
      if (job.whole() && job.deadline != 0 && job.end - std::min(due, job.release) > job.deadline)
        job.fit = Job::Fit::at_least;
    }
    if (job.response() == 0) job.fit = Job::Fit::unknown;  // all of it fell into a gap
    // The unknown time may hold the wait for the release.
    const Nanos known = job.response() - job.times.in(State::unknown);
    if (job.whole() && job.response() > job.deadline && known <= job.deadline) job.fit = Job::Fit::at_most;
  }

  void deliver() {
    if (jobs_.empty()) return;
    cadence_.add(jobs_, finder_.options_.deadline, loop_);
    for (Job& job : jobs_) {
      if (job.split_off > 0 && job.response() <= job.deadline &&
          job.response() + job.split_off > job.deadline)
        job.fit = Job::Fit::at_least;
    }
    if (finder_.trace_.info.sees.wakeups) {
      for (Job& job : jobs_) allow_for_gaps(job);
    }
    for (Job& job : finder_.trace_.info.sees.switches ? std::span<Job>() : jobs_) {
      // The wait for the release is not seen, so it is inside the job.
      job.release_seen = false;
      if (job.deadline != 0 && job.response() > job.deadline) job.fit = Job::Fit::at_most;
    }
    finder_.sink_(loop_, jobs_);
    if (loop_.boundaries == Boundaries::inferred) {
      stall_judge_.skip_to(jobs_.back());
    } else {
      for (const Job& job : jobs_) tell(stall_judge_.before(job, origin_.time));
    }
    jobs_.clear();
  }

  const JobFinder& finder_;
  std::size_t block_;
  Moment now_;
  std::vector<Sleep> sleeps_;
  std::vector<PendingMark> marks_;
  std::size_t fresh_sleeps_ = 0;
  std::vector<Moment> landmarks_;
  std::vector<Job> jobs_;
  Moment origin_;
  Nanos cut_until_ = 0;
  std::array<std::optional<std::string>, 2> names_;  // of the first end mark and the first start mark
  std::unique_ptr<MarkCutter> cutter_;               // from the first mark on
  LoopStallJudge stall_judge_;
  Nanos overdue_since_ = 0;
  Cadence cadence_;
  Loop loop_;
  Nanos last_release_ = 0;
  bool went_to_sleep_ = false;
  bool guesses_yields_ = false;
  bool is_deadline_ = false;
  bool dropped_sleeps_ = false;
};

JobFinder::JobFinder(const TraceOutline& trace, JobOptions options, Wanted wanted, Sink sink)
    : trace_(trace),
      options_(std::move(options)),
      wanted_(std::move(wanted)),
      sink_(std::move(sink)),
      threads_(trace.threads.size()),
      targets_(std::ranges::count(trace.threads, true, &ThreadInfo::target)) {}

JobFinder::~JobFinder() = default;

inline JobFinder::Follower* JobFinder::follower(ThreadId id) {
  return id < interest_.size() && interest_[id] != Interest::undecided ? followers_[id].get() : meet(id);
}

JobFinder::Follower* JobFinder::meet(ThreadId id) {
  if (id >= interest_.size()) {
    interest_.resize(id + 1);
    followers_.resize(id + 1);
  }
  interest_[id] = wanted_(id) ? Interest::followed : Interest::none;
  if (interest_[id] == Interest::none) return nullptr;
  const bool is_target = id < trace_.threads.size() && trace_.threads[id].target;
  followers_[id] = std::make_unique<Follower>(*this, id, block_among(is_target ? targets_ : threads_));
  return followers_[id].get();
}

void JobFinder::on_rare_event(const Event& event, const Batch& batch) {
  if (event.kind == EventKind::fork || event.kind == EventKind::exec) {
    if (event.thread >= starts_up_.size()) starts_up_.resize(event.thread + 1);
    starts_up_[event.thread] = true;
  }
  if (event.kind == EventKind::forget && event.thread < interest_.size()) {
    interest_[event.thread] = Interest::undecided;
    followers_[event.thread].reset();
  }
  if (event.kind != EventKind::mark || options_.ignore_marks) return;
  const MarkKind kind = event.mark_kind();
  const bool counts =
      options_.mark ? can_bound_a_job(kind) && batch.text_of(event) == *options_.mark : is_frame_mark(kind);
  if (!counts || event.time < trace_.range.start) return;
  const bool is_start = kind == MarkKind::frame_start || kind == MarkKind::span_begin;
  if (Follower* thread = follower(event.thread))
    thread->add_mark(event.time, options_.marks_are_starts.value_or(is_start), event.mark_origin(),
                     batch.text_of(event));
}

void JobFinder::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  Follower* thread = follower(id);
  if (thread == nullptr) return;
  thread->pass(was, std::min(end, trace_.range.end), cause);
  const bool exits = cause != nullptr && ((cause->kind == EventKind::context_switch && cause->thread == id &&
                                           cause->reason() == SwitchReason::exit) ||
                                          cause->kind == EventKind::gone);
  if (exits) std::exchange(followers_[id], nullptr)->finish(end <= trace_.range.end);
}

void JobFinder::on_lifetime(ThreadId id, Nanos /*born*/, Nanos /*end*/) {
  if (id < followers_.size() && followers_[id]) std::exchange(followers_[id], nullptr)->finish(false);
}

void JobFinder::catch_up(const std::vector<ThreadState>& threads, Nanos now, Nanos period) {
  constexpr std::size_t kTurns = 32;
  const Nanos before = std::exchange(caught_up_, now);
  active_ = 0;
  for (std::size_t id = kFirstThread; id < followers_.size(); ++id) {
    if (!followers_[id]) continue;
    // Threads take turns, so that the work does not come in a burst that holds up the watched program.
    const Nanos phase = period * static_cast<Nanos>(id % kTurns) / Nanos{kTurns};
    followers_[id]->catch_up(threads[id], now,
                             period == 0 || (now + phase) / period != (before + phase) / period);
    active_ += now - threads[id].since < kSecond ? 1 : 0;
  }
}

}  // namespace schedwhy
