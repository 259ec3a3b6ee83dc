#include "analysis/jobs/job_finder.hpp"

#include <bit>

#include "analysis/jobs/idle_cutter.hpp"
#include "analysis/jobs/marked_loops.hpp"

namespace schedwhy {
namespace {

// Inference looks at a block of so many sleeps at a time, which bounds its memory.
constexpr std::size_t kBlock = 2048;
// A block begins with at least so many sleeps of the one before, and with so many iterations if they fit in
// half a block. That is enough to recognize the loop again, however often each iteration sleeps.
constexpr std::size_t kContext = 128;
constexpr std::size_t kContextIterations = 40;
// A whole block takes 200 kB, so blocks are smaller in a trace with more threads than this.
constexpr std::size_t kMostWholeBlocks = 1000;
// Some sources cannot tell a deadline thread's yield from an overrun, which then looks like two good jobs.
// This confidence is too low for `check` to trust such a loop.
constexpr double kConfidenceInYields = 0.4;
// The two ends of a longer wait inside a job are kept as known moments. Shorter waits are spread evenly over
// the job.
constexpr Nanos kShortestNotedWait = 100 * kMicrosecond;
// This bounds their memory.
constexpr std::size_t kKnownMomentsPerSleep = 4;
// A thread counts as active if it has changed state within this time.
constexpr Nanos kActiveWithin = kSecond;

// Samples give the calls of only some sleeps, so that one kind of sleep would look like two.
bool has_every_call(const TraceInfo& info) {
  return !info.sees.sites || info.sees.every_site || info.source == "bpf";
}

// The size of a block depends on the trace alone, so that every question gets the same jobs.
std::size_t block_among(std::size_t threads) {
  return std::clamp(std::bit_floor(kBlock * kMostWholeBlocks / std::max<std::size_t>(threads, 1)),
                    2 * kContext, kBlock);
}

}  // namespace

// Collects the sleeps and marks of one thread, and turns them into jobs.
class JobFinder::ThreadJobs {
 public:
  ThreadJobs(const JobFinder& finder, ThreadId id, std::size_t block, bool is_target)
      : finder_(finder),
        thread_(id),
        block_(block),
        knows_calls_(has_every_call(finder.trace_.info)),
        knows_sites_(finder.trace_.info.sees.every_site),
        counts_faults_(finder.trace_.info.sees.faults && (is_target || !finder.trace_.info.has_targets)),
        inferred_(finder.outlet_, {.thread = id}, counted_faults()) {}

  void add_mark(Nanos time, bool is_start, MarkOrigin origin, const std::string& name) {
    if (!marked_) {
      marked_ = std::make_unique<MarkedLoops>(finder_.outlet_, thread_, counted_faults(), origin_,
                                              finder_.starts_up(thread_));
      inferred_.jobs = {};
      idle_.reset();
    }
    marks_.push_back({time, is_start, marked_->number_of(name, origin)});
  }

  // The event comes at the end of a run, and before that run is reported.
  void add_faults(Nanos time, FaultsPayload faults) {
    if (!counts_faults_ || time < finder_.trace_.range.start) return;
    faults_.add({std::max(now_.time, finder_.trace_.range.start), time}, {faults.minor, faults.major});
  }

  // Accounts for the thread's time up to `end`. No other function moves `now_`.
  [[gnu::always_inline]] void advance(const ThreadState& was, Nanos end, const Event* cause) {
    if (now_.time == 0) [[unlikely]]
      origin_.time = now_.time = std::max(was.since, finder_.trace_.range.start);
    if (end <= now_.time) return;
    if (was.state == State::running) {
      if (!sleeps_.empty() && sleeps_.back().start == 0) sleeps_.back().start = now_.time;
      if (cause != nullptr) faults_.close_run(end);
      // The run that was under way when the recording began has no count.
      if (now_.time == finder_.trace_.range.start) faults_.leave_out_until(end);
    }
    const bool split = !marks_.empty() && take_marks(was.state, end);
    const bool unseen_wait = may_have_yielded(was);
    guesses_yields_ |= unseen_wait;
    is_deadline_ |= was.priority.is_deadline();
    // If the kernel left out a wake-up, the sleep is unknown time. It still separates two iterations.
    const bool is_sleep = was.state == State::sleeping || was.detail == Detail::off_core ||
                          (went_to_sleep_ && was.detail == Detail::gap) || unseen_wait;
    went_to_sleep_ = was.state == State::running && cause != nullptr &&
                     cause->kind == EventKind::context_switch &&
                     (cause->reason() == SwitchReason::sleep || cause->reason() == SwitchReason::yield);
    // A script makes its mark by starting a child and waiting for it. So a sleep with a mark in it is never
    // the wait for a release.
    if (is_sleep && !split) {
      add_sleep(was, end, cause);
    } else if (was.state != State::running && was.detail != Detail::woken &&
               end - now_.time > kShortestNotedWait) {
      add_known_moments(was.state, end);
    }
    now_.so_far.in(unseen_wait ? State::unknown : was.state) += end - now_.time;
    now_.time = end;
  }

  void catch_up(const ThreadState& state, Nanos now, bool infer_too) {
    if (!marked_) {
      if (infer_too && fresh_sleeps_ > 0) infer(std::nullopt);
      if (inferred_.has_enough_jobs()) deliver();
      return;
    }
    if (!marks_.empty() && state.state == State::running) advance(state, now, nullptr);
    marked_->catch_up(now);
    if (marks_.empty() && finder_.outlet_.options.overdue_after) report_if_overdue(state, now);
  }

  [[gnu::noinline]] void finish(bool exited) {
    const ThreadEnd ending{now_, exited};
    if (marked_) {
      take_marks(State::unknown, now_.time);
      marked_->finish(sleeps_, ending);
    } else {
      infer(ending);
      deliver();
      if (inferred_.loop.jobs > 0)
        inferred_.report(stall_detector_.after_last(stall_detector_.inferred_tail(ending), exited));
    }
    if (finder_.end_sink_) finder_.end_sink_(thread_, ending);
  }

 private:
  struct PendingMark {
    Nanos time;
    bool is_start;
    std::uint8_t name;
  };

  const FaultLog* counted_faults() const { return counts_faults_ ? &faults_ : nullptr; }

  // Some sources cannot tell a deadline thread that has ended its job from one that is out of runtime.
  bool may_have_yielded(const ThreadState& was) const {
    const TraceInfo& info = finder_.trace_.info;
    return was.priority.is_deadline() && was.state == State::queued &&
           (info.imported ? was.detail == Detail::throttled : !info.sees.wakeups);
  }

  // A mark arrives before the interval that holds it is reported, so it waits in `marks_`. This passes on the
  // marks up to `until`, and returns whether there were any.
  [[gnu::noinline]] bool take_marks(State state, Nanos until) {
    auto mark = marks_.begin();
    for (; mark != marks_.end() && mark->time <= until; ++mark) {
      const Moment moment = now_.after(state, std::max<Nanos>(mark->time - now_.time, 0));
      marked_->add({moment, mark->is_start, mark->name}, sleeps_);
      sleeps_.clear();
    }
    if (counts_faults_) faults_.forget_before(marked_->delivered_until());
    const bool any = mark != marks_.begin();
    marks_.erase(marks_.begin(), mark);
    return any;
  }

  void report_if_overdue(const ThreadState& state, Nanos now) {
    const Nanos last_mark = marked_->last_mark();
    if (now - last_mark < *finder_.outlet_.options.overdue_after || overdue_since_ == last_mark) return;
    std::vector<Sleep> since = sleeps_;
    if (state.state == State::sleeping || state.detail == Detail::off_core)
      since.push_back({.begin = now_, .wake = now, .waker = {}, .call = call_of(state)});
    const ThreadEnd so_far{now_.after(state.state, now - now_.time)};
    if (marked_->report_if_stalled(since, so_far)) overdue_since_ = last_mark;
  }

  WaitCall call_of(const ThreadState& state) const { return knows_calls_ ? state.call : WaitCall::unknown; }

  [[gnu::always_inline]] void add_sleep(const ThreadState& was, Nanos end, const Event* cause) {
    if (sleeps_.size() >= block_) [[unlikely]]
      make_room();
    const bool woken = cause != nullptr && cause->kind == EventKind::waking;
    Sleep& sleep = sleeps_.emplace_back();
    // Hundreds of threads fill their blocks at once, which is more than the processor foresees.
    if (sleeps_.size() + 2 < sleeps_.capacity()) {
      __builtin_prefetch(&sleep + 2, 1);
      __builtin_prefetch(&(&sleep + 2)->waker, 1);
    }
    sleep.begin = now_;
    sleep.wake = end;
    if (woken) sleep.waker = cause->waker();
    sleep.call = call_of(was);
    sleep.wake_seen = was.state == State::sleeping;
    if (knows_sites_ && !was.site_inferred) sleep.stack = finder_.trace_.site(was.site).stack;
    if (sleep.wake_seen && sleep.feeder() != 0) finder_.feeders_.describe(thread_, sleep);
    if (finder_.idle_rule_ && !marked_) sleep.role = finder_.idle_rule_->role_of(thread_, was, cause);
    ++fresh_sleeps_;
  }

  // Only inference needs these moments, and only around the sleeps that it has not cut yet. So the oldest are
  // dropped.
  [[gnu::noinline]] void add_known_moments(State state, Nanos end) {
    if (marked_ || sleeps_.empty()) return;
    known_moments_.insert(known_moments_.end(), {now_, now_.after(state, end - now_.time)});
    if (known_moments_.size() > std::max(kKnownMomentsPerSleep * fresh_sleeps_, kContext))
      known_moments_.erase(known_moments_.begin(), known_moments_.begin() + std::ssize(known_moments_) / 4);
  }

  [[gnu::noinline]] void make_room() {
    if (marked_) {
      // Between two marks, only the first and the last sleeps matter.
      const auto kept = static_cast<std::ptrdiff_t>(std::min(kContext, block_ / 4));
      sleeps_.erase(sleeps_.begin() + kept, sleeps_.end() - kept);
      return;
    }
    infer(std::nullopt);
    deliver();
  }

  // Adds the jobs of a loop that are not cut yet. `ending` is set if no other loop follows it.
  void cut(InferredLoop& loop, Sleeps ended, const std::optional<ThreadEnd>& ending) {
    // A deadline thread gets one job in each period, so it never catches up.
    loop.paced &= !is_deadline_;
    loop.is_doubtful |= guesses_yields_;
    std::vector<Job>& jobs = inferred_.jobs;
    const std::size_t before = jobs.size();
    const auto first = std::ranges::lower_bound(ended, cut_until_, {}, &Sleep::wake);
    if (cut_until_ == 0 && !dropped_sleeps_) cut_lead_in(ended, loop, origin_, known_moments_, jobs);
    cut_between_waits(ended, loop, first - ended.begin(), known_moments_, jobs);
    const SleepIndices& waits = loop.releases;
    const Sleep& last = ended[waits.back()];
    if (ending && last.wake >= cut_until_) {
      const std::size_t inside = waits.end()[-2] + 1;
      jobs.push_back(cut_last_job(OpenJob::after(last), Sleeps(sleeps_).subspan(waits.back() + 1),
                                  InnerSleeps::of(ended.subspan(inside, waits.back() - inside), loop.period),
                                  *ending));
    }
    const Nanos was_cut_until = std::exchange(cut_until_, std::max(cut_until_, last.wake));
    if (jobs.size() == before) return;
    jobs[before].resumes = was_cut_until != 0 && jobs[before].release > was_cut_until;
    if (idle_) idle_->cutter.leave_out({jobs[before].release, std::max(jobs.back().end, last.wake)});
    const double confidence = std::min(loop.confidence, guesses_yields_ ? kConfidenceInYields : 1);
    inferred_.loop.confidence += (confidence - inferred_.loop.confidence) *
                                 static_cast<double>(jobs.size() - before) /
                                 static_cast<double>(inferred_.loop.jobs + std::ssize(jobs));
  }

  void infer(const std::optional<ThreadEnd>& ending) {
    fresh_sleeps_ = 0;
    const JobOptions& options = finder_.outlet_.options;
    if (finder_.idle_rule_ && !idle_) {
      idle_ = std::make_unique<IdleJobs>(
          IdleJobs{{finder_.outlet_,
                    {.thread = thread_, .boundaries = Boundaries::idle, .index = Loop::kIdle},
                    counted_faults()},
                   {origin_, finder_.starts_up(thread_), options.deadline}});
    }
    // A sleep that lasts until the trace ends has no wake-up, so inference leaves it out. It still ends the
    // job before it.
    const bool ends_asleep = ending && !sleeps_.empty() && sleeps_.back().wake == now_.time;
    const Sleeps ended = Sleeps(sleeps_).first(sleeps_.size() - (ends_asleep ? 1 : 0));
    std::vector<InferredLoop> loops = options.mark ? std::vector<InferredLoop>() : infer_loops(ended);
    for (InferredLoop& loop : loops) cut(loop, ended, &loop == &loops.back() ? ending : std::nullopt);

    std::size_t keep_from = ending ? sleeps_.size() : sleeps_.size() - std::min(sleeps_.size(), kContext);
    if (!loops.empty() && !ending) {
      const SleepIndices& waits = loops.back().releases;
      const std::size_t recent = waits[waits.size() - std::min(waits.size(), kContextIterations)];
      keep_from =
          std::min(keep_from, std::max(recent, sleeps_.size() - std::min(sleeps_.size(), block_ / 2)));
    }
    // No loop can claim the sleeps that are dropped any more.
    if (idle_) idle_->cutter.add(Sleeps(sleeps_).first(keep_from), idle_->track.jobs);
    if (idle_ && ending)
      idle_->cutter.finish(*ending, finder_.idle_rule_->has_one_job(thread_), idle_->track.jobs);
    dropped_sleeps_ |= keep_from > 0;
    sleeps_.erase(sleeps_.begin(), sleeps_.begin() + static_cast<std::ptrdiff_t>(keep_from));
  }

  void deliver() {
    if (idle_) idle_->track.deliver();
    if (!inferred_.jobs.empty()) {
      inferred_.complete();
      finder_.outlet_.sink(inferred_.loop, inferred_.jobs);
      stall_detector_.skip_to(inferred_.jobs.back());
      inferred_.jobs.clear();
    }
    if (counts_faults_ && !sleeps_.empty())
      faults_.forget_before(idle_ ? idle_->cutter.open_since() : sleeps_.front().begin.time);
  }

  struct IdleJobs {
    LoopTrack track;
    IdleCutter cutter;
  };

  const JobFinder& finder_;
  ThreadId thread_;
  std::size_t block_;
  bool knows_calls_;
  bool knows_sites_;
  bool counts_faults_;
  Moment now_;
  std::vector<Sleep> sleeps_;
  std::vector<PendingMark> marks_;
  std::size_t fresh_sleeps_ = 0;  // since the last inference
  std::vector<Moment> known_moments_;
  Moment origin_;  // the first moment at which the thread was seen
  FaultLog faults_;
  LoopTrack inferred_;
  Nanos cut_until_ = 0;  // inferred jobs have been made up to this release
  LoopStallDetector stall_detector_;
  std::unique_ptr<IdleJobs> idle_;
  std::unique_ptr<MarkedLoops> marked_;  // from the first mark on
  Nanos overdue_since_ = 0;              // the last mark after which a hang was reported
  bool went_to_sleep_ = false;
  bool guesses_yields_ = false;
  bool is_deadline_ = false;
  bool dropped_sleeps_ = false;
};

JobFinder::JobFinder(const TraceOutline& trace, JobOptions options, Wanted wanted, Sink sink)
    : trace_(trace),
      outlet_{trace, std::move(options), std::move(sink)},
      wanted_(std::move(wanted)),
      thread_count_(trace.threads.size()),
      target_count_(std::ranges::count(trace.threads, true, &ThreadInfo::target)) {}

JobFinder::~JobFinder() = default;

inline JobFinder::ThreadJobs* JobFinder::jobs_of(ThreadId id) {
  return id < interest_.size() && interest_[id] != Interest::undecided ? followed_[id].get()
                                                                       : begin_following(id);
}

JobFinder::ThreadJobs* JobFinder::begin_following(ThreadId id) {
  if (id >= interest_.size()) {
    interest_.resize(id + 1);
    followed_.resize(id + 1);
  }
  interest_[id] = wanted_(id) ? Interest::followed : Interest::none;
  if (interest_[id] == Interest::none) return nullptr;
  const bool is_target = id < trace_.threads.size() && trace_.threads[id].target;
  followed_[id] = std::make_unique<ThreadJobs>(
      *this, id, block_among(is_target ? target_count_ : thread_count_), is_target);
  return followed_[id].get();
}

void JobFinder::on_rare_event(const Event& event, const Batch& batch) {
  if (event.kind == EventKind::fork || event.kind == EventKind::exec) {
    if (event.thread >= starts_up_.size()) starts_up_.resize(event.thread + 1);
    starts_up_[event.thread] = true;
  }
  if (event.kind == EventKind::forget && event.thread < interest_.size()) {
    interest_[event.thread] = Interest::undecided;
    followed_[event.thread].reset();
  }
  if (event.kind == EventKind::faults) {
    if (ThreadJobs* thread = jobs_of(event.thread)) thread->add_faults(event.time, as_faults(event));
  }
  const JobOptions& options = outlet_.options;
  if (event.kind != EventKind::mark || options.ignore_marks) return;
  const MarkKind kind = event.mark_kind();
  const bool counts =
      options.mark ? can_bound_a_job(kind) && batch.text_of(event) == *options.mark : is_frame_mark(kind);
  if (!counts || event.time < trace_.range.start) return;
  const bool is_start = kind == MarkKind::frame_start || kind == MarkKind::span_begin;
  if (ThreadJobs* thread = jobs_of(event.thread))
    thread->add_mark(event.time, options.marks_are_starts.value_or(is_start), event.mark_origin(),
                     batch.text_of(event));
}

void JobFinder::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  feeders_.on_interval(id, was, end, cause);
  ThreadJobs* thread = jobs_of(id);
  if (thread == nullptr) return;
  thread->advance(was, std::min(end, trace_.range.end), cause);
  const bool exits = cause != nullptr && ((cause->kind == EventKind::context_switch && cause->thread == id &&
                                           cause->reason() == SwitchReason::exit) ||
                                          cause->kind == EventKind::gone);
  if (exits) std::exchange(followed_[id], nullptr)->finish(end <= trace_.range.end);
}

void JobFinder::on_lifetime(ThreadId id, Nanos /*born*/, Nanos /*end*/) {
  if (id < followed_.size() && followed_[id]) std::exchange(followed_[id], nullptr)->finish(false);
}

void JobFinder::catch_up(const std::vector<ThreadState>& threads, Nanos now, Nanos period) {
  // Inference for all threads at once would hold a core long enough to stall the watched program. So it is
  // spread over so many phases of the period.
  constexpr std::size_t kPhases = 32;
  const Nanos before = std::exchange(caught_up_, now);
  active_ = 0;
  for (std::size_t id = kFirstThread; id < followed_.size(); ++id) {
    if (!followed_[id]) continue;
    const Nanos phase = period * static_cast<Nanos>(id % kPhases) / Nanos{kPhases};
    followed_[id]->catch_up(threads[id], now,
                            period == 0 || (now + phase) / period != (before + phase) / period);
    active_ += now - threads[id].since < kActiveWithin ? 1 : 0;
  }
}

}  // namespace schedwhy
