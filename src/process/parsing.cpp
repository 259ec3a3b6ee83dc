#include "process/parsing.hpp"

#include <unistd.h>

#include "base/strings.hpp"

namespace schedwhy::process {
namespace {

std::array<std::uint32_t, 4> four_ids(std::string_view text) {
  std::array<std::uint32_t, 4> ids{};
  for (std::uint32_t& id : ids) id = static_cast<std::uint32_t>(take_number(text));
  return ids;
}

void parse_memory_line(std::string_view key, std::string_view value, Status& status) {
  const std::int64_t bytes = take_amount(value, 1024);
  const auto add = [bytes](std::int64_t& sum) {
    sum = std::clamp(sum + bytes, std::int64_t{0}, INT64_MAX / 2);
  };
  if (key == "VmRSS") status.memory.resident_bytes = bytes;
  if (key == "RssFile" || key == "RssShmem") add(status.memory.shared_bytes);
  if (key == "VmData" || key == "VmStk") add(status.memory.data_bytes);
  if (key == "VmLck") status.locked_bytes = bytes;
  if (key == "VmSwap") status.swapped_bytes = bytes;
}

void parse_signal_line(std::string_view key, std::string_view value, Status& status) {
  const auto mask = [&] { return parse_number<std::uint64_t>(trim(value), 16).value_or(0); };
  if (key == "SigPnd") status.pending_for_thread = mask();
  if (key == "ShdPnd") status.pending_for_process = mask();
  if (key == "SigBlk") status.blocked = mask();
  if (key == "SigIgn") status.ignored = mask();
  if (key == "SigCgt") status.caught = mask();
}

}  // namespace

std::int64_t take_number(std::string_view& text) {
  const char* at = text.data();
  const char* end = at + text.size();
  while (at != end && (*at == ' ' || *at == '\t')) ++at;
  const bool negative = at != end && *at == '-';
  if (negative) ++at;
  std::uint64_t value = 0;
  for (; at != end && *at >= '0' && *at <= '9'; ++at) value = 10 * value + (*at - '0');
  text = {at, static_cast<std::size_t>(end - at)};
  return static_cast<std::int64_t>(negative ? -value : value);
}

std::int64_t take_amount(std::string_view& text, std::int64_t unit) {
  const std::int64_t most = INT64_MAX / 2 / unit;
  return std::clamp(take_number(text), -most, most) * unit;
}

std::int64_t page_bytes() {
  static const std::int64_t bytes = sysconf(_SC_PAGESIZE);
  return bytes;
}

bool parse_stat(std::string_view text, Stat& stat) {
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == std::string_view::npos || close < open || close + 3 > text.size()) return false;
  stat.name = text.substr(open + 1, close - open - 1);
  stat.state = text[close + 2];
  text.remove_prefix(close + 3);
  // The fields are numbered as in proc(5).
  std::array<std::int64_t, 42> field{};
  for (std::size_t number = 4; number < field.size(); ++number) field[number] = take_number(text);
  stat.parent = field[4];
  stat.group = field[5];
  stat.session = field[6];
  stat.terminal = field[7];
  stat.foreground_group = field[8];
  stat.flags = field[9];
  stat.minor_faults = field[10];
  stat.major_faults = field[12];
  stat.cpu_ticks = field[14] + field[15];
  stat.children_cpu_ticks = field[16] + field[17];
  stat.priority = field[18];
  stat.nice = field[19];
  stat.threads = field[20];
  stat.start_ticks = field[22];
  stat.virtual_bytes = field[23];
  stat.rough_resident_pages = field[24];
  stat.code_bytes = field[27] - field[26];
  stat.cpu = field[39];
  stat.real_time_priority = field[40];
  stat.policy = field[41];
  return true;
}

Memory parse_statm(std::string_view text) {
  std::array<std::int64_t, 6> bytes{};
  for (std::int64_t& field : bytes) field = take_amount(text, page_bytes());
  return {.resident_bytes = bytes[1], .shared_bytes = bytes[2], .data_bytes = bytes[5]};
}

Status parse_status(std::string_view text) {
  Status status;
  while (!text.empty()) {
    const auto [line, rest] = split_once(text, '\n');
    text = rest;
    auto [key, value] = split_once(line, ':');
    switch (key.empty() ? ' ' : key.front()) {
      case 'V':
      case 'R': parse_memory_line(key, value, status); break;
      case 'S': parse_signal_line(key, value, status); break;
      default:
        if (key == "Uid") status.users = four_ids(value);
        if (key == "Gid") status.groups = four_ids(value);
        if (key == "Cpus_allowed_list") status.affinity = trim(value);
        if (key == "voluntary_ctxt_switches") status.voluntary = take_number(value);
        if (key == "nonvoluntary_ctxt_switches") status.involuntary = take_number(value);
    }
  }
  return status;
}

}  // namespace schedwhy::process
