#pragma once

#include <unordered_map>

#include "event/names.hpp"
#include "table/table.hpp"

namespace schedwhy {

// A marker as listings show it. It lasts as long as its batch.
struct ShownMark {
  ShownMark(const Event& mark, const Batch& batch);

  // `counter "queue" = 17`, `end "physics" after 1.20 ms`. Not yet escaped.
  std::string describe() const;

  Event event;
  std::string_view text;
  std::optional<double> value;
  std::optional<Nanos> span;  // at its end, where its beginning is known
};

// Pairs the end of a span with the thread's innermost open one of that name.
class SpanMatcher {
 public:
  // Sets `span`.
  void match(ShownMark& mark);
  // After a loss, any pair could be wrong.
  void forget() { open_.clear(); }

 private:
  std::unordered_map<ThreadId, std::vector<std::pair<std::string, Nanos>>> open_;
};

// `mark` gives the row's marker, or null where the row has none.
template <class Row, class GetMark>
Columns<Row> mark_columns(GetMark mark) {
  const auto field = [mark](auto read) {
    return [=](const Row& row) {
      const ShownMark* shown = mark(row);
      return shown != nullptr ? Value(read(*shown)) : NotApplicable{};
    };
  };
  return {
      {{"kind"}, field([](const ShownMark& it) { return text_or_unseen(name_of(it.event.mark_kind())); })},
      {{"origin"},
       field([](const ShownMark& it) { return text_or_unseen(name_of(it.event.mark_origin())); })},
      {{"text"}, field([](const ShownMark& it) { return std::string(it.text); })},
      {{"value"},
       field([](const ShownMark& it) { return it.value ? Value(Number{*it.value}) : NotApplicable{}; })},
  };
}

}  // namespace schedwhy
