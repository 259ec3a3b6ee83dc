// The viewer with its answers inside. A large trace keeps each interval only around its stalls.

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <set>

#include "analysis/profile/collector.hpp"
#include "export/formats.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"
#include "replay/replay.hpp"
#include "web/answers.hpp"
#include "web/page.hpp"

namespace schedwhy::exports {
namespace {

using namespace web;

constexpr std::uint64_t kMostEvents = 150'000;  // in full detail
constexpr std::size_t kMostPieces = 100'000;    // of stacks
// A stall can have tens of thousands. The page names the first few, and counts the rest.
constexpr std::size_t kMostCauses = 20;

using ThreadRange = std::pair<ThreadId, TimeRange>;

// The findings first, and then what a click in the charts most likely leads to.
std::vector<ThreadRange> stalls_to_explain(const Summary& summary, std::span<const Finding> findings,
                                           const Details& details) {
  constexpr std::size_t kMostOfAKind = 12, kMostLoops = 3;
  std::vector<ThreadRange> stalls;
  const auto add = [&](ThreadRange stall) {
    if (std::ranges::find(stalls, stall) == stalls.end()) stalls.push_back(stall);
  };
  for (const Finding& finding : findings) {
    if (finding.thread && finding.range) add({*finding.thread, *finding.range});
  }
  for (const Wait& wait : std::span(details.outliers).first(std::min(details.outliers.size(), kMostOfAKind)))
    add({wait.thread, wait.range});
  for (const LoopReport& report :
       std::span(details.loops).first(std::min(details.loops.size(), kMostLoops))) {
    for (const NumberedJob& slow :
         std::span(report.worst).first(std::min(report.worst.size(), kMostOfAKind / 2)))
      add({report.loop.thread, summary.selection.window.clip(slow.job.release, slow.job.end)});
  }
  return stalls;
}

// Around each stall, as far as the room goes.
std::vector<TimeRange> ranges_in_full(const store::TraceFile& file, TimeRange window,
                                      std::span<const ThreadRange> stalls) {
  const auto events_during = [&](TimeRange range) {
    double events = 0;
    for (const store::ChunkPlace& chunk : file.chunks()) {
      const TimeRange whole = file.outline().range.clip(chunk.range.start, chunk.range.end);
      events += static_cast<double>(chunk.event_count) *
                static_cast<double>(range.clip(whole.start, whole.end).length()) /
                static_cast<double>(whole.length() + 1);
    }
    return events;
  };
  double room = kMostEvents;
  if (events_during(window) <= room) return {window};
  std::vector<TimeRange> ranges;
  for (const auto& [thread, stall] : stalls) {
    const Nanos margin = stall.length() + kMillisecond;
    const TimeRange around = window.clip(stall.start - margin, stall.end + margin);
    if (events_during(around) > room) continue;
    room -= events_during(around);
    ranges.push_back(around);
  }
  std::ranges::sort(ranges, {}, &TimeRange::start);
  return ranges;
}

Result<> write_lanes(const Model& model, std::span<const TimeRange> in_full, Answers& answers) {
  const TraceOutline& trace = model.trace();
  const TimeRange window = model.selection.window;
  LaneQuery query{window, 0, std::vector<LaneId>(lane_count(trace))};
  std::iota(query.lanes.begin(), query.lanes.end(), 0);
  const auto is_busy = [&](LaneId lane) { return model.index()->cells_of(lane, 0).size() > 20; };
  const std::int64_t columns = std::clamp<std::int64_t>(
      kMostEvents / 2 / (std::ranges::count_if(query.lanes, is_busy) + 1), 10, 20'000);
  Painter painter(trace, model.selection, std::vector<std::uint8_t>(query.lanes.size(), 1),
                  [&](Nanos time, std::size_t /*cells*/) -> Painter::Grain {
                    const auto next =
                        std::ranges::find_if(in_full, [time](TimeRange range) { return range.end > time; });
                    if (next != in_full.end() && (next->start <= time || next->start == window.start))
                      return {0, next->end == window.end ? kEndOfTime : next->end};
                    return {window.length() / columns + 1, next != in_full.end() ? next->start : kEndOfTime};
                  });
  painter.most_arrows = kMostEvents;
  painter.arrow_grain = 0;
  painter.arrow_range = window;
  TRY(replay(model.file, chunks_from(model.file, window.start), painter));
  std::vector<std::uint32_t> loops(model.details()->loops.size()),
      marker_rows(model.details()->markers.rows.size());
  std::iota(loops.begin(), loops.end(), 0);
  std::iota(marker_rows.begin(), marker_rows.end(), 0);
  return answers.lanes(query, {std::move(painter.lanes), std::move(painter.arrows), true}, loops,
                       marker_rows);
}

// Each sample and each wait with its stack. Where they are too many, those of one stack are summed over a
// while.
class Pieces {
 public:
  Pieces(const TraceOutline& trace, TimeRange window)
      : trace_(trace),
        functions_(*trace.stacks, {}),
        grain_(trace.counts.samples <= static_cast<std::int64_t>(kMostPieces / 2)
                   ? 0
                   : window.length() / 200 + 1) {}

  void add(const ProfileCollector::Piece& piece) {
    const auto [stack, is_new] =
        stacks_.try_emplace({piece.command, piece.stack, piece.doing}, stacks_.size());
    const std::int64_t when =
        grain_ > 0 && piece.range.length() < grain_ ? piece.range.start / grain_ : -std::ssize(sums_) - 1;
    Sum& sum = sums_.try_emplace({when, stack->second}, Sum{piece.range, 0, piece.doing != Doing::on_core})
                   .first->second;
    sum.range.end = std::max(sum.range.end, piece.range.end);
    sum.weight += piece.weight;
  }

  void write(JsonWriter& json) {
    json.begin_object();
    json.field("weighs_time", Flag{trace_.info.sampling.weighs_time});
    json.field("approximate", Flag{grain_ > 0});
    json.begin_array("pieces");
    for (const auto& [key, sum] : sums_) {
      json.begin_array({});
      for (const std::int64_t number :
           {sum.range.start - trace_.range.start, sum.range.end - trace_.range.start, sum.weight, key.second,
            std::int64_t{sum.is_wait}})
        json.field({}, Count{number});
      json.end();
    }
    json.end();
    std::map<std::string, std::int64_t> names;
    std::vector<std::vector<std::int64_t>> stacks(stacks_.size());
    for (const auto& [key, place] : stacks_) {
      std::vector<Functions::Call> calls;
      functions_.append_calls(std::get<1>(key), std::get<2>(key), calls);
      stacks[place].push_back(names.try_emplace(std::get<0>(key), names.size()).first->second);
      for (const Functions::Call call : calls)
        stacks[place].push_back(
            names.try_emplace(functions_[call.function].name, names.size()).first->second);
    }
    json.begin_array("stacks");
    for (const std::vector<std::int64_t>& stack : stacks) {
      json.begin_array({});
      for (const std::int64_t name : stack) json.field({}, Id{name});
      json.end();
    }
    json.end();
    std::vector<std::string> by_place(names.size());
    for (const auto& [name, place] : names) by_place[place] = name;
    json.begin_array("names");
    for (const std::string& name : by_place) json.field({}, printable(name));
    json.end();
    json.end();
  }

 private:
  struct Sum {
    TimeRange range;
    std::int64_t weight;
    bool is_wait;
  };

  const TraceOutline& trace_;
  Functions functions_;
  Nanos grain_;
  std::map<std::tuple<std::string, StackId, Doing>, std::int64_t> stacks_;
  std::map<std::pair<std::int64_t, std::int64_t>, Sum> sums_;
};

Result<> write_pieces(const Request& request, Output& out) {
  const TraceOutline& trace = request.trace();
  Pieces pieces(trace, request.selection.window);
  if (trace.counts.samples > 0) {
    ProfileCollector collector(trace, scopes_of(trace, request.selection), request.selection.cpus);
    collector.on_piece = [&](const ProfileCollector::Piece& piece) {
      if (piece.doing == Doing::on_core || trace.info.sampling.off_core) pieces.add(piece);
    };
    TRY(replay(request.file, {0, request.file.chunks().size()}, collector));
  }
  JsonWriter json(out, true);
  pieces.write(json);
  return Ok{};
}

}  // namespace

Result<> write_html(const Request& request, Output& out) {
  const TimeRange window = request.selection.window;
  if (window.length() == 0)
    return Error{"The trace is empty, so there is nothing to show. Record for longer."};
  const Model model(request.file, request.selection, request.title, request.profile.jobs,
                    {.jobs = 30'000, .markers = 30'000});
  Output data;
  Answers answers(model, data);
  data << R"({"outline": )";
  TRY(answers.outline());
  data << R"(, "findings": )";
  TRY(answers.findings());
  data << R"(, "details": )";
  TRY(answers.details());

  const std::vector<ThreadRange> stalls =
      stalls_to_explain(*model.summary(), *model.findings(), *model.details());
  data << R"(, "stalls": [)";
  for (const ThreadRange& stall : stalls) {
    if (&stall != stalls.data()) data << ',';
    answers.stall(TRY(model.explain(stall.first, stall.second)), kMostCauses);
  }
  const std::vector<TimeRange> in_full = ranges_in_full(request.file, window, stalls);
  data << R"(], "lanes": )";
  TRY(write_lanes(model, in_full, answers));
  data << R"(, "stacks": )";
  TRY(write_pieces(request, data));
  const bool is_whole = in_full.size() == 1 && in_full.front() == window;
  data << R"(, "notice": )"
       << json_string(
              is_whole
                  ? ""
                  : fmt::format(
                        "This trace has over {} events, so the file has full detail only around its stalls. "
                        "For all of it: schedwhy view",
                        format_count(kMostEvents)))
       << '}';
  out.write(page_html(data.take()));
  return Ok{};
}

}  // namespace schedwhy::exports
