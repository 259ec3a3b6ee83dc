// A new format is a function here, and a line in formats.cpp.
#pragma once

#include <span>

#include "analysis/profile/functions.hpp"
#include "pipeline/profile_file.hpp"
#include "render/output.hpp"

namespace schedwhy::exports {

struct Request {
  const store::TraceFile& file;
  const Selection& selection;
  ProfileQuery profile;
  Functions::Options functions;
  bool with_pid = false;  // after the thread's name, in folded stacks
  std::string table;      // for CSV
  std::string host;

  const TraceOutline& trace() const { return file.outline(); }
};

struct Format {
  enum class Holds : std::uint8_t { scheduling, stacks, anything };

  std::string_view name;
  Holds holds;
  bool binary;
  Result<> (*write)(const Request&, Output&);
};

std::span<const Format> formats();

Result<> write_folded(const Request& request, Output& out);
Result<> write_pprof(const Request& request, Output& out);

}  // namespace schedwhy::exports
