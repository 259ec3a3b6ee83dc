#pragma once

#include <span>

#include "query/stalls/stall.hpp"
#include "render/terminal.hpp"

namespace schedwhy {

// Every text here holds untrusted names.

std::string_view name_of(Verdict verdict);

// Who stalled, when and for how long.
std::string headline(const TraceOutline& trace, const Stall& stall);
// One sentence.
std::string verdict_text(const TraceOutline& trace, const Stall& stall);

// One line of a stall's explanation. A front end lays it out by its role.
struct StallLine {
  enum class Role : std::uint8_t { headline, verdict, cause, condition, code, comparison, advice };

  Role role = Role::headline;
  std::string text;
  Nanos duration = 0;  // of a cause
  // Of a cause, but for the last line, which sums those that are too small to show.
  std::optional<CauseKind> kind = {};

  // The text with its duration or label before it.
  std::string labelled() const;
  // The same, indented below the headline.
  std::string indented() const;
  // Where the rest of it goes on, if it is wrapped.
  std::size_t hanging() const;
};

std::string_view name_of(StallLine::Role role);

std::vector<StallLine> stall_lines(const TraceOutline& trace, const Stall& stall);

void write_stall_text(Output& out, const Terminal& terminal, std::span<const StallLine> lines);

}  // namespace schedwhy
