#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

// How a cgroup's path names a container or a systemd unit, and which of those a user's word stands for.

namespace schedwhy {

bool is_hex_container_id(std::string_view text);
// Docker and Kubernetes allow no other names.
bool is_container_name(std::string_view text);

// The id of the innermost container in the text of /proc/PID/cgroup, or nothing. LXC's ids are names.
std::string container_id_in(std::string_view proc_cgroup);

// The id as its runtime's tools show it.
std::string short_container_id(const std::string& id);

// Whether `wanted` is the container's name, POD/NAME, or the start of its id.
bool names_container(std::string_view wanted, std::string_view id, std::string_view name,
                     std::string_view pod);
// "web (3f4e8a1b2c9d)", or "shop-1/web (3f4e8a1b2c9d)".
std::string describe_container(const std::string& id, const std::string& name, const std::string& pod);

// The part of the path up to the unit that `wanted` names, or nothing. As for systemctl, the name needs no
// ".service". A template's name stands for its instances, and the end of a path is a name too.
std::string_view cgroup_of_unit(std::string_view cgroup, std::string_view wanted);

// The error for a name with several matches, which it lists.
Error ambiguous_name(std::string_view option, std::string_view name, const std::vector<std::string>& matches);

}  // namespace schedwhy
