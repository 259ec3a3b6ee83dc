// The panel that compares the trace with a baseline.

#include "report/comparison.hpp"
#include "report/findings.hpp"
#include "report/slow_jobs.hpp"
#include "report/viewer_panels/panels.hpp"

namespace schedwhy {
namespace {

void write_page_changes(PageJson& json, const RunComparison& comparison) {
  json.begin_array("findings");
  for (const FindingChange& change : comparison.findings) {
    json.begin_object();
    json.text("change", change.is_certain ? name_of(change.kind()) : "uncertain");
    json.text("severity", name_of(change.severity()));
    json.text("text", describe_change(comparison, change));
    json.end();
  }
  json.end();
}

// Every cell is a text.
void write_page_thread_changes(PageJson& json, std::span<const ThreadChange> changes) {
  const Columns<ThreadChange> columns = thread_change_columns();
  json.begin_array("headings");
  for (const Column<ThreadChange>& column : columns) json.text({}, column.spec.heading);
  json.end();
  json.begin_array("threads");
  for (const ThreadChange& change : changes) {
    json.begin_array({});
    for (const Column<ThreadChange>& column : columns)
      json.text({}, std::get<std::string>(column.value(change)));
    json.end();
  }
  json.end();
}

}  // namespace

Result<> write_comparison_panel(PageJson& json, TimeRange /*range*/) {
  const std::shared_ptr<const RunComparison> comparison = TRY(json.model.panels.comparison());
  std::vector<std::string> texts{describe_no_problem(*comparison)};
  for (const LoopChange& loop : comparison->loops) texts.push_back(describe_loop_change(loop));
  if (!comparison->changes.empty()) texts.push_back(describe_largest_change(comparison->changes.front()));
  json.text("text", describe_runs(*comparison, {json.model.baseline->title, json.model.title}));
  json.texts("texts", texts);
  json.texts("notes", {comparison->same_waits ? "" : describe_different_waits(*comparison)});
  write_page_changes(json, *comparison);
  write_page_thread_changes(json, comparison->changes);
  return Ok{};
}

}  // namespace schedwhy
