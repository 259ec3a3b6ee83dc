#pragma once

#include "query/viewer_snapshot.hpp"
#include "render/output.hpp"
#include "report/viewer_panels/panels.hpp"

// The JSON documents that the viewer's page reads. page/types.ts declares their shapes.
//
// A finding and a stall have the shape that `summary` and `explain` give them, with a few more keys. A time
// on the trace's clock can be too large for JavaScript's numbers, so the page's own keys count from the
// trace's start. A text that the page shows has been through `printable`.

namespace schedwhy {

// The trace, its threads and its cores.
Result<> write_viewer_outline(Output& out, const ViewerModel& model);
// The findings and the summary.
Result<> write_viewer_findings(Output& out, const ViewerModel& model);
// The loops and the rows of markers.
Result<> write_viewer_details(Output& out, const ViewerModel& model);
// The table of threads, for the summary of a range.
void write_viewer_summary(Output& out, const Summary& summary);
void write_viewer_stall(Output& out, const ViewerModel& model, const Stall& stall);
Result<> write_viewer_panel(Output& out, const ViewerModel& model, const ViewerPanel& panel, TimeRange range);
// The history of the object that is waited on at this site.
Result<> write_viewer_object(Output& out, const ViewerModel& model, SiteId site);

// All that an exported page holds.
Result<> write_viewer_snapshot(Output& out, const ViewerModel& model, const ViewerSnapshot& snapshot);

}  // namespace schedwhy
