#pragma once

#include "symbols/symbol_table.hpp"

namespace schedwhy {

// The entry points of a function, chosen so that each call passes exactly one of them.
struct FunctionEntries {
  std::vector<FunctionSymbol> entries;  // one for each overload, instance and clone
  std::vector<std::string> signatures;  // more than one if the name is overloaded
  // The compiler has split the function in order to inline its start. Inlined calls pass no entry point.
  bool split = false;
};

// `typed` is a name as FunctionName::answers_to takes it, or a symbol exactly as it is in the file.
FunctionEntries find_function(const SymbolTable& table, std::string_view typed);

// Returns the names without argument lists, for use in suggestions.
std::vector<std::string> function_names(const SymbolTable& table);

}  // namespace schedwhy
