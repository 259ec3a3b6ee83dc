#include "report/findings.hpp"

#include <fmt/core.h>

#include "query/warnings.hpp"
#include "report/findings/bottleneck.hpp"
#include "report/findings/contention.hpp"
#include "report/findings/io_wait.hpp"
#include "report/findings/kernel_disagreement.hpp"
#include "report/findings/slow_clock.hpp"
#include "report/findings/steady_wait.hpp"
#include "report/findings/throttling.hpp"
#include "report/findings/unknown_time.hpp"
#include "report/findings/worst_stall.hpp"
#include "report/stalls/place_data.hpp"
#include "report/thread_fields.hpp"
#include "report/title_columns.hpp"

namespace schedwhy {

FindingWording wording_of(const TraceOutline& trace, const Finding& finding) {
  return std::visit([&trace](const auto& facts) { return wording_of(trace, facts); }, finding.facts);
}

std::string_view name_of(Severity severity) { return severity == Severity::problem ? "problem" : "note"; }

NoFindings describe_no_findings(const Summary& summary) {
  const TraceInfo& info = summary.trace->info;
  if (info.sees.lacks_reasons) return {"The waits after a preemption are unknown, so one could be hidden."};
  const Nanos worst = summary.overall.waits.max();
  const std::string longest =
      worst == 0
          ? ""
          : fmt::format(" The longest wait {} was {}.",
                        info.sees.wakeups ? "for a core" : "after a preemption", format_duration(worst));
  // Our own source without wake-ups has the kernel's totals to go by.
  if (info.imported && !info.sees.wakeups)
    return {"The file cannot tell whether a woken thread waited for a core." + longest};
  const char* doubt = info.sees.switches && !info.sees.wakeups
                          ? " Without wake-ups, the trace cannot tell whether a job was slow."
                          : "";
  return {"Nothing stands out." + longest + doubt, !could_hide_stall(*summary.trace)};
}

std::optional<NoFindings> describe_no_problem(const Summary& summary, std::span<const Finding> findings) {
  if (has_problem(findings) || std::ranges::any_of(findings, &Finding::is_about_trace)) return std::nullopt;
  const NoFindings none = describe_no_findings(summary);
  return findings.empty() || !none.reassuring ? none : NoFindings{"No problem stands out.", true};
}

Columns<Finding> finding_columns(const TraceOutline& trace) {
  const Columns<Finding> what{
      {{"kind"}, [](const Finding& row) { return std::string(row.kind); }},
      {{"severity"}, [](const Finding& row) { return std::string(name_of(row.severity)); }},
      {{"text"}, [&trace](const Finding& row) { return finding_text(trace, row); }},
      {{"start_ns"},
       [](const Finding& row) { return row.range ? Value(Instant{row.range->start}) : NotApplicable{}; }},
      {{"duration_ns"},
       [](const Finding& row) { return row.length() ? Value(Duration{*row.length()}) : NotApplicable{}; }},
      {{"count"}, [](const Finding& row) { return or_unseen<Count>(row.count); }},
  };
  return what + identity_columns<Finding>("pid", "tid", "name", [&trace](const Finding& row) {
           return row.thread ? &trace.threads[*row.thread] : nullptr;
         });
}

void write_finding_json(JsonWriter& json, const TraceOutline& trace, const Finding& finding) {
  const Columns<ThreadId> who =
      titled_identity_columns<ThreadId>([&trace](ThreadId id) { return &trace.threads[id]; });
  const Columns<Victim> victim_columns =
      titled_identity_columns<Victim>([&trace](const Victim& row) { return &trace.threads[row.thread]; }) +
      Columns<Victim>{{{"duration_ns"}, [](const Victim& row) { return Duration{row.duration}; }}};
  json.fields(finding_columns(trace), finding);
  json.field("title", text_or_none(finding.thread ? trace.threads[*finding.thread].title : ""));
  if (finding.by) {
    json.begin_object("by");
    json.fields(who, *finding.by);
    json.end();
  } else {
    json.field("by", NotApplicable{});
  }
  write_object_json(json, finding.object);
  write_table(victim_columns, finding.victims, JsonArray(json, "victims"));
  if (const auto* bottleneck = std::get_if<Bottleneck>(&finding.facts))
    write_steps_json(json, trace, *bottleneck);
}

void write_findings_json(JsonWriter& json, const TraceOutline& trace, std::span<const Finding> findings) {
  json.begin_array("findings");
  for (const Finding& finding : findings) {
    json.begin_object();
    write_finding_json(json, trace, finding);
    json.end();
  }
  json.end();
}

}  // namespace schedwhy
