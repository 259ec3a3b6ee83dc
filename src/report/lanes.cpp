#include "report/lanes.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/strings.hpp"
#include "event/names.hpp"
#include "render/escape.hpp"
#include "render/json.hpp"
#include "report/stalls/place_text.hpp"

namespace schedwhy {
namespace {

class LanesWriter {
 public:
  LanesWriter(Output& out, const TraceOutline& trace)
      : out_(out), json_(out, true), trace_(trace), origin_(trace.range.start) {}

  void write(const LaneContents& contents) {
    json_.begin_object();
    json_.begin_array("lanes");
    for (std::size_t place = 0; place < contents.states.lanes.size(); ++place)
      write_cells(contents.lanes[place], contents.states.lanes[place], contents.idle);
    json_.end();
    write_sites();
    write_wakers();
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

  // A thread is given by its id, and any other waker by a negative number that `wakers` has a name for.
  std::int64_t who_of(const LaneCell& cell) {
    const WakerKind kind = cell.waker().kind;
    if (kind == WakerKind::unknown || kind == WakerKind::task) return cell.who;
    return wakers_.try_emplace({kind, cell.who}, -1 - std::ssize(wakers_)).first->second;
  }

  // A cell starts with its distance from the end of the cell before, which is nearly always 0. It ends with
  // the length of its longest stall, or 0.
  void write_cells(LaneId lane, std::span<const LaneCell> cells, const IdleWaits* idle) {
    const bool is_core = lane >= trace_.threads.size();
    json_.begin_array({});
    for (Nanos last = origin_; const LaneCell& cell : cells) {
      const bool is_first = &cell == cells.data();
      const Nanos gap = cell.start - std::exchange(last, cell.end);
      const auto time = [&cell](std::size_t share) { return static_cast<std::int64_t>(cell.times[share]); };
      const std::int64_t stall = has_stall(cell) ? static_cast<std::int64_t>(cell.held_up) : 0;
      if (cell.is_mixed()) {
        write_numbers(
            {gap, cell.length(), 0, is_core ? cell.who : 0, static_cast<std::int64_t>(cell.worst), time(0),
             time(1), time(2), time(3), time(4), time(5), time(LaneCell::kWithWork), stall},
            is_first);
        continue;
      }
      const WaitRole role = is_core ? WaitRole::unknown : judge_cell(idle, lane, cell).role;
      const SiteId site = cell.site;
      if (site != kNoSite) sites_.insert(site);
      write_numbers({gap, cell.length(), static_cast<int>(cell.state), who_of(cell),
                     static_cast<int>(cell.detail), cell.cpu, site, static_cast<int>(role), stall},
                    is_first);
    }
    json_.end();
  }

  void write_sites() {
    json_.begin_array("sites");
    for (const SiteId id : sites_) {
      const Site& site = trace_.site(id);
      Place place{.call = site.call != 0 ? std::string(trace_.stacks->texts[site.call]) : "",
                  .object = site.object};
      if (site.stack != kNoStack) place.stack = frames_of_stack(*trace_.stacks, site.stack);
      const std::vector<const StackFrame*> own = place.own_frames();
      const auto named = std::ranges::find(own, true, &StackFrame::named);
      // Otherwise the call says more.
      const bool is_named = !site.object.name.empty() || is_lock(site.object.kind) || place.call.empty();
      json_.begin_object();
      json_.field("site", Id{id});
      json_.field("object", printable(is_named ? object_phrase(site.object) : ""));
      json_.field("call", printable(place.call));
      json_.field("function", printable(named == own.end() ? "" : (*named)->function));
      json_.field("text", printable(trim(on_object_in_code(place))));
      json_.end();
    }
    json_.end();
  }

  void write_wakers() {
    json_.begin_array("wakers");
    for (const auto& [waker, number] : wakers_) {
      json_.begin_array({});
      json_.field({}, Count{number});
      json_.field({}, label(trace_.threads, Waker{waker.first, waker.second}));
      json_.end();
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
  const TraceOutline& trace_;
  Nanos origin_;
  // What the cells refer to.
  std::set<SiteId> sites_;
  std::map<std::pair<WakerKind, std::uint32_t>, std::int64_t> wakers_;  // that are no threads
};

}  // namespace

void write_lanes_json(Output& out, const TraceOutline& trace, const LaneContents& contents) {
  LanesWriter(out, trace).write(contents);
}

}  // namespace schedwhy
