#include "sys/running_kernel.hpp"

#include <sys/utsname.h>

namespace schedwhy {

RunningKernel running_kernel() {
  utsname names{};
  uname(&names);
  return {names.nodename, names.release, names.machine};
}

}  // namespace schedwhy
