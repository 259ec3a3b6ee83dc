#pragma once

#include "query/comparison.hpp"
#include "render/output.hpp"
#include "table/table.hpp"

namespace schedwhy {

// The warning for a comparison without `same_waits`. It starts in lower case, to follow "warning: ".
std::string describe_different_waits(const RunComparison& comparison);

struct ComparisonLayout {
  std::string path_a;
  std::string path_b;
  std::size_t rows = 0;  // 0 shows all
};

// The parts of the text. They hold untrusted names.
std::string_view name_of(FindingChange::Kind kind);
std::string describe_runs(const RunComparison& comparison, const ComparisonLayout& layout);
// It is empty if either run has a problem.
std::string describe_no_problem(const RunComparison& comparison);
std::string describe_change(const RunComparison& comparison, const FindingChange& change);
std::string describe_largest_change(const ThreadChange& change);
Columns<ThreadChange> thread_change_columns();

void write_comparison_text(Output& out, const RunComparison& comparison, const ComparisonLayout& layout);
void write_comparison_json(Output& out, const RunComparison& comparison);
// A row for each name and run.
void write_comparison_csv(Output& out, const RunComparison& comparison);

}  // namespace schedwhy
