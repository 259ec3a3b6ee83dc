#include "record/saving/numbered_traces.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "record/saving/file_names.hpp"

namespace schedwhy {
namespace {

Result<std::string> lowest_free_path(const std::string& path, std::size_t most) {
  const auto path_of = [&](std::size_t number) { return add_to_stem(path, fmt::format("-{:03}", number)); };
  for (std::size_t number = 1; number <= most; ++number) {
    if (struct stat status{}; lstat(path_of(number).c_str(), &status) != 0) return path_of(number);
  }
  return Error{
      fmt::format("There is no room for another trace: {} taken. Move some away, or raise --max-traces.",
                  most == 1 ? path_of(1) + " is" : path_of(1) + " to " + path_of(most) + " are"),
      kNoFreeTraceNumber};
}

}  // namespace

Result<TraceKeeper> prepare_numbered_traces(const std::string& path, std::size_t most,
                                            std::uint64_t most_bytes) {
  if (path.empty() || path.ends_with('/'))
    return Error{"-o needs a file's name, like " + path + "trace.schedwhy.", EISDIR};
  TraceKeeper keeper = TRY(TraceKeeper::prepare(
      [=](const std::string& /*requested*/) { return lowest_free_path(path, most); }, "-o", most_bytes));
  TRY(keeper.check_writable());
  return keeper;
}

}  // namespace schedwhy
