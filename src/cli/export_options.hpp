#pragma once

#include "cli/command.hpp"

// Which options of `export` and `sql` take effect for which output. Any other is wrong usage.

namespace schedwhy::cli {

struct ExportKind {
  std::string_view format;
  std::string_view table;  // of CSV
  bool flame = false;      // of SVG
  bool one_job = false;    // of stacks
};

Result<> check_export_options(const std::vector<Option>& options, const ExportKind& kind);
// For `sql --schema`.
Result<> check_schema_options(const std::vector<Option>& options);

}  // namespace schedwhy::cli
