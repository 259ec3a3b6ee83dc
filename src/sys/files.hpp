#pragma once

#include <fcntl.h>

#include <optional>
#include <string>
#include <string_view>

namespace schedwhy {

// Reads a whole file of /proc or /sys. On failure, errno says why.
std::optional<std::string> read_small_file(const std::string& path, int folder = AT_FDCWD);

// The trimmed rest of the first line that starts with `key`, in a file like /proc/PID/status.
std::optional<std::string_view> find_line(std::string_view text, std::string_view key);

}  // namespace schedwhy
