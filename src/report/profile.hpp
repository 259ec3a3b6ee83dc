#pragma once

#include "query/profile.hpp"
#include "render/output.hpp"
#include "render/output_format.hpp"

namespace schedwhy {

struct ReportOptions {
  std::vector<SortBy> keys;
  bool children = true;
  bool counts = false;
  std::optional<CallGraph::Towards> graph;
  // Smaller rows and branches are left out. Both are in percent, and the defaults are perf's.
  double least_row = 0;
  double least_branch = 0.5;
};

// "3,012 samples of cpu-clock, 3.01 s", and what the reader should know about them.
std::vector<std::string> describe_profile(const CallGraph& graph);
// In the layout of perf report --stdio.
void write_report_text(Output& out, const CallGraph& graph, const std::vector<CallGraph::Row>& rows,
                       const ReportOptions& options);
// The same rows in JSON or CSV, without the graph.
Result<> write_report_data(Output& out, OutputFormat format, TimeRange window, const CallGraph& graph,
                           const std::vector<CallGraph::Row>& rows, const ReportOptions& options);

}  // namespace schedwhy
