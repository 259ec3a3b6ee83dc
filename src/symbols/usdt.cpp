#include "symbols/usdt.hpp"

#include <cstring>

#include "base/strings.hpp"

namespace schedwhy {

std::vector<UsdtPlace> usdt_places(const ElfFile& file) {
  constexpr std::uint32_t kNoteVersion = 3;
  const std::size_t word_size = file.abi().word_size;
  const std::optional<std::uint64_t> base = file.address_of_section(".stapsdt.base");
  std::vector<UsdtPlace> places;
  for (const ElfNote& note : file.notes_of("stapsdt")) {
    // A note holds three addresses, and then the provider, the name and the arguments, each ending with a
    // zero byte.
    if (note.type != kNoteVersion || note.content.size() < 3 * word_size) continue;
    const auto word = [&](std::size_t index) {
      std::uint64_t value = 0;
      std::memcpy(&value, note.content.data() + index * word_size, word_size);
      return value;
    };
    const auto [provider, rest] = split_once(note.content.substr(3 * word_size), '\0');
    const std::string_view name = split_once(rest, '\0').first;
    if (provider.empty() || name.empty()) continue;
    // A tool such as prelink moves the sections, and leaves the notes as they were.
    const std::uint64_t shift = base && word(1) != 0 ? *base - word(1) : 0;
    places.push_back({std::string(provider) + ":" + std::string(name), word(0) + shift,
                      word(2) != 0 ? word(2) + shift : 0});
  }
  return places;
}

}  // namespace schedwhy
