#include "sys/tracefs.hpp"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include <thread>

#include "base/option_words.hpp"
#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/kernel_mounts.hpp"
#include "sys/lockdown.hpp"

namespace schedwhy {
namespace {

constexpr const char* kUsualPlace = "/sys/kernel/tracing";

Descriptor open_tracefs_folder(const std::string& path) {
  return Descriptor(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

// This searches the list of mounts, because merely accessing /sys/kernel/debug/tracing would mount tracefs
// there permanently.
Descriptor find_writable_mount() {
  const std::string mounts = read_small_file("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    // id parent device root folder options [tags...] - type source options
    const auto fields = split(line, ' ');
    if (fields.size() < 9 || fields[3] != "/" || line.find(" - tracefs ") == std::string_view::npos) continue;
    Descriptor folder = open_tracefs_folder(std::string(fields[4]));
    struct statfs status{};
    if (folder && fstatfs(folder.get(), &status) == 0 && status.f_type == TRACEFS_MAGIC &&
        (status.f_flags & ST_RDONLY) == 0)
      return folder;
  }
  return {};
}

// Before Linux 5.2 there is no fsopen. Mount it in a private mount namespace that only a temporary thread
// enters.
Descriptor mount_in_private_namespace() {
  Descriptor folder;
  int code = 0;
  std::thread([&] {
    if (unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
        mount("tracefs", kUsualPlace, "tracefs", 0, nullptr) == 0)
      folder = open_tracefs_folder(kUsualPlace);
    code = errno;
  }).join();
  errno = code;
  return folder;
}

}  // namespace

Result<Descriptor> open_tracefs() {
  TRY(check_not_locked_down("tracefs"));
  Descriptor folder = find_writable_mount();
  if (!folder) folder = mount_detached("tracefs");
  if (!folder && errno == ENOSYS) folder = mount_in_private_namespace();
  if (folder) return folder;
  const int code = errno;
  if (code == EPERM || code == EACCES) {
    return Error{
        "tracefs is not mounted for writing, and mounting it needs CAP_SYS_ADMIN: run this with sudo.", code};
  }
  if (code == ENODEV || code == ENOENT)
    return Error{fmt::format("This kernel has no tracefs: use one with CONFIG_FTRACE, or choose {}.",
                             option_words().another_source),
                 code};
  Error error = system_error("Cannot mount tracefs", code);
  error.message.back() = ';';
  error.message += " try mount -t tracefs tracefs /sys/kernel/tracing.";
  return error;
}

}  // namespace schedwhy
