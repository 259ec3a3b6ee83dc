#include "import/trace_dat/dat_options.hpp"

#include <cstdlib>

#include "base/strings.hpp"

namespace schedwhy::imports {
namespace {

// One option names an instance, and each that follows is about one of its cores.
void read_cpu_stats(std::string_view text, DatLayout& layout) {
  DatCoreStats* core = nullptr;
  for (const std::string_view line : split(text, '\n')) {
    const auto [key, value] = split_once(line, ':');
    const std::uint64_t count = parse_number<std::uint64_t>(trim(value)).value_or(0) & (UINT64_MAX >> 16);
    if (key == "Buffer") {
      layout.stats.emplace_back(trim(value), DatStats());
      core = nullptr;
    } else if (key == "CPU") {
      if (layout.stats.empty()) layout.stats.emplace_back();
      core = &layout.stats.back().second[static_cast<std::uint32_t>(count)];
    } else if (core != nullptr) {
      if (key == "entries" || key == "read events") core->kept += count;
      if (key == "overrun") core->overwritten += count;
      if (key == "dropped events" || key == "commit overrun") core->dropped += count;
    }
  }
}

// In decimal or after "0x". A negative one may be written as its 64 bits.
std::int64_t written_number(std::string_view text) {
  return static_cast<std::int64_t>(std::strtoull(std::string(text).c_str(), nullptr, 0));
}

}  // namespace

std::string chosen_clock(std::string_view clocks) {
  return std::string(split_once(split_once(clocks, '[').second, ']').first);
}

void read_dat_option(DatId id, std::string_view value, DatLayout& layout) {
  const std::string_view text = before_zero(value);
  ByteReader bytes(value, layout.header.order);
  switch (id) {
    case DatId::date: layout.microseconds_to_date = written_number(text); break;
    case DatId::offset: layout.offset = written_number(text); break;
    case DatId::cpu_stats: read_cpu_stats(text, layout); break;
    case DatId::clock: layout.clock = chosen_clock(text); break;
    case DatId::uname: layout.uname = text; break;
    case DatId::guest: ++layout.guests; break;
    case DatId::tgids: layout.tgids = text; break;
    case DatId::cpu_count:
      if (value.size() > 8) layout.tgids = text;  // gpuvis used this id before trace-cmd did
      if (value.size() == 4 && layout.cpus == 0) layout.cpus = bytes.u32();
      break;
    case DatId::tsc_to_nanoseconds:
      layout.tsc_multiplier = bytes.u32();
      layout.tsc_shift = bytes.u32();
      break;
    default: break;
  }
}

}  // namespace schedwhy::imports
