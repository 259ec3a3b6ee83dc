#pragma once

#include "cli/command.hpp"
#include "cli/group_options.hpp"
#include "query/trace_needs.hpp"
#include "render/json.hpp"
#include "render/output_format.hpp"
#include "render/terminal.hpp"
#include "report/suggest.hpp"
#include "report/trace.hpp"
#include "store/reader.hpp"

// What all commands that read a trace share.

namespace schedwhy::cli {

using Format = OutputFormat;

struct Reading {
  std::unique_ptr<store::TraceFile> file;
  Selection selection;

  const TraceOutline& trace() const { return file->outline(); }
  // Fails for a sampled trace, which has no intervals to list or explain.
  Result<> require_switches() const;
};

struct ReadOptions {
  // Returns the command's own options, followed by the shared ones.
  std::vector<Option> after(std::vector<Option> own);
  Option wall_clock_option();
  Format format() const;
  Result<Filter> filter() const;
  // The trace that was named, or else the default one.
  std::string path() const { return file.value_or(std::string(kDefaultTrace)); }
  // Opens the trace, refuses it if it lacks what the command needs, and prints its warnings.
  Result<Reading> open(TraceNeeds needs = TraceNeeds::scheduling) const;

  Argument file;
  std::vector<std::string> threads;
  std::vector<std::string> pids;
  GroupOptions groups;
  std::vector<std::string> cpus;
  Argument from;
  Argument to;
  Argument format_name;
  bool all = false;
  bool no_index = false;
  bool wall_clock = false;
  bool is_one_of_several = false;  // then each error says which file it is about
};

// The summary after a recording already tells of losses in its first line and in a finding.
enum class LossWarnings : std::uint8_t { printed, left_out };

// Prints the trace's warnings on stderr, and applies the filter.
Result<Reading> start_reading(store::TraceFile file, const Filter& filter,
                              LossWarnings losses = LossWarnings::printed);

}  // namespace schedwhy::cli
