#include "cli/view/baseline.hpp"

namespace schedwhy::cli {

Result<std::shared_ptr<ViewerBaseline>> open_baseline(ReadOptions options, const Argument& path) {
  if (!path) return std::shared_ptr<ViewerBaseline>();
  Filter filter = TRY(options.filter());
  options.file = path;
  options.threads.clear();
  options.is_one_of_several = true;
  Reading reading = TRY(options.open());
  // As in `diff`, a thread need not be in both runs.
  std::vector<std::uint8_t>& chosen = reading.selection.threads;
  if (!filter.threads.empty()) {
    std::ranges::fill(chosen, 0);
    reading.selection.every_thread = false;
  }
  for (const std::string& name : std::exchange(filter.threads, {})) {
    filter.threads = {name};
    if (const Result<Selection> found = select(reading.trace(), filter))
      std::ranges::transform(chosen, found->threads, chosen.begin(), std::bit_or());
  }
  return std::make_shared<ViewerBaseline>(ViewerBaseline{
      std::move(reading.file), std::move(reading.selection), path->substr(path->rfind('/') + 1)});
}

}  // namespace schedwhy::cli
