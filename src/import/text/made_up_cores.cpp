#include "import/text/made_up_cores.hpp"

#include "base/cpu_set.hpp"

namespace schedwhy::imports::text {

std::uint32_t MadeUpCores::make(Tid holder) {
  const auto core = static_cast<std::uint32_t>(made_++ % kMaxCpus);
  if (core == holders_.size()) holders_.emplace_back();
  holders_[core] = holder;
  return core;
}

std::uint32_t MadeUpCores::of_thread(Tid current) {
  if (current == 0) {
    if (idle_.empty()) idle_.push_back(make(0));
    return idle_.back();
  }
  const auto [place, is_new] = last_of_.try_emplace(current);
  if (is_new) place->second = make(current);
  return place->second;
}

std::uint32_t MadeUpCores::of_switch(Tid prev, Tid next) {
  std::uint32_t core = of_thread(prev);
  // A switch that is missing from the text is most often one out of idle.
  if (prev == 0 || (holders_[core] != prev && !idle_.empty())) {
    core = idle_.back();
    idle_.pop_back();
  } else if (holders_[core] != prev) {
    last_of_.erase(holders_[core]);  // It may really be on another core.
  }
  holders_[core] = next;
  if (next != 0) last_of_[next] = core;
  if (next == 0 && idle_.size() < kMaxCpus) idle_.push_back(core);
  return core;
}

}  // namespace schedwhy::imports::text
