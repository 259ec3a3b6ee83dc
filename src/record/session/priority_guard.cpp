#include "record/session/priority_guard.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <mutex>

#include "record/session/background.hpp"
#include "sys/descriptor_limit.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy {
namespace {

// With a buffer this full, the recorder can no longer wait for an idle core.
constexpr double kRaisingBacklog = 0.1;
// With a buffer this full, missing two or three polls would lose events.
constexpr double kHurryingBacklog = 0.3;
// A level is kept for this long, since each try at a lower one may cost a late poll.
constexpr Nanos kLevelHold = 5 * kSecond;
// A single poll can be far overdue because of a slow disk. Two within this time mean overload.
constexpr Nanos kRepeatedHurry = kSecond;
constexpr int kLowestRealTimePriority = 1;

// Once a process has a second thread, the kernel waits for some milliseconds each time that its table of
// descriptors grows.
void make_room_for_descriptors(int any) {
  constexpr std::size_t kUsualMost = 4096;
  const auto last = static_cast<int>(std::min(kUsualMost, descriptor_budget())) - 1;
  const Descriptor high(fcntl(any, F_DUPFD_CLOEXEC, last));
}

}  // namespace

PriorityGuard::InheritingMutex::InheritingMutex() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  if (pthread_mutex_init(&mutex_, &attributes) != 0) pthread_mutex_init(&mutex_, nullptr);
  pthread_mutexattr_destroy(&attributes);
}

PriorityGuard::PriorityGuard(pid_t parent)
    : loop_(gettid()), parent_(parent), timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {}

Result<std::unique_ptr<PriorityGuard>> PriorityGuard::start(pid_t parent) {
  std::unique_ptr<PriorityGuard> guard(new PriorityGuard(parent));
  if (!guard->timer_) return system_error("Cannot create a timer");
  make_room_for_descriptors(guard->timer_.get());
  // The thread inherits this nice value, which also shows whether a lowered priority can be raised again.
  const bool may_renice = setpriority(PRIO_PROCESS, 0, kHighestPriorityNice) == 0;
  Result<std::thread> thread = start_thread([self = guard.get()] { self->watch(); });
  const Scheduling& given = guard->given_.scheduling;
  setpriority(PRIO_PROCESS, 0, given.nice);
  if (!thread) return thread.error();
  guard->thread_ = std::move(*thread);
  const sched_param lowest{kLowestRealTimePriority};
  const std::scoped_lock lock(guard->mutex_);
  if (may_renice && !given.is_real_time() && has_short_steps() &&
      pthread_setschedparam(guard->thread_.native_handle(), SCHED_FIFO, &lowest) == 0)
    guard->lowest_ = Level::low;
  return guard;
}

PriorityGuard::~PriorityGuard() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    set_level(Level::given);
    set_cores(given_.cores);
    must_end_ = true;
    set_deadline(monotonic_now(), Level::given);
  }
  thread_.join();
}

// It allocates nothing, so the only lock that it can wait for is the guard's own.
void PriorityGuard::watch() {
  pthread_setname_np(pthread_self(), "schedwhy-guard");
  for (std::uint64_t count = 0; TEMP_FAILURE_RETRY(read(timer_.get(), &count, sizeof count)) > 0;) {
    const std::scoped_lock lock(mutex_);
    if (must_end_) return;
    on_overdue(monotonic_now());
  }
}

// Each level gets a period in which to end the poll. That counts from now, since the host may have stopped
// the whole machine, which is no sign of overload.
void PriorityGuard::on_overdue(Nanos now) {
  if (now < deadline_) return;
  // On a slow machine polls are late as a rule, so only a filling buffer is a reason for real time.
  const Level level = has_short_steps() ? overdue_level_ : Level::raised;
  raised_until_ = now + kLevelHold;
  if (level >= Level::real_time) {
    // A real-time thread of someone else may hold the cores that we have kept to.
    unconfined_until_ = now + kLevelHold;
    set_cores(given_.cores);
  }
  if (level == Level::hurried && now - std::exchange(last_hurry_, now) < kRepeatedHurry)
    hurried_until_ = now + kLevelHold;
  set_level(std::max(level_, level));
  const bool is_last = period_ == 0 || level == Level::hurried;
  set_deadline(is_last ? kEndOfTime : now + period_,
               level == Level::raised ? Level::real_time : Level::hurried);
}

void PriorityGuard::set_deadline(Nanos time, Level then) {
  deadline_ = time;
  overdue_level_ = then;
  itimerspec setting{};
  if (time != kEndOfTime)
    setting.it_value = {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

// The loop comes last, since it may lose its core when it lowers itself.
template <class Visit>
void PriorityGuard::for_each_governed(Visit visit) const {
  for (const Helper& helper : listed_helpers()) {
    if (helper.id != 0) visit(helper);
  }
  // The pid of a parent that has died may be another process's by now.
  if (parent_ != 0 && getppid() == parent_) visit(Helper{parent_, Helper::Kind::shares_locks});
  visit(Helper{loop_, Helper::Kind::shares_locks});
}

// A separate helper can be busy for seconds, so it never gets real time. Nor does it get SCHED_IDLE: before
// Linux 6.6, only real time frees a thread from the debt that it has run up under that policy.
Scheduling PriorityGuard::scheduling_for(Helper::Kind kind) const {
  const Scheduling& given = given_.scheduling;
  const bool is_separate = kind == Helper::Kind::separate;
  if (level_ == Level::given) return given;
  if (level_ == Level::low)
    return {is_separate ? SCHED_OTHER : SCHED_IDLE, 0, std::max(given.nice, kBackgroundNice)};
  if (level_ == Level::raised || is_separate) return {SCHED_OTHER, 0, kHighestPriorityNice};
  return {SCHED_FIFO, kLowestRealTimePriority, kHighestPriorityNice};
}

void PriorityGuard::set_level(Level level) {
  // A user who has given us real time wants us to come first, and has chosen how.
  const bool is_left_alone = given_.scheduling.is_real_time();
  skip_pauses(level == Level::hurried || is_left_alone);
  if (std::exchange(level_, level) == level || is_left_alone) return;
  for_each_governed([this](const Helper& one) { scheduling_for(one.kind).apply_to(one.id); });
}

void PriorityGuard::set_cores(const cpu_set_t& cores) {
  if (CPU_EQUAL(&cores, &cores_) != 0) return;
  cores_ = cores;
  for_each_governed([this](const Helper& one) { sched_setaffinity(one.id, sizeof cores_, &cores_); });
}

// A new helper has what it inherited, and missed any change before it was listed.
void PriorityGuard::follow_new_helpers() {
  const Helpers before = std::exchange(helpers_, listed_helpers());
  for (const Helper& helper : helpers_) {
    if (helper.id == 0 || std::ranges::count(before, helper) != 0) continue;
    if (!given_.scheduling.is_real_time()) scheduling_for(helper.kind).apply_to(helper.id);
    if (CPU_EQUAL(&cores_, &given_.cores) == 0) sched_setaffinity(helper.id, sizeof cores_, &cores_);
  }
}

void PriorityGuard::prepare_within(Nanos time) {
  const std::scoped_lock lock(mutex_);
  set_deadline(monotonic_now() + time, Level::raised);
}

void PriorityGuard::begin_polling(Nanos period) {
  const std::scoped_lock lock(mutex_);
  period_ = period;
  raised_until_ = 0;
  set_deadline(monotonic_now() + period + period / 2, Level::raised);
  set_level(Level::given);
}

void PriorityGuard::keep_raised() {
  const std::scoped_lock lock(mutex_);
  lowest_ = Level::raised;
  set_level(std::max(level_, lowest_));
}

// The next poll is overdue if it has not ended half a period after it was due.
void PriorityGuard::note_poll(Nanos started, Nanos period, double backlog) {
  const std::scoped_lock lock(mutex_);
  const Nanos now = monotonic_now();
  if (backlog >= kRaisingBacklog) raised_until_ = now + kLevelHold;
  if (backlog >= kHurryingBacklog) hurried_until_ = now + kLevelHold;
  period_ = period;
  set_deadline(std::max(started + period, now) + period / 2, Level::raised);
  follow_new_helpers();
  set_level(now < hurried_until_ ? Level::hurried : now < raised_until_ ? Level::raised : lowest_);
}

void PriorityGuard::avoid(const CpuSet& cores) {
  cpu_set_t others = given_.cores;
  for (const CpuId cpu : cores.list()) CPU_CLR(cpu, &others);
  const std::scoped_lock lock(mutex_);
  // A recorder that has just been freed from its cores must not go back to them.
  if (monotonic_now() < unconfined_until_ || !has_short_steps()) return;
  set_cores(CPU_COUNT(&others) > 0 ? others : given_.cores);
}

void PriorityGuard::end_polling() {
  const std::scoped_lock lock(mutex_);
  set_deadline(kEndOfTime, Level::raised);
  set_level(std::max(level_, Level::raised));
}

}  // namespace schedwhy
