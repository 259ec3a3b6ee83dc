#include "event/event.hpp"

namespace schedwhy {

std::uint32_t Batch::intern(const std::string& text) {
  const auto [entry, is_new] = text_places.try_emplace(text, static_cast<std::uint32_t>(texts.size()));
  if (is_new) texts.push_back(text);
  return entry->second;
}

std::uint32_t Batch::add_values(std::span<const double> more) {
  values.insert(values.end(), more.begin(), more.end());
  return static_cast<std::uint32_t>(values.size() - more.size());
}

QuotaReport Batch::quota_of(const Event& event) const {
  const auto time = [&](std::size_t i) {
    const double value = values[event.arg + i];
    return value > 0 && value < static_cast<double>(kEndOfTime) ? static_cast<Nanos>(value) : 0;
  };
  return {time(0), time(1), time(2), time(3)};
}

}  // namespace schedwhy
