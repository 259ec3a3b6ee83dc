#include "import/pid_namespace.hpp"

#include "decode/event_builder.hpp"

namespace schedwhy::imports {

void PidNamespace::remember(Nanos time, Tid local, Tid global) {
  if (std::max(local, global) >= EventBuilder::kTidLimit || time < 0 || time >= kEndOfTime) return;
  const auto [first, is_new] = first_seen_.try_emplace({local, global}, time);
  if (is_new) inside_.insert(global);
  Life& life = lives_[{local, first->second}];
  life = {global, std::max(life.last_seen, time)};
}

std::optional<Tid> PidNamespace::global_of(Tid local, Nanos time) const {
  const auto later = lives_.upper_bound({local, time});
  const bool has_later = later != lives_.end() && later->first.first == local;
  if (later != lives_.begin() && std::prev(later)->first.first == local) {
    const Life& earlier = std::prev(later)->second;
    if (!has_later || time - earlier.last_seen <= later->first.second - time) return earlier.global;
  }
  return has_later ? std::optional(later->second.global) : std::nullopt;
}

std::optional<Tid> PidNamespace::global_of_newborn(Tid local, Nanos time) const {
  const auto later = lives_.lower_bound({local, time});
  return later != lives_.end() && later->first.first == local ? std::optional(later->second.global)
                                                              : std::nullopt;
}

}  // namespace schedwhy::imports
