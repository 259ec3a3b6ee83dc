#include "report/lanes.hpp"

#include <fmt/format.h>

#include "render/escape.hpp"
#include "render/json.hpp"

namespace schedwhy {
namespace {

class LanesWriter {
 public:
  LanesWriter(Output& out, Nanos origin) : out_(out), json_(out, true), origin_(origin) {}

  void write(const LaneContents& contents) {
    json_.begin_object();
    json_.begin_array("lanes");
    for (const LaneCells& lane : contents.states.lanes) write_cells(lane);
    json_.end();
    json_.begin_array("jobs");
    for (const std::vector<JobColumn>& loop : contents.jobs) write_jobs(loop);
    json_.end();
    json_.begin_array("markers");
    for (const std::vector<MarkerColumn>& row : contents.markers) write_markers(row);
    json_.end();
    write_arrows(contents.states.arrows);
    json_.field("has_arrows", Flag{contents.states.has_arrows});
    json_.field("could_be_sharper", Flag{contents.states.could_be_sharper});
    json_.end();
  }

 private:
  // Writes an array inside the open array, without the cost of a Value for each number.
  void write_numbers(std::initializer_list<std::int64_t> numbers, bool is_first) {
    if (!is_first) out_ << ',';
    for (char before = '['; const std::int64_t number : numbers) {
      const fmt::format_int digits(number);
      out_ << std::exchange(before, ',') << std::string_view(digits.data(), digits.size());
    }
    out_ << ']';
  }

  // A cell starts with its distance from the end of the cell before, which is nearly always 0. It ends with
  // the length of its longest stall, or 0.
  void write_cells(std::span<const LaneCell> cells) {
    json_.begin_array({});
    for (Nanos last = origin_; const LaneCell& cell : cells) {
      const bool is_first = &cell == cells.data();
      const Nanos gap = cell.start - std::exchange(last, cell.end);
      const auto time = [&cell](std::size_t share) { return static_cast<std::int64_t>(cell.times[share]); };
      const std::int64_t stall = has_stall(cell) ? static_cast<std::int64_t>(cell.held_up) : 0;
      if (cell.is_mixed()) {
        write_numbers({gap, cell.length(), 0, cell.who, static_cast<std::int64_t>(cell.worst), time(0),
                       time(1), time(2), time(3), time(4), time(5), stall},
                      is_first);
      } else {
        write_numbers({gap, cell.length(), static_cast<int>(cell.state), cell.who,
                       static_cast<int>(cell.detail), cell.cpu, stall},
                      is_first);
      }
    }
    json_.end();
  }

  void write_jobs(std::span<const JobColumn> columns) {
    json_.begin_array({});
    for (const JobColumn& column : columns) {
      const auto& [number, job] = *column.longest;
      const auto& times = job.times.times;
      write_numbers({number, job.release - origin_, job.start - origin_, job.end - origin_, job.deadline,
                     job.missed() == true ? 1 : 0, column.count, times[0], times[1], times[2], times[3],
                     times[4], times[5]},
                    &column == columns.data());
    }
    json_.end();
  }

  void write_markers(std::span<const MarkerColumn> columns) {
    json_.begin_array({});
    for (const MarkerColumn& column : columns) {
      json_.begin_array({});
      for (const std::int64_t number :
           {column.range.start - origin_, column.range.end - origin_, column.count})
        json_.field({}, Count{number});
      json_.field({}, printable(column.text));
      for (const double value : {column.low, column.high, column.last}) json_.field({}, Number{value});
      json_.end();
    }
    json_.end();
  }

  void write_arrows(std::span<const LaneArrow> arrows) {
    json_.begin_array("arrows");
    for (const LaneArrow& arrow : arrows)
      write_numbers({arrow.time - origin_, arrow.thread, arrow.from, arrow.to}, &arrow == arrows.data());
    json_.end();
  }

  Output& out_;
  JsonWriter json_;
  Nanos origin_;
};

}  // namespace

void write_lanes_json(Output& out, Nanos origin, const LaneContents& contents) {
  LanesWriter(out, origin).write(contents);
}

}  // namespace schedwhy
