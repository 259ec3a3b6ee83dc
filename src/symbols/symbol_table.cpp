#include "symbols/symbol_table.hpp"

#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <tuple>

namespace schedwhy {
namespace {

// These limit the memory for names, since every symbol of a crafted file could point to the same enormous
// string.
constexpr std::size_t kLongestName = 16384;
constexpr std::size_t kMostNameBytes = std::size_t{1} << 29;
constexpr GElf_Versym kHiddenVersion = 0x8000;

Elf_Data* find_versions(Elf* elf) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == SHT_GNU_versym)
      return elf_getdata(section, nullptr);
  }
  return nullptr;
}

// In .symtab the version is part of the name: "name@@CURRENT" or "name@OLD".
FunctionSymbol describe(const GElf_Sym& symbol, std::string_view name, ElfAbi abi) {
  const std::size_t at = name.find('@');
  const bool thumb = abi.machine == EM_ARM && (symbol.st_value & 1) != 0;
  return {.name = std::string(name.substr(0, at)),
          .address = symbol.st_value - (thumb ? 1 : 0),
          .size = symbol.st_size,
          .thumb = thumb,
          .indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
          .old_version = at != std::string_view::npos && !name.substr(at).starts_with("@@")};
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& file, const ElfFile* debug) {
  add_symbols_of(file);
  if (stripped_ && debug != nullptr) add_symbols_of(*debug);
  std::sort(functions_.begin(), functions_.end(), [](const FunctionSymbol& a, const FunctionSymbol& b) {
    return std::tie(a.address, a.name, a.old_version) < std::tie(b.address, b.name, b.old_version);
  });
  const auto same = [](const FunctionSymbol& a, const FunctionSymbol& b) {
    return a.address == b.address && a.name == b.name;
  };
  functions_.erase(std::unique(functions_.begin(), functions_.end(), same), functions_.end());
}

void SymbolTable::add_symbols_of(const ElfFile& file) {
  Elf* const elf = file.handle();
  std::size_t name_bytes = 0;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    if (header.sh_type == SHT_SYMTAB) stripped_ = false;
    Elf_Data* const symbols = elf_getdata(section, nullptr);
    Elf_Data* const versions = header.sh_type == SHT_DYNSYM ? find_versions(elf) : nullptr;
    GElf_Sym symbol{};
    for (int i = 0; name_bytes < kMostNameBytes && gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
      const int type = GELF_ST_TYPE(symbol.st_info);
      if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF) continue;
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name == nullptr || *name == '\0') continue;
      FunctionSymbol& function =
          functions_.emplace_back(describe(symbol, {name, strnlen(name, kLongestName)}, file.abi()));
      if (GElf_Versym version = 0; gelf_getversym(versions, i, &version) != nullptr)
        function.old_version = (version & kHiddenVersion) != 0;
      name_bytes += sizeof function + function.name.size();
    }
  }
}

const FunctionSymbol* SymbolTable::containing(std::uint64_t address) const {
  auto after = std::ranges::upper_bound(functions_, address, {}, &FunctionSymbol::address);
  if (after == functions_.begin()) return nullptr;
  // Of several names for one address, some may have no size.
  for (const std::uint64_t start = after[-1].address;
       after != functions_.begin() && after[-1].address == start; --after) {
    if (address - start < after[-1].size) return &after[-1];
  }
  return nullptr;
}

}  // namespace schedwhy
