// Writes the viewer's page with its data embedded, so that it works without a server.

#include "export/formats.hpp"
#include "page/page.hpp"
#include "query/viewer_snapshot.hpp"
#include "report/viewer.hpp"

namespace schedwhy::exports {

Result<> write_html(const Request& request, Output& out) {
  if (request.selection.window.length() == 0)
    return Error{"The trace is empty, so there is nothing to show. Record for longer."};
  const ViewerModel model(request.file, request.selection, request.title, request.profile.jobs,
                          request.baseline, kSnapshotLimits);
  const ViewerSnapshot snapshot = TRY(make_viewer_snapshot(model));
  Output data;
  TRY(write_viewer_snapshot(data, model, snapshot));
  out.write(page_html(data.take()));
  return Ok{};
}

}  // namespace schedwhy::exports
