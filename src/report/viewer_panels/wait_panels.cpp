// The panels about what threads waited on, and for whom.

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "report/mention.hpp"
#include "report/stalls/place_text.hpp"
#include "report/summary_columns.hpp"
#include "report/viewer_panels/panels.hpp"
#include "report/waits/wait_words.hpp"

namespace schedwhy {
namespace {

std::string name_of_node(const TraceOutline& trace, const WaitLinks::Node& node) {
  switch (node.kind) {
    case WakerKind::timer: return "a timer";
    case WakerKind::interrupt: return "an interrupt";
    case WakerKind::softirq: return "a softirq";
    case WakerKind::unknown: return "no waker seen";
    case WakerKind::task: break;
  }
  return node.threads.empty() ? "other threads"
                              : mention(trace, Culprit{node.group.chief, node.group.threads});
}

std::string describe_link(const TraceOutline& trace, const WaitLinks& graph, const WaitLinks::Link& link) {
  const WaitLinks::Node& ender = graph.nodes[link.ender];
  const std::string object = object_phrase(trace.site(link.site).object);
  const std::string whom = link.ender == link.waiter          ? " for each other"
                           : ender.kind == WakerKind::unknown ? ", with no waker seen"
                           : link.is_idle                     ? " for work from " + name_of_node(trace, ender)
                                                              : " for " + name_of_node(trace, ender);
  return fmt::format("{} waited {}{}, in {}{}.", name_of_node(trace, graph.nodes[link.waiter]),
                     format_duration(link.time), whom, format_quantity(link.count, "wait"),
                     object.empty() ? "" : ", mostly on " + object);
}

std::vector<std::string> notes_on_links(const TraceOutline& trace, const WaitLinks& graph) {
  if (!graph.is_seen) return {"Who waited for whom takes a trace with wake-ups, and no --cpu."};
  if (graph.links.empty()) return {"No thread waited, other than for work from outside."};
  std::vector<std::string> notes;
  const auto is_convoy = [&trace](const WaitLinks::Link& link) {
    return link.waiter == link.ender && is_lock(trace.site(link.site).object.kind);
  };
  if (std::ranges::any_of(graph.links, is_convoy)) {
    notes.emplace_back(
        "In a queue at a lock, each waiter is woken by the one before it, whoever held them all up. The "
        "panel of waits leads to the lock's holders.");
  }
  if (graph.left_out > 0)
    notes.push_back(
        "Left out: " + format_quantity(static_cast<std::int64_t>(graph.left_out), "smaller link") + ".");
  return notes;
}

std::vector<std::string> notes_on_object(const ObjectHistory& history) {
  std::vector<std::string> notes;
  if (is_lock(history.object.kind))
    notes.emplace_back(
        "A holder is inferred from who ended each wait, so a hold shows only while a thread waited.");
  for (const auto& [what, legs] : {std::pair("Waits", &history.waits), {"Holds", &history.holds}}) {
    if (legs->shortest() > 0)
      notes.push_back(
          fmt::format("{} under {} are counted, but not drawn.", what, format_duration(legs->shortest())));
  }
  return notes;
}

}  // namespace

Result<> write_waits_panel(PageJson& json, TimeRange range) {
  constexpr std::size_t kMostRows = 500;  // A build can have a pipe for each of its commands.
  const std::shared_ptr<const Waits> waits = TRY(json.model.panels.waits(range));
  const std::size_t rows = std::min(waits->rows.size(), kMostRows);
  std::vector<std::string> notes = blind_spots_of(*waits);
  if (rows < waits->rows.size())
    notes.push_back(fmt::format("These are the first {} of {} rows. For all: schedwhy waits --top 0", rows,
                                waits->rows.size()));
  json.text("text", describe_total(*waits));
  json.texts("notes", notes);
  json.begin_array("rows");
  for (const WaitRow& row : std::span(waits->rows).first(rows)) {
    json.begin_object();
    json.text("what", what_and_where(json.trace, row));
    json.text("who", who_waited(json.trace, row));
    json.field("idle", or_unseen<Flag>(row.idle));
    json.field("duration_ns", Duration{row.sum.duration});
    json.field("count", Count{row.sum.count});
    json.chosen_object(row.object);
    json.place(row.longest_waiter(), row.sum.longest);
    json.end();
  }
  json.end();
  return Ok{};
}

Result<> write_links_panel(PageJson& json, TimeRange range) {
  const std::shared_ptr<const WaitLinks> graph = TRY(json.model.panels.links(range));
  json.texts("notes", notes_on_links(json.trace, *graph));
  json.begin_array("nodes");
  for (const WaitLinks::Node& node : graph->nodes) {
    json.begin_object();
    json.text("name", name_of_node(json.trace, node));
    json.threads("threads", node.threads);
    json.field("running_ns", node.group.is_selected ? Value(Duration{node.group.running}) : Unseen{});
    json.field("lifetime_ns", Duration{node.group.lifetime});
    json.end();
  }
  json.end();
  json.begin_array("links");
  for (const WaitLinks::Link& link : graph->links) {
    json.begin_object();
    json.field("waiter", Count{static_cast<std::int64_t>(link.waiter)});
    json.field("ender", Count{static_cast<std::int64_t>(link.ender)});
    json.field("idle", Flag{link.is_idle});
    json.field("duration_ns", Duration{link.time});
    json.text("text", describe_link(json.trace, *graph, link));
    json.end();
  }
  json.end();
  return Ok{};
}

Result<> write_object_panel(PageJson& json, SiteId site) {
  const ObjectHistory history = TRY(json.model.panels.object_at(site));
  json.chosen_object(history.object);
  json.begin_array("sites");
  for (SiteId id = 0; id < json.trace.stacks->sites.size(); ++id) {
    if (json.trace.site(id).object == history.object) json.field({}, Id{id});
  }
  json.end();
  json.texts("notes", notes_on_object(history));
  using Party = ObjectHistory::Party;
  write_table(Columns<Party>{{{"thread"}, [](const Party& row) { return Id{row.thread}; }},
                             {{"waited_ns"}, [](const Party& row) { return Duration{row.waited}; }},
                             {{"held_ns"}, [](const Party& row) { return Duration{row.held}; }}},
              history.parties, JsonArray(json, "parties"));
  json.legs("waits", history.waits);
  json.legs("holds", history.holds);
  return Ok{};
}

Result<> write_latency_panel(PageJson& json, TimeRange range) {
  const std::shared_ptr<const QueueLatency> latency = TRY(json.model.panels.latency(range));
  const Histogram& waits = latency->waits;
  write_table(histogram_columns(waits), waits.bars(), JsonArray(json, "histogram"));
  json.field("p50", or_unseen<Count>(waits.percentile(50)));
  json.field("p99", or_unseen<Count>(waits.percentile(99)));
  json.field("worst", Count{waits.max()});
  json.begin_array("outliers");
  for (const Wait& wait : latency->examples) {
    json.begin_object();
    json.place(wait.thread, wait.range);
    json.end();
  }
  json.end();
  return Ok{};
}

}  // namespace schedwhy
