#include "report/suggest.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "render/escape.hpp"

namespace schedwhy {

std::string suggest(std::string_view command, const std::string& path) {
  // tools/run says how it was called, since a checkout has no schedwhy on the PATH.
  const char* wrapper = std::getenv("SCHEDWHY_CALLED_AS");
  return fmt::format("{} {}{}", wrapper != nullptr ? shell_quote(wrapper) : "schedwhy", command,
                     path == kDefaultTrace ? "" : " " + shell_quote(path));
}

}  // namespace schedwhy
