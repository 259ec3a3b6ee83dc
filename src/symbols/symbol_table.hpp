#pragma once

#include "symbols/elf_file.hpp"

namespace schedwhy {

struct FunctionSymbol {
  std::string name;           // mangled, and without a version
  std::uint64_t address = 0;  // as linked
  std::uint64_t size = 0;
  bool thumb = false;        // 32-bit Arm's shorter encoding
  bool indirect = false;     // an IFUNC: the code here only chooses the function, as the program is loaded
  bool old_version = false;  // kept for programs that were linked against an earlier release
};

// The functions that a file defines, from .symtab, .dynsym and its debug file.
class SymbolTable {
 public:
  // `debug` is the result of find_debug_file, or null.
  SymbolTable(const ElfFile& file, const ElfFile* debug);

  // These are sorted by address. A function can have several names.
  const std::vector<FunctionSymbol>& functions() const { return functions_; }
  // Returns the function whose code includes this address, or null.
  const FunctionSymbol* containing(std::uint64_t address) const;
  // Whether only the exported functions are known.
  bool stripped() const { return stripped_; }

 private:
  void add_symbols_of(const ElfFile& file);

  std::vector<FunctionSymbol> functions_;
  bool stripped_ = true;
};

}  // namespace schedwhy
