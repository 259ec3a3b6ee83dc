#pragma once

#include "analysis/index/coder.hpp"
#include "analysis/selection.hpp"
#include "store/reader.hpp"

namespace schedwhy {

void code(Coder& coder, Selection& selection);

// The key of a pass's result. `arguments` are encoded.
std::string key_of_result(std::string_view pass, std::string_view arguments);

// Returns the result of a pass over the whole trace, from the index if that has it. Such results do not add
// up from parts, because a loop or a habit shows only in all of a thread's sleeps together.
//
// `blank` returns the value to decode into, and `run` makes the pass. The result must depend on nothing but
// the trace and the `arguments`.
template <class Blank, class Run, class... Arguments>
auto stored_result(const store::TraceFile& file, std::string_view pass, Blank blank, Run run,
                   const Arguments&... arguments) -> Result<decltype(blank())> {
  store::Index* index = file.index();
  if (index == nullptr || (!index->has_whole_entries() && !index->collected)) return run();
  const std::string key = key_of_result(pass, Coder::encode(arguments...));
  if (const std::optional<std::string> bytes = index->read_whole(key)) {
    auto value = blank();
    if (Coder::decode(*bytes, {file.outline().threads.size(), file.outline().info.cpu_slots}, value))
      return value;
  }
  Result<decltype(blank())> result = run();
  if (result && index->collected)
    index->collected->push_back(store::IndexEntry::of(key, 0, Coder::encode(*result)));
  return result;
}

// The same for a result that starts out empty.
template <class Value, class Run, class... Arguments>
Result<Value> stored_value(const store::TraceFile& file, std::string_view pass, Run run,
                           const Arguments&... arguments) {
  return stored_result(file, pass, [] { return Value(); }, run, arguments...);
}

// The same for an observer that holds its own result. `replay(observer)` makes the pass.
template <class Blank, class Replay, class... Arguments>
auto stored_observer(const store::TraceFile& file, std::string_view pass, Blank blank, Replay replay,
                     const Arguments&... arguments) {
  const auto run = [&]() -> Result<decltype(blank())> {
    auto observer = blank();
    TRY(replay(observer));
    return observer;
  };
  return stored_result(file, pass, blank, run, arguments...);
}

}  // namespace schedwhy
