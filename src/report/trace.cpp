#include "report/trace.hpp"

#include "report/warnings.hpp"

namespace schedwhy {

void write_trace_json(JsonWriter& json, const TraceOutline& trace, TimeRange window,
                      const std::function<void()>& more) {
  const TraceInfo& info = trace.info;
  const auto count = [&](std::int64_t value) { return info.sees.switches ? Value(Count{value}) : Unseen{}; };
  const std::optional<std::int64_t> lost = lost_events_of(trace);
  json.begin_object("trace");
  json.field("source", info.source);
  json.field("start_ns", Instant{trace.range.start});
  json.field("end_ns", Instant{trace.range.end});
  json.field("cpus",
             info.sees.lacks_cores ? Value(Unseen{}) : Count{static_cast<std::int64_t>(info.online.size())});
  json.field("switches", count(trace.counts.switches));
  json.field("lost_events", or_unseen<Count>(lost));
  json.field("complete", Flag{trace.complete});
  json.field("uncounted_losses", lost ? Value(Count{trace.counts.uncounted_losses}) : Unseen{});
  json.field("gaps", count(trace.counts.gaps));
  json.field("late_events", Count{trace.counts.late_events});
  json.field("marks", Count{trace.counts.marks});
  json.field("lost_marks", Count{trace.counts.lost_marks});
  json.field("samples", Count{trace.counts.samples});
  json.field("lost_samples", or_unseen<Count>(lost_samples_of(trace)));
  json.field("sites",
             !info.sees.sites ? Value(Unseen{}) : std::string(info.sees.every_site ? "all" : "sampled"));
  json.field("dropped_stacks", info.sees.sites ? Value(Count{trace.counts.dropped_stacks}) : Unseen{});
  json.field("sees_frequency", Flag{info.sees.frequency});
  json.field("sees_idle_exits", Flag{info.sees.idle_exits});
  json.field("firmware_limits", info.sees.firmware ? Value(Count{trace.counts.firmware_limits}) : Unseen{});
  json.field("damaged_places", Count{static_cast<std::int64_t>(trace.damaged.size())});
  json.field("sampled", Flag{!info.sees.switches});
  json.field("clock", info.clock);
  json.field("wall_clock_start_ns",
             info.wall_clock_start != 0 || !info.imported ? Value(Instant{info.wall_clock_start}) : Unseen{});
  json.field("online_cpus", info.sees.lacks_cores ? Value(Unseen{}) : info.online);
  json.field("wakers_inferred", Flag{info.sees.guesses_wakers});
  json.field("host", text_or_unseen(info.host));
  json.field("kernel", text_or_unseen(info.kernel));
  json.field("architecture", text_or_unseen(info.architecture));
  json.begin_array("command");
  for (const std::string& word : info.command) json.field({}, word);
  json.end();
  json.begin_array("warnings");
  for (const std::string& warning : warning_texts(trace)) json.field({}, warning);
  json.end();
  if (more) more();
  json.end();
  json.begin_object("window");
  json.field("start_ns", Instant{window.start});
  json.field("end_ns", Instant{window.end});
  json.end();
}

}  // namespace schedwhy
