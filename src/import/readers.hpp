#pragma once

#include "import/foreign_trace.hpp"
#include "store/input_file.hpp"

// A new format is two functions here, and a line in import.cpp.

namespace schedwhy::imports {

bool is_perf_data(const store::InputFile& input);
Result<> read_perf_data(store::InputFile& input, ForeignTrace& trace);

bool is_simpleperf_report(const store::InputFile& input);
Result<> read_simpleperf_report(store::InputFile& input, ForeignTrace& trace);

bool is_trace_dat(const store::InputFile& input);
Result<> read_trace_dat(store::InputFile& input, ForeignTrace& trace);

bool is_ctf(const store::InputFile& input);
Result<> read_ctf(store::InputFile& input, ForeignTrace& trace);

bool is_perfetto(const store::InputFile& input);
Result<> read_perfetto(store::InputFile& input, ForeignTrace& trace);

bool is_text(const store::InputFile& input);
// Whether its first lines are those of a trace, and not just any text.
bool starts_with_events(const store::InputFile& input);
Result<> read_text(store::InputFile& input, ForeignTrace& trace);

// Returns our name for one of ftrace's clocks. It fails for a clock that does not count nanoseconds.
Result<std::string> clock_named(std::string_view ftrace_name, const std::string& file_name);

}  // namespace schedwhy::imports
