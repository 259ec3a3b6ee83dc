#include "query/pictures/path_legs.hpp"

#include "analysis/waits/critical_path.hpp"
#include "replay/replay.hpp"

namespace schedwhy {

const Bottleneck* command_bottleneck(std::span<const Finding> findings) {
  for (const Finding& finding : findings) {
    const auto* found = std::get_if<Bottleneck>(&finding.facts);
    if (found != nullptr && found->command) return found;
  }
  return nullptr;
}

Result<LongestLegs> find_path_legs(const store::TraceFile& file, const Bottleneck& found,
                                   std::size_t most_legs) {
  // The way that the path takes does not depend on how the threads are grouped into steps.
  const std::vector<std::uint8_t> one_step(file.outline().threads.size());
  CriticalPath path(file.outline(), found.thread.value_or(kIdle), one_step, 1);
  path.keep_legs();
  TRY(replay(file, chunks_from(file, 0), path));
  LongestLegs legs(most_legs);
  for (const CriticalPath::Leg& leg : path.legs()) legs.add(leg.thread, leg.range);
  return legs;
}

}  // namespace schedwhy
