#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace schedwhy::unwind {

struct SourceFrame {
  std::string function;  // demangled, without its arguments
  std::string file = {};
  std::uint32_t line = 0;
};

// What a file's debug information says of its addresses. A unit is indexed when it is first asked about.
class SourceLines {
 public:
  explicit SourceLines(Dwarf* dwarf);

  // Returns the frames, innermost first. All but the last are inlined. The list is empty if nothing is known.
  std::vector<SourceFrame> frames_at(std::uint64_t address);

 private:
  struct Piece {
    std::uint64_t end;
    Dwarf_Die entry;
  };
  using Pieces = std::map<std::uint64_t, Piece>;

  static void add(Pieces& pieces, Dwarf_Die entry);
  static const Piece* find(const Pieces& pieces, std::uint64_t address);
  static void add_functions(Pieces& pieces, Dwarf_Die parent, int depth);

  Pieces units_;
  std::map<Dwarf_Off, Pieces> functions_;  // by unit
};

}  // namespace schedwhy::unwind
