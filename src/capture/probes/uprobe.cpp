#include "capture/probes/uprobe.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"
#include "sys/running_kernel.hpp"

namespace schedwhy {
namespace {

constexpr const char* kDevice = "/sys/bus/event_source/devices/uprobe";

// A 32-bit kernel would write an instruction of the wrong encoding into Thumb code. A 64-bit kernel cannot
// probe 32-bit programs at all, and under linux32 it calls itself armv8l.
bool suits_arm_kernel(const ProbeSite& site) {
  const std::string machine = running_kernel().architecture;
  return !site.thumb && machine.starts_with("armv") && !machine.starts_with("armv8");
}

// The kernel checks the instruction only once the file is mapped somewhere, and it reports a refusal only to
// whoever registers the probe. So we map the site ourselves before registering.
Mapping map_site(const ProbeSite& site) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* address = mmap(nullptr, page, PROT_READ, MAP_PRIVATE, site.file->fd(),
                       static_cast<off_t>(site.offset / page * page));
  return {address == MAP_FAILED ? nullptr : static_cast<std::byte*>(address), Unmap{page}};
}

}  // namespace

Result<> open_uprobe(const ProbeSite& site, std::uint32_t number, const std::vector<std::uint32_t>& own_pids,
                     ProbeEvents& events) {
  const auto type =
      parse_number<std::uint32_t>(trim(read_small_file(fmt::format("{}/type", kDevice)).value_or("")));
  if (!type) return Error{"this kernel has no uprobes", ENOSYS};
  if (site.file->abi().machine == EM_ARM && !suits_arm_kernel(site))
    return Error{"uprobes do not work on Thumb code, nor on 32-bit Arm code under a 64-bit kernel", ENOTSUP};
  if (site.semaphore_offset > UINT32_MAX ||
      (site.semaphore_offset != 0 && !read_small_file(fmt::format("{}/format/ref_ctr_offset", kDevice))))
    return Error{"this kernel's uprobes cannot raise its semaphore", ENOTSUP};

  const std::string path = fmt::format("/proc/self/fd/{}", site.file->fd());
  ProbeEvent event = ProbeEvent::of(number, *type);
  event.attr.config = site.semaphore_offset << 32;
  event.attr.uprobe_path = reinterpret_cast<std::uintptr_t>(path.c_str());
  event.attr.probe_offset = site.offset;
  // Filter out our own processes, which may call the same library.
  if (in_initial_pid_namespace())
    event.filter = fmt::format("common_pid != {}", fmt::join(own_pids, " && common_pid != "));
  const Mapping mapping = map_site(site);
  const Result<ProbeEvents::Handle> opened = events.open_for_all(event);
  if (opened) return Ok{};
  const int code = opened.error().code;
  if (code == EACCES || code == EPERM) return Error{"uprobes need root", EACCES};
  return Error{"the kernel refuses a uprobe there (" + opened.error().message + ")", code};
}

}  // namespace schedwhy
