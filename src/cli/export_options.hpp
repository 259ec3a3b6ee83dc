#pragma once

#include "cli/command.hpp"

namespace schedwhy::cli {

struct ExportKind {
  std::string format;    // empty if none was given
  std::string table;     // of CSV
  bool flame = false;    // of SVG
  bool one_job = false;  // of stacks
};

// Which options of `export` take effect for which output. `kind` is asked once the arguments have been read.
Restrictions export_restrictions(const std::function<ExportKind()>& kind);

}  // namespace schedwhy::cli
