#include "sys/lockdown.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/kernel_mounts.hpp"

namespace schedwhy {

std::string lockdown_mode() {
  std::optional<std::string> modes = read_small_file("/sys/kernel/security/lockdown");
  if (!modes) {
    if (const Descriptor folder = mount_detached("securityfs"))
      modes = read_small_file("lockdown", folder.get());
  }
  return std::string(split_once(split_once(modes.value_or(""), '[').second, ']').first);
}

Result<> check_not_locked_down(std::string_view what) {
  if (lockdown_mode() != "confidentiality") return Ok{};
  return Error{
      fmt::format("The kernel is in confidentiality lockdown, which forbids {} even to root. It lasts until "
                  "the next boot: start the kernel with lockdown=integrity, which allows tracing.",
                  what),
      EPERM};
}

}  // namespace schedwhy
