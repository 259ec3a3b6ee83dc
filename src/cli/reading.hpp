#pragma once

#include "analysis/selection.hpp"
#include "cli/command.hpp"
#include "render/json.hpp"
#include "render/terminal.hpp"
#include "report/suggest.hpp"
#include "report/trace.hpp"
#include "store/reader.hpp"

// What all commands that read a trace share.

namespace schedwhy::cli {

enum class Format { text, json, csv };

struct Reading {
  std::unique_ptr<store::TraceFile> file;
  Selection selection;

  const TraceOutline& trace() const { return file->outline(); }
  // For commands that list intervals, which a sampled trace does not have.
  Result<> require_switches() const;
};

struct ReadOptions {
  // The command's own options, then the shared ones.
  std::vector<Option> after(std::vector<Option> own);
  Format format() const;
  Result<Filter> filter() const;
  // Another tool's file may have switches without their cores, or only samples.
  enum class Needs {
    scheduling,
    totals,  // the cores may be missing
    events,  // the switches may be
    anything,
  };
  // Says on stderr what is wrong with the trace.
  Result<Reading> open(Needs needs = Needs::scheduling) const;

  Argument file;
  std::vector<std::string> threads;
  std::vector<std::string> pids;
  std::vector<std::string> cgroups;
  std::vector<std::string> cpus;
  Argument from;
  Argument to;
  Argument format_name;
  bool all = false;
};

Result<Reading> start_reading(store::TraceFile file, const Filter& filter);
void warn_about_losses(const TraceOutline& trace);

// Sets up the table of a listing in the chosen format, and has `list` fill it. In JSON it is the array `key`
// of a document, or a stream of lines where there is no key. `more` adds to a document.
Result<int> write_listing(const Reading& reading, Format format, std::string_view key,
                          const std::function<Result<>(TableSink&, const Output&)>& list,
                          const std::function<Result<>(JsonWriter&, const Output&)>& more = {});

}  // namespace schedwhy::cli
