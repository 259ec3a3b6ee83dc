#include "event/group_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/strings.hpp"

namespace schedwhy {
namespace {

constexpr std::size_t kContainerIdLength = 64;

// A level is "ID", "docker-ID.scope", "libpod-ID", "pod.slice:cri-containerd:ID" or "lxc.payload.NAME".
std::string_view container_id_at(std::string_view level, std::string_view parent) {
  constexpr std::string_view kLxc = "lxc.payload.", kScope = ".scope";
  if (level.starts_with(kLxc)) return level.substr(kLxc.size());
  if (parent == "lxc" || parent == "lxc.payload") return level;
  // A container's monitor has the same id, but runs outside it.
  if (level.find("conmon-") != std::string_view::npos) return {};
  if (level.ends_with(kScope)) level.remove_suffix(kScope.size());
  level.remove_prefix(level.find_last_of("-:") + 1);
  return is_hex_container_id(level) ? level : std::string_view();
}

// `path` ends in the unit.
bool names_unit(std::string_view wanted, std::string_view path) {
  const std::string_view unit = path.substr(path.rfind('/') + 1);
  const std::size_t dot = unit.rfind('.');
  const std::string_view type = unit.substr(std::min(dot, unit.size()));
  if (type != ".service" && type != ".scope" && type != ".slice") return false;
  if (wanted.find('/') != std::string_view::npos) return path.ends_with(wanted);
  if (wanted.ends_with(type)) {
    wanted.remove_suffix(type.size());
  } else if (type == ".slice") {
    return false;
  }
  const std::string_view stem = unit.substr(0, dot);
  return wanted == stem || wanted == split_once(stem, '@').first;
}

}  // namespace

bool is_hex_container_id(std::string_view text) {
  return text.size() == kContainerIdLength && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_container_name(std::string_view text) {
  constexpr std::size_t kLongestName = 253;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !text.empty() && text.size() <= kLongestName && std::ranges::all_of(text, is_allowed);
}

std::string container_id_in(std::string_view proc_cgroup) {
  for (const std::string_view line : split(proc_cgroup, '\n')) {
    std::string_view id;
    std::string_view parent;
    for (const std::string_view level : split(split_once(split_once(line, ':').second, ':').second, '/')) {
      if (const std::string_view here = container_id_at(level, parent); is_container_name(here)) id = here;
      parent = level;
    }
    if (!id.empty()) return std::string(id);
  }
  return {};
}

std::string short_container_id(const std::string& id) {
  constexpr std::size_t kShortIdLength = 12;
  return is_hex_container_id(id) ? id.substr(0, kShortIdLength) : id;
}

bool names_container(std::string_view wanted, std::string_view id, std::string_view name,
                     std::string_view pod) {
  // A shorter word, such as "db", is more likely a name than the start of an id.
  constexpr std::size_t kShortestId = 4;
  if (wanted.empty()) return false;
  if (const auto [of_pod, own] = split_once(wanted, '/'); !own.empty()) return of_pod == pod && own == name;
  return wanted == name ||
         (wanted.size() >= kShortestId && is_hex_container_id(id) && id.starts_with(wanted));
}

std::string describe_container(const std::string& id, const std::string& name, const std::string& pod) {
  const std::string brief = short_container_id(id);
  const std::string text = (pod.empty() ? "" : pod + "/") + (name.empty() ? brief : name);
  return brief.empty() || text == brief ? text : fmt::format("{} ({})", text, brief);
}

std::string_view cgroup_of_unit(std::string_view cgroup, std::string_view wanted) {
  for (std::size_t end = 0; end < cgroup.size();) {
    end = std::min(cgroup.find('/', end + 1), cgroup.size());
    if (names_unit(wanted, cgroup.substr(0, end))) return cgroup.substr(0, end);
  }
  return {};
}

Error ambiguous_name(std::string_view option, std::string_view name,
                     const std::vector<std::string>& matches) {
  constexpr std::size_t kMostListed = 20;
  const std::span listed = std::span(matches).first(std::min(matches.size(), kMostListed));
  return {fmt::format("{} {} has {} matches: {}{}. Name the ones that you mean.", option, name,
                      matches.size(), fmt::join(listed, ", "),
                      listed.size() < matches.size() ? " and more" : "")};
}

}  // namespace schedwhy
