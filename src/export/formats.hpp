#pragma once

#include <span>

#include "query/findings.hpp"
#include "query/flame.hpp"
#include "render/output.hpp"

// A new format is a function here, a line in formats.cpp, and its options in cli/export_options.cpp.

namespace schedwhy {
struct ViewerBaseline;
}  // namespace schedwhy

namespace schedwhy::exports {

struct Request {
  const store::TraceFile& file;  // for an export, it is already redacted
  const Selection& selection;
  ProfileQuery profile = {};
  Functions::Options functions = {};
  bool with_pid = false;                                // folded stacks show the pid after the thread's name
  std::string table = {};                               // for CSV
  std::string title = {};                               // of a page
  bool flame = false;                                   // for SVG, instead of a timeline
  std::shared_ptr<const ViewerBaseline> baseline = {};  // for a page; it is redacted too
  // Two tables need the findings, so they are kept here once `findings` has found them.
  mutable std::optional<std::vector<Finding>> known_findings = {};

  const TraceOutline& trace() const { return file.outline(); }
  // Returns the findings that `summary` shows, in its order.
  Result<std::span<const Finding>> findings() const;
};

struct Format {
  enum class Holds : std::uint8_t { scheduling, stacks, anything };

  std::string_view name;
  Holds holds;
  bool binary;
  Result<> (*write)(const Request&, Output&);
};

std::span<const Format> formats();

Result<> write_perfetto(const Request& request, Output& out);
Result<> write_chrome(const Request& request, Output& out);
Result<> write_ftrace(const Request& request, Output& out);
Result<> write_trace_dat(const Request& request, Output& out);
Result<> write_html(const Request& request, Output& out);
Result<> write_svg(const Request& request, Output& out);
Result<> write_folded(const Request& request, Output& out);
Result<> write_pprof(const Request& request, Output& out);
Result<> write_csv(const Request& request, Output& out);
Result<> write_sqlite(const Request& request, Output& out);
Result<> write_schedwhy(const Request& request, Output& out);

}  // namespace schedwhy::exports
