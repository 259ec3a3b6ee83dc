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

struct Markers {
  std::vector<MarkerRow> rows;
  std::vector<std::string> texts;  // untrusted
  std::int64_t one_in = 1;         // of the short ones is kept
  std::int64_t left_out = 0;       // for want of rows
};

// Of the selected threads, and about `most` at most.
Result<Markers> gather_markers(const store::TraceFile& file, const Selection& selection, std::int64_t most);

}  // namespace schedwhy
