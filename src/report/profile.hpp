#pragma once

#include "analysis/profile/call_graph.hpp"
#include "render/output.hpp"
#include "table/table.hpp"

namespace schedwhy {

struct ReportOptions {
  std::vector<SortBy> keys;
  bool children = true;
  bool counts = false;
  std::optional<CallGraph::Towards> graph;
  double least_row = 0;  // these two in percent
  double least_branch = 0.5;
};

// "3,012 samples of cpu-clock, 3.01 s", and what the reader should know about them.
std::vector<std::string> describe_profile(const CallGraph& graph);
// In the layout of perf report --stdio.
void write_report_text(Output& out, const CallGraph& graph, const std::vector<CallGraph::Row>& rows,
                       const ReportOptions& options);
Columns<CallGraph::Row> report_columns(const CallGraph& graph, const ReportOptions& options);
double percent_of(const CallGraph& graph, std::int64_t weight);

}  // namespace schedwhy
