#include "base/kernel_version.hpp"

#include <charconv>

namespace schedwhy {

KernelVersion version_of_release(std::string_view release) {
  KernelVersion version{};
  const char* at = release.data();
  const char* const end = at + release.size();
  for (int& number : version) {
    at = std::from_chars(at, end, number).ptr;
    if (at == end || *at++ != '.') break;
  }
  return version[0] == 0 ? KernelVersion{6, 0, 0} : version;
}

}  // namespace schedwhy
