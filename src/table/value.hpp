#pragma once

#include <optional>
#include <string>
#include <variant>

#include "base/cpu_set.hpp"
#include "base/time.hpp"

namespace schedwhy {

// The types of a table's cells. The type says how each format writes the value.

struct Unseen {};         // the source cannot see it: "?" or null
struct NotApplicable {};  // there is no such thing: "-" or null
struct Count {
  std::int64_t value;
};
struct Id {  // a number without thousands separators
  std::int64_t value;
};
struct Duration {
  Nanos value;
};
struct Instant {  // text counts it from the trace's start; JSON and CSV use the trace's clock
  Nanos value;
};
struct Share {  // text gives a percentage; JSON and CSV give `part`
  Nanos part;
  Nanos whole;
};
struct Ratio {
  double value;
};
struct Number {  // written with all its digits
  double value;
};
struct Flag {
  bool value;
};

// Text is untrusted: each format escapes it.
using Value = std::variant<Unseen, NotApplicable, Count, Id, Duration, Instant, Share, Ratio, Flag,
                           std::string, CpuSet, Number>;

template <class Kind, class T>
Value or_unseen(const std::optional<T>& value) {
  return value ? Value(Kind{*value}) : Value(Unseen{});
}

inline Value text_or_unseen(std::string_view text) {
  return text.empty() ? Value(Unseen{}) : Value(std::string(text));
}
inline Value text_or_none(std::string_view text) {
  return text.empty() ? Value(NotApplicable{}) : Value(std::string(text));
}
// Use it for pids and tids, where 0 means that the recorder could not see the id.
inline Value id_or_unseen(std::uint32_t id) { return id == 0 ? Value(Unseen{}) : Value(Id{id}); }

}  // namespace schedwhy
