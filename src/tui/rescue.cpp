#include "tui/rescue.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace schedwhy::tui {
namespace {

constexpr std::array kFatal{SIGSEGV, SIGBUS, SIGILL,  SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGXCPU,
                            SIGQUIT, SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGUSR1, SIGUSR2};

struct Rescue {
  pid_t process = 0;
  int terminal = -1;
  termios modes{};
  std::array<char, 256> farewell{};
  std::size_t farewell_size = 0;
  std::array<struct sigaction, kFatal.size()> before{};
  void (*last_words)() = nullptr;
} rescue;

// The crash may be an overflow of the ordinary stack.
alignas(16) std::array<char, 1 << 16> spare_stack;

void on_fatal_signal(int number) {
  // A child has our handlers until its exec. In the background, the terminal is the shell's.
  const pid_t owner = tcgetpgrp(rescue.terminal);
  if (getpid() == rescue.process && (owner < 0 || owner == getpgrp())) {
    [[maybe_unused]] const auto written =
        write(rescue.terminal, rescue.farewell.data(), rescue.farewell_size);
    tcsetattr(rescue.terminal, TCSANOW, &rescue.modes);
    if (rescue.last_words != nullptr) rescue.last_words();
  }
  disarm_rescue();
  raise(number);
}

}  // namespace

void arm_rescue(int terminal, const termios& modes, std::string_view farewell) {
  rescue.process = getpid();
  rescue.terminal = terminal;
  rescue.modes = modes;
  rescue.farewell_size = farewell.copy(rescue.farewell.data(), rescue.farewell.size());

  if (stack_t stack{}; sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {spare_stack.data(), 0, spare_stack.size()};
    sigaltstack(&stack, nullptr);
  }
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (std::size_t i = 0; i < kFatal.size(); ++i) {
    sigaction(kFatal[i], nullptr, &rescue.before[i]);
    if (rescue.before[i].sa_handler != SIG_IGN) sigaction(kFatal[i], &action, nullptr);
  }
}

void disarm_rescue() {
  for (std::size_t i = 0; i < kFatal.size(); ++i) sigaction(kFatal[i], &rescue.before[i], nullptr);
}

void after_rescue(void (*last_words)()) { rescue.last_words = last_words; }

}  // namespace schedwhy::tui
