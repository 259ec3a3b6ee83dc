#include "unwind/source_lines.hpp"

#include <dwarf.h>

#include "symbols/function_name.hpp"

namespace schedwhy::unwind {
namespace {

// Debug information is untrusted, so there is a bound on how deep we follow its nesting.
constexpr int kDeepestNesting = 200;

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

std::string function_of(Dwarf_Die& entry) {
  Dwarf_Attribute attribute;
  for (const int name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    const char* linked = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
    if (linked != nullptr) return FunctionName::of(linked).qualified;
  }
  return text_of(dwarf_diename(&entry));
}

Dwarf_Word number_of(Dwarf_Die& entry, int name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

// Returns the function at this address, followed by each function that is inlined into the previous one.
std::vector<Dwarf_Die> calls_at(Dwarf_Die scope, std::uint64_t address) {
  std::vector<Dwarf_Die> calls{scope};
  for (int depth = 0; depth < kDeepestNesting; ++depth) {
    bool more = dwarf_child(&scope, &scope) == 0;
    while (more && dwarf_haspc(&scope, address) != 1) more = dwarf_siblingof(&scope, &scope) == 0;
    if (!more) break;
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) calls.push_back(scope);
  }
  return calls;
}

}  // namespace

// This reads the ranges of each unit, because clang does not write .debug_aranges.
SourceLines::SourceLines(Dwarf* dwarf) {
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;)
    add(units_, entry);
}

void SourceLines::add(Pieces& pieces, Dwarf_Die entry) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  // Code that the linker dropped is left at address 0.
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    if (start != 0 && start < end) pieces.try_emplace(start, Piece{end, entry});
  }
}

const SourceLines::Piece* SourceLines::find(const Pieces& pieces, std::uint64_t address) {
  auto after = pieces.upper_bound(address);
  return after != pieces.begin() && address < (--after)->second.end ? &after->second : nullptr;
}

void SourceLines::add_functions(Pieces& pieces, Dwarf_Die parent, int depth) {
  Dwarf_Die entry;
  for (bool more = depth < kDeepestNesting && dwarf_child(&parent, &entry) == 0; more;
       more = dwarf_siblingof(&entry, &entry) == 0) {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_subprogram) add(pieces, entry);
    if (tag != DW_TAG_inlined_subroutine) add_functions(pieces, entry, depth + 1);
  }
}

std::vector<SourceFrame> SourceLines::frames_at(std::uint64_t address) {
  const Piece* covering = find(units_, address);
  if (covering == nullptr) return {};
  Dwarf_Die unit = covering->entry;
  const auto [functions, is_new] = functions_.try_emplace(dwarf_dieoffset(&unit));
  if (is_new) add_functions(functions->second, unit, 0);
  const Piece* function = find(functions->second, address);
  if (function == nullptr) return {};

  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  Dwarf_Line* place = dwarf_getsrc_die(&unit, address);
  int line = 0;
  dwarf_lineno(place, &line);
  std::string file = text_of(dwarf_linesrc(place, nullptr, nullptr));

  std::vector<SourceFrame> frames;
  for (std::vector<Dwarf_Die> calls = calls_at(function->entry, address); !calls.empty(); calls.pop_back()) {
    frames.push_back({function_of(calls.back()), file, static_cast<std::uint32_t>(line)});
    file = text_of(dwarf_filesrc(files, number_of(calls.back(), DW_AT_call_file), nullptr, nullptr));
    line = static_cast<int>(number_of(calls.back(), DW_AT_call_line));
  }
  return frames;
}

}  // namespace schedwhy::unwind
