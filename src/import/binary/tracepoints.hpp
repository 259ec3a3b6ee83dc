#pragma once

#include "import/binary/tracepoint_formats.hpp"
#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// For the tracepoints that begin or end an interrupt, a softirq or a timer's callback.
void add_interrupt(ForeignTrace& trace, const CommonFields& common, Tracepoint kind, std::uint64_t number,
                   std::string_view name = {});

// Adds a kernel's raw record to the trace. Returns false if it is shorter than its format says.
bool add_tracepoint(ForeignTrace& trace, Nanos time, std::uint32_t cpu, const TracepointRecord& record);

// A tracepoint's fields from a file format that has already decoded them, in the order that `Tracepoint`
// lists.
struct DecodedFields {
  std::array<std::optional<std::uint64_t>, 7> numbers = {};
  std::array<std::string_view, 7> texts = {};

  bool has(std::size_t field) const { return numbers[field].has_value(); }
  std::uint64_t number(std::size_t field) const { return numbers[field].value_or(0); }
  std::uint32_t word(std::size_t field) const { return static_cast<std::uint32_t>(number(field)); }
  std::string_view text(std::size_t field) const { return texts[field]; }
};
void add_tracepoint(ForeignTrace& trace, const CommonFields& common, Tracepoint kind,
                    const DecodedFields& fields);

// Passes the mark of a preemption to the trace, and warns of the formats that were not understood.
void note_formats(ForeignTrace& trace, const TracepointFormats& formats);

}  // namespace schedwhy::imports
