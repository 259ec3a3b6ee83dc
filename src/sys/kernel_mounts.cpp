#include "sys/kernel_mounts.hpp"

#include <sys/mount.h>

namespace schedwhy {

Descriptor mount_detached(const char* type) {
  const Descriptor context(fsopen(type, FSOPEN_CLOEXEC));
  if (!context || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return Descriptor(fsmount(context.get(), FSMOUNT_CLOEXEC, 0));
}

}  // namespace schedwhy
