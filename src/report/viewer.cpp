#include "report/viewer.hpp"

#include <fmt/core.h>

#include <cmath>

#include "event/names.hpp"
#include "query/pictures/key_places.hpp"
#include "query/stalls/rules.hpp"
#include "query/summary.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"
#include "report/findings.hpp"
#include "report/flame.hpp"
#include "report/job_columns.hpp"
#include "report/lanes.hpp"
#include "report/mention.hpp"
#include "report/recording_advice.hpp"
#include "report/stalls/cause_text.hpp"
#include "report/stalls/place_text.hpp"
#include "report/stalls/stall_data.hpp"
#include "report/stalls/stall_text.hpp"
#include "report/summary_columns.hpp"
#include "report/thread_fields.hpp"
#include "report/viewer_panels/panels.hpp"
#include "report/warnings.hpp"

namespace schedwhy {
namespace {

// Writes one document, which is an object.
class ViewerDocument {
 public:
  ViewerDocument(Output& out, const ViewerModel& model)
      : model_(model), trace_(model.trace()), json_(out, model) {}

  void write_outline(const LaneIndex& index) {
    const TraceInfo& info = trace_.info;
    json_.field("title", printable(model_.title));
    json_.field("source", printable(info.source));
    json_.field("host", printable(info.host));
    json_.field("start_ns", std::to_string(trace_.range.start));
    json_.field("from", json_.offset_of(model_.selection.window.start));
    json_.field("to", json_.offset_of(model_.selection.window.end));
    json_.field("switches", Count{trace_.counts.switches});
    json_.field("lost", or_unseen<Count>(lost_events_of(trace_)));
    json_.field("losses", describe_losses(trace_));
    json_.field("shortest_stall", Duration{kShortestStall});
    json_.field("sees_wakeups", Flag{sees_wait_states(info.sees)});
    json_.field("sees_others", Flag{info.sees.other_threads});
    json_.field("has_stacks", Flag{trace_.counts.samples > 0});
    json_.field("has_wait_stacks", Flag{has_wait_stacks(trace_)});
    json_.field("wait_stacks_advice", advise_wait_stacks(info));
    json_.texts("warnings", warning_texts(trace_));
    json_.texts("blind_spots", {describe_blind_spots(info), describe_inferred_wakers(info)});
    json_.begin_array("details");
    for (int detail = 0; detail < kDetails; ++detail)
      json_.field({}, std::string(name_of(static_cast<Detail>(detail))));
    json_.end();
    write_baseline();
    write_cores();
    write_threads(index);
    const QueueOverview overview = find_queue_overview(index, model_.selection);
    write_rounded("queued", overview.queued);
    write_rounded("worst", overview.worst);
    json_.end();
  }

  void write_findings(const Summary& summary, std::span<const Finding> findings) {
    json_.begin_array("findings");
    for (const Finding& finding : findings) write_finding(finding);
    json_.end();
    if (const std::optional<NoFindings> none = describe_no_problem(summary, findings)) {
      json_.begin_object("no_findings");
      json_.field("text", none->text);
      json_.field("reassuring", Flag{none->reassuring});
      json_.end();
    } else {
      json_.field("no_findings", NotApplicable{});
    }
    write_thread_rows(json_, summary);
    json_.field("worst", Count{summary.overall.waits.max()});
    json_.end();
  }

  void write_details(const ViewerDetails& details) {
    const Columns<LoopReport> loop_columns{
        {{"thread"}, [](const LoopReport& row) { return Id{row.loop.thread}; }},
        {{"boundaries"}, [](const LoopReport& row) { return std::string(name_of(row.loop.boundaries)); }},
        {{"index"}, [](const LoopReport& row) { return Id{row.loop.index}; }},
        {{"count"}, [](const LoopReport& row) { return Count{row.count}; }},
        {{"kept"}, [](const LoopReport& row) { return Count{std::ssize(row.jobs)}; }},
    };
    const Columns<MarkerRow> marker_columns{
        {{"thread"}, [](const MarkerRow& row) { return Id{row.thread}; }},
        {{"kind"},
         [](const MarkerRow& row) {
           return std::string(std::array{"instants", "spans", "counter"}[static_cast<int>(row.kind)]);
         }},
        {{"name"}, [](const MarkerRow& row) { return printable(row.name); }},
    };
    write_table(loop_columns, details.loops, JsonArray(json_, "loops"));
    write_table(marker_columns, details.markers.rows, JsonArray(json_, "marker_rows"));
    json_.field("markers_one_in", Count{details.markers.one_in});
    json_.field("markers_left_out", Count{details.markers.left_out});
    json_.end();
  }

  void write_stall(const Stall& stall, const StallJsonOptions& options) {
    write_stall_json(json_, trace_, stall, options);
    json_.place(stall.thread, stall.range);
    json_.field("cause_count", Count{std::ssize(stall.causes)});
    const Columns<StallLine> line_columns{
        {{"role"}, [](const StallLine& line) { return std::string(name_of(line.role)); }},
        {{"text"}, [](const StallLine& line) { return printable(line.text); }},
        {{"duration_ns"},
         [](const StallLine& line) {
           return line.role == StallLine::Role::cause ? Value(Duration{line.duration}) : NotApplicable{};
         }},
        {{"kind"}, [](const StallLine& line) { return text_or_none(line.kind ? name_of(*line.kind) : ""); }},
    };
    write_table(line_columns, stall_lines(trace_, stall), JsonArray(json_, "lines"));
    const Place* own = stall.chief.place_of(stall.thread);
    json_.chosen_object(own != nullptr ? own->object : WaitObject());
    write_stacks(key_places(stall));
    write_chains(stall);
    json_.end();
  }

  // Of the summary's columns, those that the page's table has.
  static void write_thread_rows(JsonWriter& json, const Summary& summary) {
    constexpr std::array kKeys{"id",         "lifetime_ns", "running_ns", "queued_ns",     "sleeping_ns",
                               "blocked_ns", "idle_ns",     "unknown_ns", "queued_max_ns", "migrations"};
    Columns<SummaryRow> columns = thread_columns(summary);
    std::erase_if(columns, [&](const Column<SummaryRow>& column) {
      return std::ranges::count(kKeys, column.spec.key) == 0;
    });
    write_table(columns, summary.threads, JsonArray(json, "rows"));
  }

 private:
  void write_baseline() {
    if (!model_.baseline) return json_.field("baseline", NotApplicable{});
    const TraceOutline& earlier = model_.baseline->file->outline();
    json_.begin_object("baseline");
    json_.field("duration_ns", Duration{model_.baseline->selection.window.length()});
    json_.field("has_stacks", Flag{earlier.counts.samples > 0});
    json_.field("has_wait_stacks", Flag{has_wait_stacks(earlier)});
    json_.end();
  }

  // What else --thread finds it by. Most threads have none, and get no key.
  void write_aliases(const ThreadInfo& thread) {
    if (thread.comm.empty() && thread.title.empty() && thread.former_tid == 0) return;
    json_.texts("aliases",
                {thread.comm, thread.title, thread.former_tid != 0 ? std::to_string(thread.former_tid) : ""});
  }

  void write_stacks(std::span<const Place> places) {
    const Columns<StackFrame> columns{
        {{"text"}, [](const StackFrame& row) { return printable(frame_text(row)); }},
        {{"own"}, [](const StackFrame& row) { return Flag{row.own}; }}};
    json_.begin_array("stacks");
    for (const Place& place : places) {
      json_.begin_object();
      json_.text("title", fmt::format("{} {}{}{}{}", mention(trace_.threads[place.thread]),
                                      place.is_partial ? "mostly " : "", place.runs ? "ran" : "waited",
                                      on_object(place), place.inferred ? " (inferred)" : ""));
      write_table(columns, place.stack, JsonArray(json_, "frames"));
      json_.end();
    }
    json_.end();
  }

  // The threads and the core behind each cause that the text names.
  void write_chains(const Stall& stall) {
    json_.begin_array("chains");
    for (const auto& [group, cause] : stall.summed) {
      json_.begin_object();
      json_.threads("via", cause.via);
      json_.field("by", or_unseen<Id>(cause.by));
      json_.field("cpu", or_unseen<Id>(cause.cpu));
      json_.end();
    }
    json_.end();
  }

  void write_rounded(std::string_view key, std::span<const double> values) {
    json_.begin_array(key);
    for (const double value : values) json_.field({}, Count{std::llround(value)});
    json_.end();
  }

  void write_cores() {
    json_.begin_array("cores");
    for (const CpuId cpu : trace_.cpus.list()) {
      if (!model_.selection.has_cpu(cpu)) continue;
      json_.begin_object();
      json_.field("cpu", Id{cpu});
      json_.field("lane", Id{lane_of_core(trace_, cpu)});
      json_.end();
    }
    json_.end();
  }

  void write_threads(const LaneIndex& index) {
    json_.begin_array("threads");
    for (ThreadId id = kFirstThread; id < trace_.threads.size(); ++id) {
      if (index.cells_of(id, 0).empty()) continue;
      const ThreadInfo& thread = trace_.threads[id];
      json_.begin_object();
      json_.field("id", Id{id});
      json_.field("pid", id_or_unseen(thread.pid));
      json_.field("tid", id_or_unseen(thread.tid));
      json_.field("name", printable(display_name(thread)));
      write_aliases(thread);
      json_.field("process", Id{thread.process});
      json_.field("selected", Flag{model_.selection.has_thread(id)});
      json_.field("estimated_demand", Duration{estimate_demand(index, id)});
      json_.end();
    }
    json_.end();
  }

  void write_finding(const Finding& finding) {
    const FindingWording wording = wording_of(trace_, finding);
    json_.begin_object();
    write_finding_json(json_, trace_, finding);
    json_.place(finding.thread, finding.range);
    json_.field("heading", std::string(wording.title));
    json_.field("printable_text", printable(wording.text));
    json_.field("culprit", or_unseen<Id>(finding.by));
    json_.begin_array("victim_threads");
    for (const Victim& victim : finding.victims) json_.field({}, Id{victim.thread});
    json_.end();
    json_.chosen_object(finding.object);
    write_stacks(key_places(finding));
    json_.end();
  }

  const ViewerModel& model_;
  const TraceOutline& trace_;
  PageJson json_;
};

std::string describe_snapshot_limit() {
  return fmt::format(
      "This trace has over {} events, so the file has full detail only around its stalls. For all of it: "
      "schedwhy view",
      format_count(kMostSnapshotEvents));
}

// An exported page shows the error in place of an answer that could not be found.
void write_or_error(Output& out, const std::function<Result<>(Output&)>& write) {
  Output part;
  if (const Result<> done = write(part); !done) {
    out << R"({"error": )" << json_string(printable(done.error().message)) << '}';
  } else {
    out << part.take();
  }
}

void write_snapshot_panels(Output& out, const ViewerModel& model, const ViewerSnapshot& snapshot) {
  out << R"(, "panels": {)";
  for (const ViewerPanel& panel : kViewerPanels) {
    out << (&panel == kViewerPanels.data() ? "\"" : ", \"") << panel.route << "\": ";
    write_or_error(
        out, [&](Output& part) { return write_viewer_panel(part, model, panel, model.selection.window); });
  }
  out << R"(}, "objects": [)";
  for (const SiteId& site : snapshot.objects) {
    if (&site != snapshot.objects.data()) out << ',';
    write_or_error(out, [&](Output& part) { return write_viewer_object(part, model, site); });
  }
  out << R"(], "baseline_flames": [)";
  for (const ProfileKind kind : {ProfileKind::on_cpu, ProfileKind::off_cpu}) {
    if (kind != ProfileKind::on_cpu) out << ',';
    write_or_error(out, [&](Output& part) -> Result<> {
      write_flame_json(part, TRY(model.flame_of_baseline(kind)));
      return Ok{};
    });
  }
  out << ']';
}

}  // namespace

Result<> write_viewer_panel(Output& out, const ViewerModel& model, const ViewerPanel& panel,
                            TimeRange range) {
  PageJson json(out, model);
  TRY(panel.write(json, range));
  json.end();
  return Ok{};
}

Result<> write_viewer_object(Output& out, const ViewerModel& model, SiteId site) {
  PageJson json(out, model);
  TRY(write_object_panel(json, site));
  json.end();
  return Ok{};
}

Result<> write_viewer_outline(Output& out, const ViewerModel& model) {
  const Result<LaneIndex>& index = model.index();
  if (!index) return index.error();
  ViewerDocument(out, model).write_outline(*index);
  return Ok{};
}

Result<> write_viewer_findings(Output& out, const ViewerModel& model) {
  if (!model.findings()) return model.findings().error();
  ViewerDocument(out, model).write_findings(*model.summary(), *model.findings());
  return Ok{};
}

Result<> write_viewer_details(Output& out, const ViewerModel& model) {
  if (!model.details()) return model.details().error();
  ViewerDocument(out, model).write_details(*model.details());
  return Ok{};
}

void write_viewer_summary(Output& out, const Summary& summary) {
  JsonWriter json(out, true);
  json.begin_object();
  ViewerDocument::write_thread_rows(json, summary);
  json.field("approximate", Flag{false});
  json.end();
}

void write_viewer_stall(Output& out, const ViewerModel& model, const Stall& stall) {
  ViewerDocument(out, model).write_stall(stall, {.with_thread_ids = true});
}

// It is made of the documents that a server would send.
Result<> write_viewer_snapshot(Output& out, const ViewerModel& model, const ViewerSnapshot& snapshot) {
  const Nanos origin = model.trace().range.start;
  out << R"({"outline": )";
  TRY(write_viewer_outline(out, model));
  out << R"(, "findings": )";
  TRY(write_viewer_findings(out, model));
  out << R"(, "details": )";
  TRY(write_viewer_details(out, model));
  out << R"(, "stalls": [)";
  for (const StallRequest& request : snapshot.stalls) {
    const Stall stall = TRY(model.explain(request.thread, request.range));
    if (&request != snapshot.stalls.data()) out << ',';
    ViewerDocument(out, model)
        .write_stall(stall, {.with_thread_ids = true, .most_listed = kMostSnapshotCauses});
  }
  out << R"(], "lanes": )";
  write_lanes_json(out, model.trace(), snapshot.lanes);
  write_snapshot_panels(out, model, snapshot);
  out << R"(, "stacks": )";
  write_timed_stacks_json(out, origin, snapshot.stacks);
  out << R"(, "notice": )" << json_string(snapshot.is_exact ? "" : describe_snapshot_limit()) << '}';
  return Ok{};
}

}  // namespace schedwhy
