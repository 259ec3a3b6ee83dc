#include "sys/kernel_version.hpp"

#include <sys/utsname.h>

#include "base/strings.hpp"

namespace schedwhy {

std::pair<int, int> kernel_version() {
  utsname names{};
  uname(&names);
  const auto [major, rest] = split_once(names.release, '.');
  const std::string_view minor = rest.substr(0, rest.find_first_not_of("0123456789"));
  return {parse_number<int>(major).value_or(0), parse_number<int>(minor).value_or(0)};
}

}  // namespace schedwhy
