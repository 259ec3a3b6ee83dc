#pragma once

#include "import/binary/tracepoint_formats.hpp"
#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// For the events from `irq_entry` to `timer_exit`.
void add_interrupt(ForeignTrace& trace, const Spot& spot, Tracepoint kind, std::uint64_t number,
                   std::string_view name = {});

// Takes a kernel's raw record. False if it is shorter than its format says.
bool add_tracepoint(ForeignTrace& trace, Nanos time, std::uint32_t cpu, const TracepointRecord& record);

// The same from a format that has decoded the fields, in the order that `Tracepoint` gives.
struct DecodedFields {
  std::array<std::optional<std::uint64_t>, 7> numbers = {};
  std::array<std::string_view, 7> texts = {};

  bool has(std::size_t field) const { return numbers[field].has_value(); }
  std::uint64_t number(std::size_t field) const { return numbers[field].value_or(0); }
  std::uint32_t word(std::size_t field) const { return static_cast<std::uint32_t>(number(field)); }
  std::string_view text(std::size_t field) const { return texts[field]; }
};
void add_tracepoint(ForeignTrace& trace, const Spot& spot, Tracepoint kind, const DecodedFields& fields);

// Takes what the formats say of the whole file.
void note_formats(ForeignTrace& trace, const TracepointFormats& formats);

}  // namespace schedwhy::imports
