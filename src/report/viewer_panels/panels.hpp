#pragma once

#include "report/viewer_panels/page_json.hpp"

// The documents for the panels of the viewer's page. Each has the words and figures of its command.

namespace schedwhy {

// Each leaves the document open. Those of the stalls, the flows, the path and the comparison are always about
// the whole window.
Result<> write_stalls_panel(PageJson& json, TimeRange range);
Result<> write_waits_panel(PageJson& json, TimeRange range);
Result<> write_links_panel(PageJson& json, TimeRange range);
Result<> write_jobs_panel(PageJson& json, TimeRange range);
Result<> write_latency_panel(PageJson& json, TimeRange range);
Result<> write_flows_panel(PageJson& json, TimeRange range);
Result<> write_path_panel(PageJson& json, TimeRange range);
Result<> write_comparison_panel(PageJson& json, TimeRange range);
Result<> write_object_panel(PageJson& json, SiteId site);

struct ViewerPanel {
  std::string_view route;
  Result<> (*write)(PageJson&, TimeRange);
};

// The server has a route for each, and an exported page holds each for the whole window.
inline constexpr std::array<ViewerPanel, 8> kViewerPanels{{{"stalls", write_stalls_panel},
                                                           {"waits", write_waits_panel},
                                                           {"links", write_links_panel},
                                                           {"jobs", write_jobs_panel},
                                                           {"latency", write_latency_panel},
                                                           {"flows", write_flows_panel},
                                                           {"path", write_path_panel},
                                                           {"comparison", write_comparison_panel}}};

}  // namespace schedwhy
