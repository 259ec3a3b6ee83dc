#include "capture/bpf/wait_calls.hpp"

#include <sys/syscall.h>

#include <algorithm>

#include "event/event.hpp"

namespace schedwhy {

void classify_calls([[maybe_unused]] sw_settings& settings) {
#if defined(__x86_64__) || defined(__aarch64__)
  std::ranges::fill(settings.calls, static_cast<sw_u8>(WaitCall::other));
  const auto set = [&settings](WaitCall kind, std::initializer_list<int> numbers) {
    for (const int number : numbers) settings.calls[number] = static_cast<sw_u8>(kind);
  };
  constexpr int kEpollPwait2 = 441;
  constexpr int kFutexWaitv = 449;
  set(WaitCall::sleep, {SYS_nanosleep, SYS_clock_nanosleep});
  set(WaitCall::futex, {SYS_futex, kFutexWaitv});
  set(WaitCall::poll, {SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, kEpollPwait2});
  set(WaitCall::read, {SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_mq_timedreceive});
  set(WaitCall::write, {SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2});
  set(WaitCall::receive, {SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_accept, SYS_accept4});
  set(WaitCall::send, {SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_connect});
  set(WaitCall::child, {SYS_wait4, SYS_waitid});
  set(WaitCall::signal, {SYS_rt_sigsuspend, SYS_rt_sigtimedwait});
  set(WaitCall::ioctl, {SYS_ioctl});
  set(WaitCall::sync, {SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_msync});
#ifdef __x86_64__
  set(WaitCall::poll, {SYS_poll, SYS_select, SYS_epoll_wait});
  set(WaitCall::signal, {SYS_pause});
#endif
#endif
}

}  // namespace schedwhy
