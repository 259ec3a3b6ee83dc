#pragma once

#include "analysis/selection.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// One line of a thread's markers, whose items do not overlap.
struct MarkerRow {
  enum class Kind : std::uint8_t { instants, spans, counter };
  struct Item {
    Nanos start = 0;
    Nanos end = 0;
    double value = 0;
    std::uint32_t text = 0;
  };

  ThreadId thread = 0;
  Kind kind = Kind::instants;
  std::string name;  // of a counter
  std::vector<Item> items = {};
};

struct MarkerRows {
  std::vector<MarkerRow> rows;
  std::vector<std::string> texts;  // untrusted
  std::int64_t one_in = 1;         // one in so many short markers is kept
  std::int64_t left_out = 0;       // markers that have no row
};

// The markers of the selected threads. If there are more than about `most`, the short ones are thinned out.
Result<MarkerRows> gather_markers(const store::TraceFile& file, const Selection& selection,
                                  std::int64_t most);

}  // namespace schedwhy
