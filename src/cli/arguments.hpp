#pragma once

#include "base/time.hpp"
#include "cli/command.hpp"
#include "record/session/named_targets.hpp"

// Values that several commands take. A malformed one is a usage error.

namespace schedwhy::cli {

// Repeated options and lists with commas mean the same.
std::vector<std::string> split_lists(const std::vector<std::string>& values);
// The values of -p or --pid, each of which is a pid or a name.
struct ProcessChoice {
  std::vector<std::uint32_t> pids;
  std::vector<std::string> names;
};
Result<ProcessChoice> parse_processes(std::string_view option, const std::vector<std::string>& values);
// The same, with the names looked up among the running processes.
Result<std::vector<std::uint32_t>> find_live_processes(const std::vector<std::string>& values,
                                                       Namesakes wanted);
// Refuses --top for JSON and CSV, which always hold every row. It lets --top 0 pass, which asks for just
// that.
Restriction top_is_for_text(const Argument& top, const Argument& format);
// The value of --top.
Result<std::size_t> parse_rows(std::string_view text);
Result<std::size_t> parse_count(std::string_view option, std::string_view text, std::size_t least,
                                std::size_t most);
// A limit or threshold on a time. Unless it is 0 it needs its unit: taken as seconds, it would never be
// reached.
Result<Nanos> parse_time_limit(std::string_view option, std::string_view text);
// The value of --deadline.
Result<Nanos> parse_deadline(std::string_view text);
// A size like "64K" or "16M", from `least` to 1G. `least` must be a whole number of kibibytes.
Result<std::size_t> parse_size(std::string_view option, std::string_view text, std::size_t least);
inline Result<std::size_t> parse_buffer_size(std::string_view text) {
  return parse_size("--buffer-size", text, 4096);
}

// A cgroup as /proc/PID/cgroup names it, from that form or from its folder under /sys/fs/cgroup.
std::string cgroup_name(std::string_view path);
// The same, for one that must exist on this machine.
Result<std::string> find_live_cgroup(const std::string& path);

}  // namespace schedwhy::cli
