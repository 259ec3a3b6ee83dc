#include "sampling/sites/proc_wait_thread.hpp"

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <system_error>

#include "sys/helper_list.hpp"

namespace schedwhy::sampling {

struct ProcWaitThread::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::optional<std::vector<WaitQuestion>> questions;
  Nanos budget = 0;
  std::optional<Round> round;
  bool is_reading = false;
  bool must_end = false;
  std::uint32_t pid = 0;  // whose thread is being read
  Nanos since = 0;
};

std::unique_ptr<ProcWaitThread> ProcWaitThread::start() {
  std::unique_ptr<ProcWaitThread> made(new ProcWaitThread);
  made->shared_ = std::make_shared<Shared>();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  try {
    made->thread_ = std::thread(serve, made->shared_);
  } catch (const std::system_error&) {
    made.reset();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return made;
}

ProcWaitThread::~ProcWaitThread() {
  // A reading that is not blocked ends well within this time.
  constexpr std::chrono::milliseconds kPatience(200);
  if (!thread_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->must_end = true;
  shared_->changed.notify_all();
  const bool is_blocked =
      shared_->pid != 0 && monotonic_now() - shared_->since > kPatience.count() * kMillisecond;
  const bool ends =
      !is_blocked && shared_->changed.wait_for(lock, kPatience, [this] { return !shared_->is_reading; });
  lock.unlock();
  ends ? thread_.join() : thread_.detach();
}

void ProcWaitThread::serve(const std::shared_ptr<Shared>& shared) {
  pthread_setname_np(pthread_self(), "schedwhy-proc");
  const ListedThread listed(Helper::Kind::shares_locks);
  ProcWaitReader reader;
  std::unique_lock lock(shared->mutex);
  for (;;) {
    {
      const Waiting waiting;
      shared->changed.wait(lock, [&shared] { return shared->must_end || shared->questions; });
    }
    if (shared->must_end) return;
    const std::vector<WaitQuestion> questions = *std::exchange(shared->questions, std::nullopt);
    const Nanos budget = shared->budget;
    const Nanos deadline = monotonic_now() + budget;
    shared->is_reading = true;
    Round round;
    for (const WaitQuestion& question : questions) {
      shared->pid = question.waiter.pid;
      shared->since = monotonic_now();
      if (shared->must_end || (shared->since >= deadline && !round.waits.empty())) break;
      lock.unlock();
      round.waits.push_back(reader.read(question));
      lock.lock();
    }
    shared->pid = 0;
    lock.unlock();
    // The search for other ends must get on even while the questions take all the time.
    round.wants_another = reader.end_round(std::max(deadline, monotonic_now() + budget / 4));
    lock.lock();
    shared->round = std::move(round);
    shared->is_reading = false;
    shared->changed.notify_all();
  }
}

void ProcWaitThread::ask(std::vector<WaitQuestion> questions, Nanos budget) {
  const std::scoped_lock lock(shared_->mutex);
  shared_->questions = std::move(questions);
  shared_->budget = budget;
  shared_->changed.notify_all();
}

std::optional<ProcWaitThread::Round> ProcWaitThread::collect(Nanos patience) {
  std::unique_lock lock(shared_->mutex);
  if (patience > 0) {
    const Waiting waiting;
    shared_->changed.wait_for(lock, std::chrono::nanoseconds(patience),
                              [this] { return shared_->round.has_value(); });
  }
  return std::exchange(shared_->round, std::nullopt);
}

std::uint32_t ProcWaitThread::blocked_on(Nanos time) const {
  const std::scoped_lock lock(shared_->mutex);
  return monotonic_now() - shared_->since >= time ? shared_->pid : 0;
}

}  // namespace schedwhy::sampling
