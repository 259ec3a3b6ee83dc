#include "cli/flight/trace_shelf.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

namespace schedwhy::cli {
namespace {

Result<std::string> free_path(const std::string& stem, const std::string& extension, std::size_t most) {
  const auto path_of = [&](std::size_t number) { return fmt::format("{}-{:03}{}", stem, number, extension); };
  for (std::size_t number = 1; number <= most; ++number) {
    if (struct stat status{}; lstat(path_of(number).c_str(), &status) != 0) return path_of(number);
  }
  return Error{
      fmt::format("There is no room for another trace: {} taken. Move some away, or raise --max-traces.",
                  most == 1 ? path_of(1) + " is" : path_of(1) + " to " + path_of(most) + " are"),
      kShelfIsFull};
}

}  // namespace

Result<TraceKeeper> open_shelf(const std::string& path, std::size_t most, std::uint64_t most_bytes) {
  const std::size_t name_at = path.rfind('/') + 1;
  if (name_at == path.size())
    return Error{"-o needs a file's name, like " + path + "trace.schedwhy.", EISDIR};
  const std::size_t dot = path.rfind('.');
  const std::string stem = dot != std::string::npos && dot > name_at ? path.substr(0, dot) : path;
  TraceKeeper keeper = TRY(TraceKeeper::prepare(
      [=](const std::string& /*wish*/) { return free_path(stem, path.substr(stem.size()), most); },
      most_bytes));
  TRY(keeper.try_out());
  return keeper;
}

}  // namespace schedwhy::cli
