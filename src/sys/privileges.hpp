#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace schedwhy {

// `capability` is one of the CAP_ numbers. It counts only in our own user namespace.
bool has_capability(int capability);
bool may_trace_with_bpf();

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string name;  // this and `home` are empty for a user who is not in the password database
  std::string home;
};

// Returns the user who ran sudo, if that is how we came to be root.
std::optional<User> sudo_user();

[[nodiscard]] bool become(const User& user);
// Gives up privileges permanently. Root becomes `wanted`, or else the user nobody. For any other user, only
// this thread loses its capabilities.
Result<> drop_privileges(const std::optional<User>& wanted = sudo_user());

}  // namespace schedwhy
