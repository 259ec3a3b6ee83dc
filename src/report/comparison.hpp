#pragma once

#include "query/comparison.hpp"
#include "render/output.hpp"

namespace schedwhy {

// The warning for a comparison without `same_waits`. It starts in lower case, to follow "warning: ".
std::string describe_different_waits(const RunComparison& comparison);

struct ComparisonLayout {
  std::string path_a;
  std::string path_b;
  std::size_t rows = 0;  // 0 shows all
};

void write_comparison_text(Output& out, const RunComparison& comparison, const ComparisonLayout& layout);
void write_comparison_json(Output& out, const RunComparison& comparison);
// A row for each name and run.
void write_comparison_csv(Output& out, const RunComparison& comparison);

}  // namespace schedwhy
