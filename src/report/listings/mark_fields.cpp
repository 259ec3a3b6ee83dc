#include "report/listings/mark_fields.hpp"

#include <fmt/core.h>

#include "render/figures.hpp"

namespace schedwhy {

ShownMark::ShownMark(const Event& mark, const Batch& batch) : event(mark), text(batch.text_of(mark)) {
  if (mark.value_count() != 0) value = batch.values_of(mark).front();
}

std::string ShownMark::describe() const {
  std::string words = fmt::format("{} \"{}\"", name_of(event.mark_kind()), text);
  if (value) words += fmt::format(" = {}", *value);
  if (span) words += " after " + format_duration(*span);
  if (event.mark_origin() != MarkOrigin::marker) words += fmt::format(" ({})", name_of(event.mark_origin()));
  return words;
}

void SpanMatcher::match(ShownMark& mark) {
  constexpr std::size_t kMostOpen = 256;
  if (mark.event.mark_kind() == MarkKind::span_begin) {
    auto& spans = open_[mark.event.thread];
    if (spans.size() == kMostOpen) spans.erase(spans.begin());
    spans.emplace_back(mark.text, mark.event.time);
  } else if (mark.event.mark_kind() == MarkKind::span_end) {
    auto& spans = open_[mark.event.thread];
    const auto begin =
        std::find_if(spans.rbegin(), spans.rend(), [&](const auto& span) { return span.first == mark.text; });
    if (begin == spans.rend()) return;
    mark.span = mark.event.time - begin->second;
    spans.erase(begin.base() - 1);
  }
}

}  // namespace schedwhy
