#include "sys/memory_maps.hpp"

#include <sys/sysmacros.h>

#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/process.hpp"

namespace schedwhy {

std::vector<FileMapping> parse_mappings(std::string_view maps) {
  constexpr std::string_view kDeleted = " (deleted)";
  const auto hex = [](std::string_view text) { return parse_number<std::uint64_t>(text, 16).value_or(0); };
  std::vector<FileMapping> mappings;
  for (const std::string_view line : split(maps, '\n')) {
    // start-end rights offset major:minor inode path
    const std::size_t path_start = std::min(line.find_first_of("/["), line.size());
    const std::vector<std::string_view> fields = split(line.substr(0, path_start), ' ');
    if (fields.size() != 5 || fields[1].size() != 4) continue;
    const auto [start, end] = split_once(fields[0], '-');
    const auto [driver, unit] = split_once(fields[3], ':');
    const std::string_view path = line.substr(path_start);
    const bool deleted = path.ends_with(kDeleted);
    mappings.push_back({.start = hex(start),
                        .end = hex(end),
                        .offset = hex(fields[2]),
                        .device = makedev(hex(driver), hex(unit)),
                        .inode = parse_number<std::uint64_t>(fields[4]).value_or(0),
                        .writable = fields[1][1] == 'w',
                        .executable = fields[1][2] == 'x',
                        .shared = fields[1][3] == 's',
                        .path = std::string(path.substr(0, path.size() - (deleted ? kDeleted.size() : 0))),
                        .deleted = deleted});
  }
  return mappings;
}

std::vector<FileMapping> parse_file_mappings(std::string_view maps) {
  std::vector<FileMapping> mappings = parse_mappings(maps);
  std::erase_if(mappings, [](const FileMapping& mapping) { return !mapping.path.starts_with('/'); });
  return mappings;
}

std::vector<FileMapping> file_mappings_of(std::uint32_t pid) {
  return parse_file_mappings(read_small_file(proc_folder_of(pid) + "/maps").value_or(""));
}

}  // namespace schedwhy
