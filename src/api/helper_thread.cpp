#include "api/helper_thread.hpp"

#include <csignal>

#include "capture/source.hpp"
#include "sys/new_threads.hpp"

namespace schedwhy::api {
namespace {

thread_local const void* running_helper = nullptr;

}  // namespace

Result<> HelperThread::start(std::function<void()> body) {
  TRY(check_may_start_threads());
  body_ = std::move(body);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // At the priority of a real-time caller, it would hold up the very thread that it watches.
  if (const int policy = sched_getscheduler(0); policy == SCHED_FIFO || policy == SCHED_RR) {
    const sched_param normal{};
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
    pthread_attr_setschedparam(&attributes, &normal);
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const int code = pthread_create(&thread, &attributes, run, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (code != 0) return system_error("Cannot start a helper thread", code);
  thread_ = thread;
  return Ok{};
}

void* HelperThread::run(void* self) {
  running_helper = self;
  pthread_setname_np(pthread_self(), kLibraryThreadName);
  std::exchange(static_cast<HelperThread*>(self)->body_, nullptr)();
  return nullptr;
}

void HelperThread::detach() {
  pthread_detach(pthread_self());
  thread_.reset();
}

bool HelperThread::is_caller() const { return running_helper == this; }

void HelperThread::join() {
  if (thread_) pthread_join(*std::exchange(thread_, std::nullopt), nullptr);
}

}  // namespace schedwhy::api
