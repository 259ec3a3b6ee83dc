#pragma once

#include "symbols/symbol_table.hpp"

namespace schedwhy {

// The places through which the calls of a function come in, so that each call passes exactly one.
struct FunctionEntries {
  std::vector<FunctionSymbol>
      entries;  // one for each address: overloads, instances and the compiler's copies
  std::vector<std::string> signatures;  // more than one if the name is overloaded
  // The compiler has cut the function in two, so as to inline its start. Such calls pass no entry.
  bool split = false;
};

// `typed` is a name as FunctionName::answers_to takes it, or a symbol exactly as it is in the file.
FunctionEntries find_function(const SymbolTable& table, std::string_view typed);

// For suggestions: without argument lists.
std::vector<std::string> function_names(const SymbolTable& table);

}  // namespace schedwhy
