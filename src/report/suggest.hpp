#pragma once

#include <string>
#include <string_view>

namespace schedwhy {

constexpr std::string_view kDefaultTrace = "trace.schedwhy";

// The start of a command line that we suggest for the trace at `path`.
std::string suggest(std::string_view command, const std::string& path);

}  // namespace schedwhy
