#pragma once

#include "event/checkpoint.hpp"
#include "event/names.hpp"
#include "event/trace_outline.hpp"
#include "table/table.hpp"

// Columns that several listings share.

namespace schedwhy {

// `thread` gives the row's thread, or null where the row has none.
template <class Row, class GetThread>
Columns<Row> identity_columns(std::string_view pid_key, std::string_view tid_key, std::string_view name_key,
                              GetThread thread) {
  const auto field = [thread](auto read) {
    return [=](const Row& row) {
      const ThreadInfo* info = thread(row);
      return info != nullptr ? read(*info) : Value(NotApplicable{});
    };
  };
  return {
      {{pid_key}, field([](const ThreadInfo& info) { return id_or_unseen(info.pid); })},
      {{tid_key}, field([](const ThreadInfo& info) { return id_or_unseen(info.tid); })},
      {{name_key}, field([](const ThreadInfo& info) { return text_or_unseen(info.name); })},
  };
}

Value waker_kind(const std::optional<Waker>& waker);
Value waker_number(const std::optional<Waker>& waker);

// `waker` gives the row's waker, or nothing where the row has none.
template <class Row, class GetWaker>
Columns<Row> waker_columns(const std::vector<ThreadInfo>& threads, GetWaker waker) {
  const auto task = [&threads, waker](const Row& row) {
    const std::optional<Waker> by = waker(row);
    return by && by->kind == WakerKind::task ? &threads[by->id] : nullptr;
  };
  return Columns<Row>{{{"waker_kind"}, [waker](const Row& row) { return waker_kind(waker(row)); }},
                      {{"waker_number"}, [waker](const Row& row) { return waker_number(waker(row)); }}} +
         identity_columns<Row>("waker_pid", "waker_tid", "waker_name", task);
}

}  // namespace schedwhy
