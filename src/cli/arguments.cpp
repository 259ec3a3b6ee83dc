#include "cli/arguments.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "sys/cgroups.hpp"

namespace schedwhy::cli {

std::vector<std::string> split_lists(const std::vector<std::string>& values) {
  std::vector<std::string> items;
  for (const std::string& value : values) {
    // pgrep and pidof separate with newlines and spaces.
    std::string list = value;
    std::replace_if(list.begin(), list.end(), [](char c) { return c == ' ' || c == '\n'; }, ',');
    const auto parts = split(list, ',');
    if (parts.empty()) items.emplace_back();
    items.insert(items.end(), parts.begin(), parts.end());
  }
  return items;
}

Result<ProcessChoice> parse_processes(std::string_view option, const std::vector<std::string>& values) {
  ProcessChoice choice;
  for (const std::string& value : values) {
    // Spaces separate the pids that pidof prints, but they are part of a name like "Web Content".
    const bool has_names = value.find_first_not_of("0123456789, \n") != std::string::npos;
    std::vector<std::string> items = split_lists({value});
    if (has_names) {
      items.clear();
      for (const std::string_view item : split(value, ',')) items.emplace_back(trim(item));
    }
    for (const std::string& item : items) {
      if (const auto pid = parse_number<std::uint32_t>(item); pid > 0) {
        choice.pids.push_back(*pid);
      } else if (item.find_first_not_of("0123456789-") != std::string::npos && !item.starts_with('-')) {
        choice.names.push_back(item);
      } else {
        return usage_error(
            fmt::format("{}: '{}' is not a pid. Give numbers or names, like 1234,nginx.", option, item));
      }
    }
  }
  return choice;
}

Result<std::vector<std::uint32_t>> find_live_processes(const std::vector<std::string>& values,
                                                       Namesakes wanted) {
  ProcessChoice choice = TRY(parse_processes("-p", values));
  for (const std::string& name : choice.names) {
    const std::vector<std::uint32_t> found = TRY(find_processes_named(name, wanted));
    choice.pids.insert(choice.pids.end(), found.begin(), found.end());
  }
  return std::move(choice.pids);
}

Restriction top_is_for_text(const Argument& top, const Argument& format) {
  return {"--top", [&] { return format.value_or("text") != "text" && top != "0"; },
          "is for text: JSON and CSV hold every row."};
}

Result<std::size_t> parse_rows(std::string_view text) {
  if (const auto rows = parse_number<std::size_t>(text)) return *rows;
  return usage_error(
      fmt::format("--top: '{}' is not a number of rows. Give one like 20, or 0 for all.", text));
}

Result<std::size_t> parse_count(std::string_view option, std::string_view text, std::size_t least,
                                std::size_t most) {
  if (const auto count = parse_number<std::size_t>(text); count && *count >= least && *count <= most)
    return *count;
  return usage_error(fmt::format("{}: '{}' is not a number from {} to {}.", option, text, least, most));
}

Result<Nanos> parse_time_limit(std::string_view option, std::string_view text) {
  const Nanos limit = TRY(value_of(option, parse_duration(text)));
  const std::string_view number = trim(text);
  if (limit == 0 || number.find_first_not_of("0123456789.") != std::string_view::npos) return limit;
  // Limits on scheduling mostly lie between 0.1 ms and 1 s, so suggest the unit that puts this one there.
  const char* likely = limit < kSecond / 10           ? "s"
                       : limit <= 1000 * kSecond      ? "ms"
                       : limit <= 1'000'000 * kSecond ? "us"
                                                      : "ns";
  return usage_error(fmt::format("{0}: '{1}' needs a unit: ns, us, ms, s, m or h. Did you mean {0} {1}{2}?",
                                 option, number, likely));
}

Result<Nanos> parse_deadline(std::string_view text) {
  const Nanos deadline = TRY(parse_time_limit("--deadline", text));
  if (deadline == 0) return usage_error("--deadline must be more than 0, like 16.7ms.");
  return deadline;
}

Result<std::size_t> parse_size(std::string_view option, std::string_view text, std::size_t least) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view unit = text.substr(digits);
  const bool known_unit =
      unit.empty() || unit.substr(1).empty() || unit.substr(1) == "B" || unit.substr(1) == "iB";
  const std::size_t power =
      unit.empty() ? 0 : std::string_view(" KMG").find(static_cast<char>(std::toupper(unit[0])));
  const std::uint64_t number = parse_number<std::uint32_t>(text.substr(0, digits)).value_or(0);
  const std::uint64_t bytes = known_unit && power <= 3 ? number << (10 * power) : 0;
  if (bytes < least || bytes > 1 << 30) {
    return usage_error(
        fmt::format("{}: '{}' is not a size from {}K to 1G. Write it like 16M.", option, text, least >> 10));
  }
  return static_cast<std::size_t>(bytes);
}

std::string cgroup_name(std::string_view path) {
  std::string name;
  for (const std::string_view part : split(path, '/')) name.append("/").append(part);
  const auto mount = find_cpu_cgroup_mount();
  // The v1 folder is often reached through a link named after one of its controllers.
  for (const std::string& folder :
       {mount ? mount->folder : "/sys/fs/cgroup", std::string("/sys/fs/cgroup/cpu")}) {
    if (!is_within(name, folder)) continue;
    name = (mount && mount->root != "/" ? mount->root : "") + name.substr(folder.size());
    break;
  }
  return name.empty() ? "/" : name;
}

Result<std::string> find_live_cgroup(const std::string& path) {
  const std::string name = cgroup_name(path);
  const auto mount = find_cpu_cgroup_mount();
  if (!mount) return Error{"The cpu cgroups are not mounted here, so --cgroup cannot work: use -p."};
  const std::string below = name.substr(std::min(mount->root == "/" ? 0 : mount->root.size(), name.size()));
  if (!is_within(name, mount->root) || access((mount->folder + below + "/cgroup.procs").c_str(), F_OK) != 0) {
    return Error{fmt::format("There is no cgroup {} under {}: look a process's up in /proc/PID/cgroup.", path,
                             mount->folder),
                 ENOENT};
  }
  return name;
}

}  // namespace schedwhy::cli
