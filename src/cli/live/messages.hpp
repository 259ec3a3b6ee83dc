#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace schedwhy::cli {

// Whether stderr is a pipe whose reader has stopped reading. It waits half a second at most.
bool stderr_is_stuck();

// For a capture that must not hang on a stuck reader: these drop the message instead.
void say_unless_stuck(std::string_view message);
void warn_unless_stuck(const std::vector<std::string>& warnings);

}  // namespace schedwhy::cli
