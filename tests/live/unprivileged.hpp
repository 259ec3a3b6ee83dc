#pragma once

#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "live/live_test.hpp"

namespace schedwhy::test {

// For the sources that work as nobody. The limits and mounts apply to what the test starts from then on.
class UnprivilegedTest : public LiveTest {
 protected:
  void limit(int resource, rlim_t soft, rlim_t hard) {
    launch_.before_exec = [=] {
      const rlimit value{soft, hard};
      if (setrlimit(static_cast<decltype(RLIMIT_NOFILE)>(resource), &value) != 0) _exit(126);
    };
  }

  void mount_privately(const char* type, const char* folder, const char* options = nullptr) {
    launch_.before_exec = [=] {
      if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
          mount(type, folder, type, 0, options) != 0) {
        _exit(126);
      }
    };
  }
  // Kernels that know this spelling keep the option to one mount.
  void hide_others() { mount_privately("proc", "/proc", "hidepid=invisible"); }

  // A copy of the workload that runs as another user who has no rights either.
  std::string setuid_workload() const {
    const std::string copy = path("guarded");
    std::filesystem::copy_file(workload_, copy);
    if (chown(copy.c_str(), kNobody - 1, kNobody) != 0 || chmod(copy.c_str(), 04750) != 0)
      throw std::runtime_error("cannot make a setuid program");
    return copy;
  }

  Outcome record(const Words& arguments) const {
    return schedwhy(Words{"record", "-q", "--source", source_} + arguments);
  }
};

}  // namespace schedwhy::test
