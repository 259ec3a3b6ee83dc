// The panels about pieces of work: stalls, jobs, flows, and a command's critical path.

#include <fmt/core.h>

#include "query/pictures/path_legs.hpp"
#include "report/findings/bottleneck.hpp"
#include "report/flows/flow_words.hpp"
#include "report/job_columns.hpp"
#include "report/job_notes.hpp"
#include "report/slow_jobs.hpp"
#include "report/stalls/stall_text.hpp"
#include "report/viewer_panels/panels.hpp"

namespace schedwhy {
namespace {

void write_page_loop(PageJson& json, const JobList& list, const LoopReport& report) {
  json.begin_object();
  json.text("title", mention_loop(json.trace, report));
  json.threads("threads", report.pool.empty() ? std::vector{report.loop.thread} : report.pool);
  json.field("index", Id{report.loop.index});
  json.text("boundaries", name_of(report.loop.boundaries));
  json.field("period", Count{report.loop.period});
  json.field("deadline", Count{report.deadline});
  json.field("count", Count{report.count});
  json.field("misses", Count{report.misses});
  json.texts("notes", loop_notes(json.trace, report));
  write_slow_jobs_json(json, list.slow_jobs_of(report));
  json.begin_array("slowest");
  for (const auto& [number, job] : slow_jobs_to_pick(report)) {
    json.begin_object();
    json.field("number", Id{number});
    json.field("duration_ns", Duration{job.response()});
    json.field("missed", Flag{job.missed() == true});
    json.place(job.thread, TimeRange{job.release, job.end});
    json.end();
  }
  json.end();
  json.end();
}

void write_page_route(PageJson& json, const FlowReport& report) {
  const TraceOutline& trace = json.trace;
  json.begin_object();
  json.text("name", route_name(trace, *report.route));
  json.text("figures", report.count > 0 ? flow_figures_text(report) : "");
  json.texts("texts", {flow_headline(trace, report), other_flows_text(trace, report)});
  json.texts("notes", flow_caveats(trace, report));
  json.begin_array("stages");
  for (const FlowStage& stage : report.stages) {
    const StageTimes& mean = stage.mean;
    json.begin_object();
    json.text("name", stage_name(trace, stage));
    json.begin_array("times");
    for (const Nanos time : {mean.in_queue, mean.queued, mean.running, mean.waiting, mean.unknown})
      json.field({}, Duration{time});
    json.end();
    json.end();
  }
  json.end();
  json.begin_array("slowest");
  for (const SlowFlow& slow : report.slowest) {
    json.begin_object();
    json.text("text", slow_flow_text(trace, slow.flow));
    json.text("latency", latency_text({slow.flow.at_least, slow.flow.at_most}));
    json.text("cause", slow.stall ? verdict_text(trace, *slow.stall) : "");
    json.place(slow.flow.legs[slow.leg].thread, slow.flow.range);
    json.begin_array("legs");
    for (const FlowLeg& leg : slow.flow.legs) json.leg(leg.thread, leg.range);
    json.end();
    json.end();
  }
  json.end();
  json.end();
}

std::vector<std::string> notes_on_path(const Bottleneck* found, const LongestLegs& path) {
  if (found == nullptr) return {"No finding is about a command's critical path."};
  if (path.legs().empty()) return {"The path has too many wake-ups to be drawn."};
  if (path.shortest() == 0) return {};
  return {fmt::format("Stays under {} are counted, but not drawn.", format_duration(path.shortest()))};
}

}  // namespace

Result<> write_stalls_panel(PageJson& json, TimeRange /*range*/) {
  const std::shared_ptr<const std::vector<Stall>> stalls = TRY(json.model.panels.stalls());
  json.begin_array("stalls");
  for (const Stall& stall : *stalls) {
    json.begin_object();
    json.text("headline", headline(json.trace, stall));
    json.text("text", verdict_text(json.trace, stall));
    json.place(stall.thread, stall.range);
    json.end();
  }
  json.end();
  return Ok{};
}

Result<> write_jobs_panel(PageJson& json, TimeRange range) {
  constexpr std::size_t kMostLoops = 200;  // Nobody picks from a longer list.
  const std::shared_ptr<const JobList> list = TRY(json.model.panels.jobs(range));
  const std::size_t loops = std::min(list->loops().size(), kMostLoops);
  json.field("left_out", Count{static_cast<std::int64_t>(list->loops().size() - loops)});
  json.begin_array("loops");
  for (const LoopReport& report : std::span(list->loops()).first(loops)) write_page_loop(json, *list, report);
  json.end();
  return Ok{};
}

Result<> write_flows_panel(PageJson& json, TimeRange /*range*/) {
  const std::shared_ptr<const Flows> flows = TRY(json.model.panels.flows());
  json.texts("notes", flows->reports.empty() ? std::vector{no_flows_text(json.trace, *flows, {})}
                                             : flow_losses(json.trace, *flows));
  json.begin_array("routes");
  for (const FlowReport& report : flows->reports) write_page_route(json, report);
  json.end();
  return Ok{};
}

Result<> write_path_panel(PageJson& json, TimeRange /*range*/) {
  const std::shared_ptr<const LongestLegs> path = TRY(json.model.panels.path());
  const Bottleneck* found = command_bottleneck(*json.model.findings());
  json.texts("notes", notes_on_path(found, *path));
  json.legs("legs", *path);
  json.begin_array("steps");
  if (found != nullptr && found->command) {
    for (const Bottleneck::Step& step : found->command->steps) {
      json.begin_object();
      json.text("text", describe_step(json.trace, step));
      json.text("kind", name_of(step.kind));
      json.field("duration_ns", Duration{step.duration});
      json.end();
    }
  }
  json.end();
  return Ok{};
}

}  // namespace schedwhy
