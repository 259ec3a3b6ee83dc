#pragma once

#include <limits>

#include "analysis/profile/call_graph.hpp"
#include "render/json.hpp"
#include "web/model.hpp"

// What the page is told, as JSON. page/types.ts has the shapes. Times count from the trace's start.

namespace schedwhy::web {

class Answers {
 public:
  Answers(const Model& model, Output& out)
      : model_(model), trace_(model.trace()), out_(out), json_(out, true) {}

  // Each writes one document.
  Result<> outline();
  Result<> findings();
  Result<> details();
  Result<> summary_of(TimeRange range);
  Result<> flame(TimeRange range, ProfileKind kind);
  // Lists only the longest `most_causes`, but counts all.
  void stall(const Stall& stall, std::size_t most_causes = std::numeric_limits<std::size_t>::max());
  // `loops` and `marker_rows` are places in the details.
  Result<> lanes(const LaneQuery& query, const LaneAnswer& answer, std::span<const std::uint32_t> loops,
                 std::span<const std::uint32_t> marker_rows);

 private:
  Value at(Nanos time) const { return Count{time - trace_.range.start}; }
  void texts(std::string_view key, std::span<const std::string> list);
  void thread_rows(const Summary& summary);
  void overview(const LaneIndex& index);
  void cells(std::span<const Cell> list);
  void jobs(const LoopReport& report, TimeRange range, Nanos grain);
  void markers(const MarkerRow& row, const Markers& all, TimeRange range, Nanos grain);
  // An array inside an array, without the cost of a Value for each number.
  void numbers(std::initializer_list<std::int64_t> list, bool is_first);

  const Model& model_;
  const TraceOutline& trace_;
  Output& out_;
  JsonWriter json_;
};

}  // namespace schedwhy::web
