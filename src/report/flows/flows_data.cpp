#include "render/csv.hpp"
#include "report/flows/flow_columns.hpp"
#include "report/flows/flow_words.hpp"
#include "report/flows/flows.hpp"
#include "report/stalls/stall_data.hpp"
#include "report/thread_fields.hpp"
#include "report/title_columns.hpp"
#include "report/trace.hpp"

namespace schedwhy {
namespace {

Columns<FlowLine> leg_thread_columns(const TraceOutline& trace) {
  return identity_columns<FlowLine>(
      "pid", "tid", "name", [&trace](const FlowLine& line) { return &trace.threads[line.leg().thread]; });
}

// The keys that only tell the rows of a listing apart are left out.
Columns<FlowLine> without_keys(Columns<FlowLine> columns, std::initializer_list<std::string_view> keys) {
  std::erase_if(columns,
                [keys](const Column<FlowLine>& one) { return std::ranges::count(keys, one.spec.key) > 0; });
  return columns;
}

Columns<FlowReport> flow_report_columns(const TraceOutline& trace) {
  using Row = FlowReport;
  const auto most = [](LatencyBounds Row::* latency) {
    return [=](const Row& row) {
      return row.count > 0 ? or_unseen<Duration>((row.*latency).at_most) : Unseen{};
    };
  };
  const auto least = [](LatencyBounds Row::* latency) {
    return
        [=](const Row& row) { return row.count > 0 ? Value(Duration{(row.*latency).at_least}) : Unseen{}; };
  };
  const auto untimed = [](std::int64_t UntimedFlows::* count) {
    return [=](const Row& row) { return Count{row.untimed.*count}; };
  };
  return {{{"name"}, [&trace](const Row& row) { return route_name(trace, *row.route); }},
          {{"inferred"}, [](const Row& row) { return Flag{!row.route->is_marked}; }},
          {{"text"}, [&trace](const Row& row) { return flow_headline(trace, row); }},
          {{"count"}, [](const Row& row) { return Count{row.count}; }},
          {{"inexact"}, [](const Row& row) { return Count{row.inexact}; }},
          {{"latency_p50_ns"}, most(&Row::p50)},
          {{"latency_p99_ns"}, most(&Row::p99)},
          {{"latency_max_ns"}, most(&Row::max)},
          {{"latency_p50_at_least_ns"}, least(&Row::p50)},
          {{"latency_p99_at_least_ns"}, least(&Row::p99)},
          {{"latency_max_at_least_ns"}, least(&Row::max)},
          {{"unended"}, untimed(&UntimedFlows::unended)},
          {{"repeated"}, untimed(&UntimedFlows::repeated)},
          {{"stray_marks"}, untimed(&UntimedFlows::stray_marks)},
          {{"unclear"}, untimed(&UntimedFlows::unclear)}};
}

Columns<FlowStage> flow_stage_identity(const TraceOutline& trace) {
  return titled_identity_columns<FlowStage>(
      [&trace](const FlowStage& row) { return &trace.threads[row.thread]; });
}

void write_optional_stall_json(JsonWriter& json, const TraceOutline& trace,
                               const std::optional<Stall>& stall) {
  if (!stall) return json.field("stall", Unseen{});
  json.begin_object("stall");
  write_stall_json(json, trace, *stall);
  json.end();
}

void write_flow_focus_json(JsonWriter& json, std::string_view key, const TraceOutline& trace,
                           const FlowReport& report, const FlowFocus* focus) {
  if (focus == nullptr || report.count == 0) return json.field(key, NotApplicable{});
  json.begin_object(key);
  json.field("stage", Id{static_cast<std::int64_t>(focus->stage) + 1});
  json.fields(flow_stage_identity(trace), report.stages[focus->stage]);
  json.field("count", Count{focus->flows});
  json.field("duration_ns", Duration{focus->times.total()});
  json.field("of_ns", Duration{focus->whole});
  json.end();
}

void write_slowest_flows_json(JsonWriter& json, const TraceOutline& trace, const FlowReport& report) {
  const Columns<FlowLine> of_flow = without_keys(flow_columns(trace), {"number", "flow_name", "inferred"});
  const Columns<FlowLine> of_leg =
      leg_thread_columns(trace) +
      without_keys(flow_leg_columns(trace), {"number", "flow_name", "flow_id", "inferred", "exact", "stage"});
  json.begin_array("slowest");
  for (const SlowFlow& slow : report.slowest) {
    json.begin_object();
    json.fields(of_flow, FlowLine{0, slow.flow});
    std::vector<FlowLine> legs;
    for (std::size_t place = 0; place < slow.flow.legs.size(); ++place) legs.push_back({0, slow.flow, place});
    write_table(of_leg, legs, JsonArray(json, "stages"));
    write_optional_stall_json(json, trace, slow.stall);
    json.end();
  }
  json.end();
}

}  // namespace

void write_flows_json(Output& out, const TraceOutline& trace, TimeRange window, const Flows& flows) {
  const Columns<FlowStage> stage_columns =
      flow_stage_identity(trace) +
      Columns<FlowStage>{{{"thread_count"},
                          [](const FlowStage& row) { return Count{static_cast<std::int64_t>(row.threads)}; }},
                         {{"duration_ns"}, [](const FlowStage& row) { return Duration{row.mean.total()}; }}} +
      stage_time_columns<FlowStage>(trace.info.sees, [](const FlowStage& row) { return row.mean; });
  JsonWriter json(out);
  json.begin_object();
  write_trace_json(json, trace, window);
  json.begin_array("flows");
  for (const FlowReport& report : flows.reports) {
    json.begin_object();
    json.fields(flow_report_columns(trace), report);
    write_flow_focus_json(json, "by", trace, report, &report.focus());
    write_flow_focus_json(json, "usual", trace, report, &report.usual);
    write_flow_focus_json(json, "slow", trace, report, report.slow ? &*report.slow : nullptr);
    write_table(stage_columns, report.stages, JsonArray(json, "stages"));
    write_slowest_flows_json(json, trace, report);
    json.end();
  }
  json.end();
  json.field("unfollowed_marks", Count{flows.found.unfollowed_marks});
  json.end();
}

Result<> write_flows_csv(Output& out, const store::TraceFile& file, const Selection& selection,
                         const FlowRequest& request) {
  CsvTable csv(out);
  Table<FlowLine> table(flow_columns(file.outline()) + leg_thread_columns(file.outline()), csv);
  std::int64_t number = 0;
  (void)TRY(for_each_flow(file, selection, request, [&](const Flow& flow) { table.add({++number, flow}); }));
  table.end();
  return Ok{};
}

}  // namespace schedwhy
