#include "web/answers.hpp"

#include <fmt/format.h>

#include "event/names.hpp"
#include "query/profile.hpp"
#include "query/summary.hpp"
#include "render/escape.hpp"
#include "report/findings.hpp"
#include "report/job_columns.hpp"
#include "report/recording_advice.hpp"
#include "report/stalls/advice_text.hpp"
#include "report/stalls/cause_text.hpp"
#include "report/stalls/condition_text.hpp"
#include "report/stalls/stall_text.hpp"
#include "report/summary_columns.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::web {

void Answers::texts(std::string_view key, std::span<const std::string> list) {
  json_.begin_array(key);
  for (const std::string& text : list) json_.field({}, printable(text));
  json_.end();
}

// For each column, the time that the selected threads were queued in it, and their longest wait.
void Answers::overview(const LaneIndex& index) {
  constexpr int kColumns = 1000;
  const TimeRange window = model_.selection.window;
  const double width = static_cast<double>(window.length()) / kColumns;
  std::vector<double> queued(kColumns), worst(kColumns);
  for (ThreadId id = kFirstThread; id < trace_.threads.size(); ++id) {
    for (const Cell& cell : model_.selection.has_thread(id) ? index.cells_of(id, static_cast<Nanos>(width))
                                                            : std::span<const Cell>()) {
      const double share = cell.time_of(State::queued) / static_cast<double>(cell.length());
      const double from = static_cast<double>(cell.start - window.start) / width,
                   to = static_cast<double>(cell.end - window.start) / width;
      for (int column = static_cast<int>(from); share > 0 && column < kColumns && column < to; ++column) {
        queued[column] += share * (std::min<double>(to, column + 1) - std::max<double>(from, column)) * width;
        worst[column] = std::max<double>(worst[column], cell.worst);
      }
    }
  }
  for (const auto& [key, values] : {std::pair("queued", &queued), std::pair("worst", &worst)}) {
    json_.begin_array(key);
    for (const double value : *values) json_.field({}, Count{std::llround(value)});
    json_.end();
  }
}

Result<> Answers::outline() {
  if (!model_.index()) return model_.index().error();
  const TraceInfo& info = trace_.info;
  json_.begin_object();
  json_.field("title", printable(model_.title));
  json_.field("source", printable(info.source));
  json_.field("host", printable(info.host));
  json_.field("start_ns", std::to_string(trace_.range.start));
  json_.field("from", at(model_.selection.window.start));
  json_.field("to", at(model_.selection.window.end));
  json_.field("switches", Count{trace_.counts.switches});
  const bool is_whole = trace_.complete && trace_.damaged.empty();
  const bool knows_losses = !info.sees.lacks_losses && (is_whole || trace_.counts.lost_events > 0);
  json_.field("lost", knows_losses ? Value(Count{trace_.counts.lost_events}) : Unseen{});
  json_.field("sees_wakeups", Flag{info.sees.wakeups && !info.sees.lacks_reasons});
  json_.field("sees_others", Flag{info.sees.other_threads});
  json_.field("has_stacks", Flag{trace_.counts.samples > 0});
  json_.field("has_wait_stacks", Flag{info.sampling.off_core});
  json_.field("wait_stacks_advice", advise_wait_stacks(info));
  std::vector<std::string> warnings;
  for (const StoredWarning& warning : info.warnings) warnings.push_back(warning.with_example());
  if (!trace_.complete) warnings.emplace_back("the trace was cut short.");
  if (!trace_.damaged.empty()) warnings.emplace_back("parts of the file are damaged. That time is unknown.");
  if (!info.sees.wakeups) {
    warnings.push_back("the trace has no wake-ups, so the time after a voluntary switch is unknown. " +
                       advise_full_recording(info) + ".");
  }
  if (info.sees.guesses_wakers) warnings.emplace_back("wakers are inferred from who was on the core.");
  if (trace_.counts.lost_marks > 0)
    warnings.push_back(fmt::format("{} markers were lost.", trace_.counts.lost_marks));
  if (trace_.counts.lost_samples > 0)
    warnings.push_back(fmt::format("{} stacks were lost.", trace_.counts.lost_samples));
  texts("warnings", warnings);
  std::vector<std::string> details;
  for (int detail = 0; detail < kDetails; ++detail)
    details.emplace_back(name_of(static_cast<Detail>(detail)));
  texts("details", details);
  json_.begin_array("cores");
  for (const CpuId cpu : trace_.cpus.list()) {
    if (!model_.selection.has_cpu(cpu)) continue;
    json_.begin_object();
    json_.field("cpu", Id{cpu});
    json_.field("lane", Id{lane_of_core(trace_, cpu)});
    json_.end();
  }
  json_.end();
  json_.begin_array("threads");
  for (ThreadId id = kFirstThread; id < trace_.threads.size(); ++id) {
    const ThreadInfo& thread = trace_.threads[id];
    if (model_.index()->cells_of(id, 0).empty()) continue;
    double demand = 0;
    for (const Cell& cell : model_.index()->cells_of(id, kEndOfTime))
      demand += cell.time_of(State::running) + cell.time_of(State::queued);
    json_.begin_object();
    json_.field("id", Id{id});
    json_.field("pid", id_or_unseen(thread.pid));
    json_.field("tid", id_or_unseen(thread.tid));
    json_.field("name", printable(display_name(thread)));
    json_.field("process", Id{thread.process});
    json_.field("selected", Flag{model_.selection.has_thread(id)});
    json_.field("demand", Count{std::llround(demand)});
    json_.end();
  }
  json_.end();
  overview(*model_.index());
  json_.end();
  return Ok{};
}

void Answers::thread_rows(const Summary& summary) {
  constexpr std::array kKeys{"id",         "lifetime_ns", "running_ns",    "queued_ns", "sleeping_ns",
                             "blocked_ns", "unknown_ns",  "queued_max_ns", "migrations"};
  Columns<SummaryRow> columns = thread_columns(summary);
  std::erase_if(columns, [&](const Column<SummaryRow>& column) {
    return std::ranges::count(kKeys, column.spec.key) == 0;
  });
  write_table(columns, summary.threads, JsonArray(json_, "rows"));
}

Result<> Answers::findings() {
  if (!model_.findings()) return model_.findings().error();
  const Summary& summary = *model_.summary();
  json_.begin_object();
  write_table(
      Columns<Finding>{
          {{"kind"}, [](const Finding& row) { return std::string(row.kind); }},
          {{"text"}, [this](const Finding& row) { return printable(finding_text(trace_, row)); }},
          {{"thread"}, [](const Finding& row) { return or_unseen<Id>(row.thread); }},
          {{"start"}, [this](const Finding& row) { return row.range ? at(row.range->start) : Unseen{}; }},
          {{"end"}, [this](const Finding& row) { return row.range ? at(row.range->end) : Unseen{}; }}},
      *model_.findings(), JsonArray(json_, "findings"));
  thread_rows(summary);
  const Histogram& waits = summary.overall.waits;
  write_table(histogram_columns(waits), waits.bars(), JsonArray(json_, "histogram"));
  json_.field("p50", or_unseen<Count>(waits.percentile(50)));
  json_.field("p99", or_unseen<Count>(waits.percentile(99)));
  json_.field("worst", Count{waits.max()});
  json_.end();
  return Ok{};
}

Result<> Answers::details() {
  if (!model_.details()) return model_.details().error();
  const Details& details = *model_.details();
  using Loop = LoopReport;
  json_.begin_object();
  write_table(Columns<Loop>{{{"thread"}, [](const Loop& row) { return Id{row.loop.thread}; }},
                            {{"boundaries"},
                             [](const Loop& row) { return std::string(name_of(row.loop.boundaries)); }},
                            {{"period"}, [](const Loop& row) { return Count{row.loop.period}; }},
                            {{"deadline"}, [](const Loop& row) { return Count{row.deadline}; }},
                            {{"count"}, [](const Loop& row) { return Count{row.count}; }},
                            {{"kept"}, [](const Loop& row) { return Count{std::ssize(row.jobs)}; }},
                            {{"misses"}, [](const Loop& row) { return Count{row.misses}; }}},
              details.loops, JsonArray(json_, "loops"));
  write_table(
      Columns<MarkerRow>{
          {{"thread"}, [](const MarkerRow& row) { return Id{row.thread}; }},
          {{"kind"},
           [](const MarkerRow& row) {
             return std::string(std::array{"instants", "spans", "counter"}[static_cast<int>(row.kind)]);
           }},
          {{"name"}, [](const MarkerRow& row) { return printable(row.name); }}},
      details.markers.rows, JsonArray(json_, "marker_rows"));
  json_.field("markers_one_in", Count{details.markers.one_in});
  json_.field("markers_left_out", Count{details.markers.left_out});
  write_table(Columns<Wait>{{{"thread"}, [](const Wait& row) { return Id{row.thread}; }},
                            {{"start"}, [this](const Wait& row) { return at(row.range.start); }},
                            {{"end"}, [this](const Wait& row) { return at(row.range.end); }}},
              details.outliers, JsonArray(json_, "outliers"));
  json_.end();
  return Ok{};
}

Result<> Answers::summary_of(TimeRange range) {
  Selection part = model_.selection;
  part.window = range;
  const Summary summary = TRY(summarize(model_.file, part));
  json_.begin_object();
  thread_rows(summary);
  json_.field("approximate", Flag{false});
  json_.end();
  return Ok{};
}

Result<> Answers::flame(TimeRange range, ProfileKind kind) {
  Selection part = model_.selection;
  part.window = range;
  const CallGraph graph(trace_, TRY(profile_file(model_.file, part, {.kind = kind})), {});
  const Profile& profile = graph.profile();
  std::vector<std::string> names;
  std::unordered_map<std::string, std::int64_t> places;
  const auto add_name = [&](const std::string& name) {
    const auto [place, is_new] = places.try_emplace(name, names.size());
    if (is_new) names.push_back(name);
    json_.field({}, Id{place->second});
  };
  json_.begin_object();
  json_.field("weighs_time", Flag{profile.weighs_time});
  json_.begin_array("stacks");
  for (std::size_t entry = 0; entry < profile.entries.size(); ++entry) {
    json_.begin_array({});
    json_.field({}, Count{profile.entries[entry].weight});
    add_name(command_of(trace_, profile, profile.entries[entry]));
    for (const Functions::Call call : graph.calls_of(entry)) add_name(graph.function(call.function).name);
    json_.end();
  }
  json_.end();
  texts("names", names);
  json_.end();
  return Ok{};
}

void Answers::stall(const Stall& stall, std::size_t most_causes) {
  json_.begin_object();
  json_.field("thread", Id{stall.thread});
  json_.field("start", at(stall.range.start));
  json_.field("end", at(stall.range.end));
  json_.field("headline", printable(headline(trace_, stall)));
  json_.field("verdict", printable(verdict_text(trace_, stall)));
  json_.field("cause_count", Count{std::ssize(stall.causes)});
  json_.begin_array("causes");
  for (const Cause& cause : std::span(stall.causes).first(std::min(stall.causes.size(), most_causes))) {
    json_.begin_object();
    json_.field("kind", std::string(name_of(cause.kind)));
    json_.field("duration", Count{cause.duration});
    json_.field("text", printable(cause_text(trace_, stall.thread, cause)));
    json_.field("by", or_unseen<Id>(cause.by));
    json_.field("cpu", or_unseen<Id>(cause.cpu));
    json_.begin_array("via");
    for (const ThreadId id : cause.via) json_.field({}, Id{id});
    json_.end();
    std::vector<std::string> conditions;
    for (const Condition& condition : cause.conditions)
      conditions.push_back(condition_text(trace_, condition));
    texts("conditions", conditions);
    json_.end();
  }
  json_.end();
  std::vector<std::string> notes;
  for (const StallLine& line : stall_lines(trace_, stall)) {
    if (line.role == StallLine::Role::code || line.role == StallLine::Role::comparison)
      notes.push_back(line.text);
  }
  texts("notes", notes);
  texts("advice", advice_texts(trace_, stall));
  json_.end();
}

void Answers::numbers(std::initializer_list<std::int64_t> list, bool is_first) {
  if (!is_first) out_ << ',';
  for (char before = '['; const std::int64_t number : list) {
    const fmt::format_int digits(number);
    out_ << std::exchange(before, ',') << std::string_view(digits.data(), digits.size());
  }
  out_ << ']';
}

// Each starts with its distance from the end of the one before, and its length.
void Answers::cells(std::span<const Cell> list) {
  json_.begin_array({});
  for (Nanos last = trace_.range.start; const Cell& cell : list) {
    const Nanos gap = cell.start - std::exchange(last, cell.end);
    const auto time = [&cell](std::size_t share) { return static_cast<std::int64_t>(cell.times[share]); };
    if (cell.is_mixed()) {
      numbers({gap, cell.length(), 0, cell.who, static_cast<std::int64_t>(cell.worst), time(0), time(1),
               time(2), time(3), time(4), time(5)},
              &cell == list.data());
    } else {
      numbers({gap, cell.length(), static_cast<int>(cell.state), cell.who, static_cast<int>(cell.detail),
               cell.cpu},
              &cell == list.data());
    }
  }
  json_.end();
}

// Of those that end in one column, the longest.
void Answers::jobs(const LoopReport& report, TimeRange range, Nanos grain) {
  const Nanos origin = trace_.range.start;
  auto next = std::ranges::partition_point(report.jobs,
                                           [&](const NumberedJob& one) { return one.job.end < range.start; });
  json_.begin_array({});
  for (bool is_first = true; next != report.jobs.end() && next->job.release < range.end; is_first = false) {
    const auto end = std::find_if(next + 1, report.jobs.end(), [&](const NumberedJob& one) {
      return one.job.end >= next->job.end + grain;
    });
    const auto& [number, job] =
        *std::ranges::max_element(next, end, {}, [](const NumberedJob& one) { return one.job.response(); });
    const auto& times = job.times.times;
    numbers({number, job.release - origin, job.start - origin, job.end - origin, job.deadline,
             job.missed() == true ? 1 : 0, end - next, times[0], times[1], times[2], times[3], times[4],
             times[5]},
            is_first);
    next = end;
  }
  json_.end();
}

void Answers::markers(const MarkerRow& row, const Markers& all, TimeRange range, Nanos grain) {
  using Item = MarkerRow::Item;
  auto next =
      std::ranges::partition_point(row.items, [&](const Item& item) { return item.end < range.start; });
  // A counter keeps the value that it had before.
  if (row.kind == MarkerRow::Kind::counter && next != row.items.begin()) --next;
  json_.begin_array({});
  while (next != row.items.end() && next->start < range.end) {
    const auto end = std::find_if(next + 1, row.items.end(),
                                  [&](const Item& item) { return item.end >= next->start + grain; });
    const auto [low, high] = std::ranges::minmax(std::span(next, end), {}, &Item::value);
    json_.begin_array({});
    for (const Value& value :
         {at(next->start), at(end[-1].end), Value(Count{end - next}), Value(printable(all.texts[next->text])),
          Value(Number{low.value}), Value(Number{high.value}), Value(Number{end[-1].value})})
      json_.field({}, value);
    json_.end();
    next = end;
  }
  json_.end();
}

Result<> Answers::lanes(const LaneQuery& query, const LaneAnswer& answer,
                        std::span<const std::uint32_t> loops, std::span<const std::uint32_t> marker_rows) {
  const Nanos grain = query.columns == 0 ? 0 : query.range.length() / query.columns;
  if ((!loops.empty() || !marker_rows.empty()) && !model_.details()) return model_.details().error();
  json_.begin_object();
  json_.begin_array("lanes");
  for (const Cells& lane : answer.lanes) cells(lane);
  json_.end();
  json_.begin_array("jobs");
  for (const std::uint32_t place : loops) {
    if (place < model_.details()->loops.size()) jobs(model_.details()->loops[place], query.range, grain);
  }
  json_.end();
  json_.begin_array("markers");
  for (const std::uint32_t place : marker_rows) {
    const Markers& all = model_.details()->markers;
    if (place < all.rows.size()) markers(all.rows[place], all, query.range, grain);
  }
  json_.end();
  json_.begin_array("arrows");
  for (const Arrow& arrow : answer.arrows)
    numbers({arrow.time - trace_.range.start, arrow.thread, arrow.from, arrow.to},
            &arrow == answer.arrows.data());
  json_.end();
  json_.field("has_arrows", Flag{answer.has_arrows});
  json_.field("could_be_sharper", Flag{answer.could_be_sharper});
  json_.end();
  return Ok{};
}

}  // namespace schedwhy::web
