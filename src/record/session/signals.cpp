#include "record/session/signals.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "sys/short_steps.hpp"

namespace schedwhy {
namespace {

sigset_t inherited_mask;
bool inherited_ignoring_children = false;
volatile std::sig_atomic_t status_on_stop = 0;

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

bool ignored(int number) {
  struct sigaction action{};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

void make_write_failures_errors() {
  const sigset_t set = set_of({SIGPIPE, SIGXFSZ});
  sigprocmask(SIG_BLOCK, &set, &inherited_mask);
  // With SIGCHLD ignored, the kernel would throw away our command's exit status.
  inherited_ignoring_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

void restore_signals() {
  if (inherited_ignoring_children) signal(SIGCHLD, SIG_IGN);
  sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
}

void hold_signal(int number) {
  const sigset_t set = set_of({number});
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

bool stop_is_pending() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1 ||
         sigismember(&pending, SIGHUP) == 1;
}

void exit_on_stop(int status) {
  status_on_stop = status;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (number != SIGHUP || !ignored(number)) signal(number, [](int /*number*/) { _exit(status_on_stop); });
  }
  const sigset_t set = set_of({SIGINT, SIGTERM, SIGHUP});
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
}

bool Signals::Received::asks_to_stop() const {
  return number == SIGINT || number == SIGTERM || number == SIGHUP;
}

Result<Signals> Signals::take_over() {
  Signals signals;
  TRY(signals.also_take({}));
  return signals;
}

Result<> Signals::also_take(const std::vector<int>& numbers) {
  sigset_t set = set_of({SIGINT, SIGTERM, SIGCHLD});
  if (!ignored(SIGHUP)) sigaddset(&set, SIGHUP);  // under nohup, a hang-up must not stop us
  for (const int number : numbers) sigaddset(&set, number);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  fd_ = Descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd_) return system_error("Cannot watch for signals");
  return Ok{};
}

std::optional<Signals::Received> Signals::wait(Nanos timeout, std::span<pollfd> others) {
  timeout = std::max<Nanos>(timeout, 0);
  const timespec time{static_cast<time_t>(timeout / kSecond), static_cast<long>(timeout % kSecond)};
  std::vector<pollfd> all(others.begin(), others.end());
  all.push_back({fd_.get(), POLLIN, 0});
  const Waiting waiting;
  const bool any = ppoll(all.data(), all.size(), &time, nullptr) > 0;
  for (std::size_t i = 0; i < others.size(); ++i) others[i].revents = any ? all[i].revents : short{0};
  signalfd_siginfo info{};
  if (!any || read(fd_.get(), &info, sizeof info) <= 0 || info.ssi_signo == SIGCHLD) return std::nullopt;
  // A terminal that hangs up tells only the leader of its session.
  const bool ours_alone = info.ssi_signo == SIGHUP && getsid(0) == getpid();
  return Received{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL && !ours_alone};
}

}  // namespace schedwhy
