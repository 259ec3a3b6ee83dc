#pragma once

#include <termios.h>

#include <string_view>

// Gives the terminal back when a signal kills us. There is one terminal, so there is one rescue.

namespace schedwhy::tui {

// Until it is disarmed, a fatal signal first writes `farewell` to the terminal and puts back its `modes`.
// Signals that are ignored or blocked stay so.
void arm_rescue(int terminal, const termios& modes, std::string_view farewell);
void disarm_rescue();

// The function runs last, inside the signal handler. It may be null.
void after_rescue(void (*last_words)());

}  // namespace schedwhy::tui
