#include "event/event.hpp"

namespace schedwhy {

void Batch::attach_note(Event& event, ThreadNote note) {
  assert(event.has_note());
  event.arg = static_cast<std::uint32_t>(notes.size());
  notes.push_back(std::move(note));
}

void Batch::attach_text(Event& event, const std::string& text) {
  assert(event.has_text());
  const auto [entry, is_new] = text_places.try_emplace(text, static_cast<std::uint32_t>(texts.size()));
  if (is_new) texts.push_back(text);
  event.other = entry->second;
}

void Batch::attach_values(Event& event, std::span<const double> more) {
  assert(more.size() == event.value_count());
  if (more.empty()) return;
  event.arg = static_cast<std::uint32_t>(values.size());
  values.insert(values.end(), more.begin(), more.end());
}

void Batch::replace_text(Event& event, std::string text) {
  assert(event.has_text());
  event.other = static_cast<std::uint32_t>(texts.size());
  texts.push_back(std::move(text));
}

QuotaReport Batch::quota_of(const Event& event) const {
  assert(event.kind == EventKind::quota);
  const auto time = [&](std::size_t i) {
    const double value = values[event.arg + i];
    return value > 0 && value < static_cast<double>(kEndOfTime) ? static_cast<Nanos>(value) : 0;
  };
  return {time(0), time(1), time(2), time(3)};
}

}  // namespace schedwhy
