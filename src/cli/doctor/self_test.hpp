#pragma once

#include <string>
#include <vector>

#include "capture/sources.hpp"

namespace schedwhy::cli {

// One figure of one thread, by a source and by the kernel.
struct Comparison {
  std::string_view source;
  std::string thread;
  std::string_view figure;  // a key of the summary
  std::int64_t ours = 0;
  std::int64_t kernel = 0;
  std::int64_t tolerance = 0;

  bool is_time() const { return figure.ends_with("_ns"); }
  bool agrees() const { return std::abs(ours - kernel) <= tolerance; }
};

// Records a workload of known truth. Takes a second and a half.
Result<std::vector<Comparison>> run_self_test(const SourceKind& kind);

}  // namespace schedwhy::cli
