#include "capture/bpf/programs.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/option_words.hpp"
#include "capture/bpf/bpf_sites.hpp"
#include "capture/bpf/used_types.hpp"
#include "capture/system_calls.hpp"
#include "sys/lockdown.hpp"
#include "sys/privileges.hpp"

// The compiled programs of sched.bpf.c, as part of this binary.
asm(".pushsection .rodata\n"
    ".balign 8\n"
    ".hidden schedwhy_bpf_start, schedwhy_bpf_end\n"
    "schedwhy_bpf_start: .incbin \"" SCHEDWHY_BPF_OBJECT
    "\"\n"
    "schedwhy_bpf_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char schedwhy_bpf_start[], schedwhy_bpf_end[];

namespace schedwhy {
namespace {

constexpr const char* kKernelBtf = "/sys/kernel/btf/vmlinux";
constexpr const char* kOnWakeup = "sw_wakeup";

std::vector<bpf_program*> programs_of(bpf_object* object) {
  std::vector<bpf_program*> programs;
  for (bpf_program* program = nullptr; (program = bpf_object__next_program(object, program)) != nullptr;) {
    programs.push_back(program);
  }
  return programs;
}

bool is_tracepoint(const bpf_program* program) {
  return bpf_program__autoload(program) && bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP;
}

// The programs read the calls of 64-bit tasks, whose numbers only a 64-bit build knows.
void classify_calls(sw_settings& settings) {
  if (sizeof(void*) != 8) return;
  for (int number = 0; number < SW_CALLS; ++number) {
    const SystemCall call = system_call(number);
    settings.calls[number] = static_cast<sw_u8>(call.argument << SW_CALL_BITS | static_cast<int>(call.kind));
  }
  settings.calls[SW_NO_NUMBER] = SW_NO_CALL;
}

bool size_site_maps(bpf_object* object, std::size_t cpu_slots, bool wanted) {
  // About ten thousand files and sockets can be new between two polls.
  constexpr std::size_t kObjectBytes = 1 << 20;
  const auto size = [&](const char* name, std::size_t entries, std::size_t least = 1) {
    return bpf_map__set_max_entries(bpf_object__find_map_by_name(object, name), wanted ? entries : least) ==
           0;
  };
  return size("sw_targets", EventBuilder::kTidLimit / sizeof(sw_u64)) && size("sw_threads", SW_THREADS) &&
         size("sw_steps", SW_STEPS) && size("sw_sent", SW_SENT_OBJECTS) && size("sw_stacks", cpu_slots) &&
         size("sw_objects", kObjectBytes, sysconf(_SC_PAGESIZE));
}

Error explain_refusal(int code) {
  if (code == EMFILE) return {"BPF needs about sixty open files: raise the limit with ulimit -n.", code};
  if (code != EPERM && code != EACCES) {
    Error error = system_error("This kernel does not take our BPF programs", code);
    error.message += " They need Linux 5.8 or later with BPF tracing.";
    return error;
  }
  if (!may_trace_with_bpf()) {
    return {"Recording with BPF needs root, or CAP_BPF and CAP_PERFMON: run it with sudo.", EPERM};
  }
  return {
      "The kernel refuses BPF even to root here, as in a container: record on the host, "
      "or give the container CAP_BPF and CAP_PERFMON.",
      EPERM};
}

}  // namespace

void BpfPrograms::CloseObject::operator()(bpf_object* object) const { bpf_object__close(object); }

Result<BpfPrograms> BpfPrograms::load(std::size_t cpu_slots, std::size_t ring_records,
                                      const CaptureOptions& options) {
  TRY(check_not_locked_down("BPF to read its memory,"));
  if (access(kKernelBtf, R_OK) != 0) {
    return Error{
        "This kernel has no BTF (/sys/kernel/btf/vmlinux), which BPF needs: boot one built with "
        "CONFIG_DEBUG_INFO_BTF.",
        ENOENT};
  }
  if (!may_trace_with_bpf()) return explain_refusal(EPERM);

  BpfPrograms loaded;
  loaded.cpu_slots_ = cpu_slots;
  loaded.ring_records_ = ring_records;
  // Without a file of types, libbpf would also look in the kernel's modules for a type that this kernel
  // lacks, and fail if it may not list them. It takes that file only by a path, which ours has only with
  // /proc.
  const Descriptor types(memfd_create("types", MFD_CLOEXEC));
  const std::string types_path = fmt::format("/proc/thread-self/fd/{}", types.get());
  const bool has_own_types = access(types_path.c_str(), R_OK) == 0;
  bpf_object_open_opts how{};
  how.sz = sizeof how;
  how.btf_custom_path = has_own_types ? types_path.c_str() : kKernelBtf;
  loaded.object_.reset(bpf_object__open_mem(schedwhy_bpf_start, schedwhy_bpf_end - schedwhy_bpf_start, &how));
  if (!loaded.object_) return system_error("Cannot open the built-in BPF programs");
  if (has_own_types) TRY(write_used_types(*bpf_object__btf(loaded.object_.get()), kKernelBtf, types.get()));
  TRY(loaded.configure(options));
  if (const int status = bpf_object__load(loaded.object_.get()); status != 0) {
    if (status == -ENOMEM)
      return Error{
          fmt::format("There is no memory for the kernel's buffers: lower {}.", option_words().buffer_size),
          ENOMEM};
    return explain_refusal(-status);
  }
  loaded.globals_ = TRY(loaded.map_array("sw_globals"));
  loaded.cores_ = TRY(loaded.map_array("sw_cores"));
  loaded.records_ = TRY(loaded.map_array("sw_records"));

  const bpf_program* iterator = bpf_object__find_program_by_name(loaded.object_.get(), "sw_snapshot");
  loaded.iterator_ = Descriptor(bpf_link_create(bpf_program__fd(iterator), 0, BPF_TRACE_ITER, nullptr));
  if (!loaded.iterator_) return explain_refusal(errno);
  // The iterator's first run records our pid namespace. The other programs need that from their first event
  // on.
  const Descriptor first_run(bpf_iter_create(loaded.iterator_.get()));
  char byte = 0;
  if (!first_run || read(first_run.get(), &byte, 1) < 0) return explain_refusal(errno);
  return loaded;
}

Result<> BpfPrograms::configure(const CaptureOptions& options) {
  const std::size_t cpu_slots = cpu_slots_;
  const bool interrupts = options.interrupts;
  const auto map = [this](const char* name) { return bpf_object__find_map_by_name(object_.get(), name); };
  const std::size_t affinity_bytes = (cpu_slots + 7) / 8;
  sw_settings settings{static_cast<sw_u32>(std::countr_zero(ring_records_)),
                       // If the affinity mask does not fit, report none. A truncated mask would be wrong.
                       static_cast<sw_u32>(affinity_bytes <= SW_AFFINITY_BYTES ? affinity_bytes : 0),
                       interrupts ? 1U : 0U,
                       options.sites ? 1U : 0U,
                       options.has_targets() ? 0U : 1U,
                       options.descendants == Descendants::none ? 0U : 1U,
                       // The rest of the buffer is for the stacks that are earned until the next poll.
                       static_cast<sw_u32>(BpfSites::buffer_bytes(cpu_slots) / BpfSites::kStackBytes / 2),
                       {}};
  classify_calls(settings);
  // All cores share the ring buffer for rare events. Its size follows the number of cores within these
  // bounds, and is larger if every interrupt goes through it too.
  constexpr std::size_t kFewestCores = 8;
  constexpr std::size_t kMostCores = 32;
  constexpr std::size_t kBytesPerCore = 512 << 10;
  constexpr std::size_t kBytesPerCoreWithInterrupts = 2 << 20;
  const std::size_t task_bytes = std::bit_ceil(std::clamp(cpu_slots, kFewestCores, kMostCores)) *
                                 (interrupts ? kBytesPerCoreWithInterrupts : kBytesPerCore);
  if (bpf_map__set_initial_value(map(".rodata"), &settings, sizeof settings) != 0 ||
      bpf_map__set_max_entries(map("sw_cores"), cpu_slots) != 0 ||
      bpf_map__set_max_entries(map("sw_records"), cpu_slots * ring_records_) != 0 ||
      bpf_map__set_max_entries(map("sw_tasks"), task_bytes) != 0 ||
      !size_site_maps(object_.get(), cpu_slots, options.sites)) {
    return system_error("Cannot size the BPF buffers");
  }

  // Load each optional program only if its tracepoint exists. Setting the attach target checks that in the
  // kernel's BTF, which the load has to parse anyway.
  for (bpf_program* program : programs_of(object_.get())) {
    if (bpf_program__autoload(program)) continue;
    const char* tracepoint = std::strchr(bpf_program__section_name(program), '/') + 1;
    // Each timer has its own tracepoints, so local_timer is needed only to measure the whole interrupt.
    if (!interrupts && std::string_view(tracepoint).starts_with("local_timer")) continue;
    bpf_program__set_autoload(program, bpf_program__set_attach_target(program, 0, tracepoint) == 0);
  }
  return Ok{};
}

Result<Mapping> BpfPrograms::map_array(const char* name) const {
  const bpf_map* map = bpf_object__find_map_by_name(object_.get(), name);
  return map_shared(bpf_map__fd(map), std::size_t{bpf_map__max_entries(map)} * bpf_map__value_size(map),
                    PROT_READ | PROT_WRITE);
}

Result<> BpfPrograms::attach(const bpf_program* program) {
  Descriptor link(bpf_raw_tracepoint_open(nullptr, bpf_program__fd(program)));
  if (!link) return system_error(std::string("Cannot attach to ") + bpf_program__section_name(program));
  links_.push_back(std::move(link));
  return Ok{};
}

Result<> BpfPrograms::attach() {
  for (const bpf_program* program : programs_of(object_.get())) {
    if (is_tracepoint(program) && std::strcmp(bpf_program__name(program), kOnWakeup) != 0)
      TRY(attach(program));
  }
  return Ok{};
}

Result<> BpfPrograms::attach_to_wakeups() {
  return attach(bpf_object__find_program_by_name(object_.get(), kOnWakeup));
}

Result<std::vector<sw_task>> BpfPrograms::snapshot() {
  const Descriptor run(bpf_iter_create(iterator_.get()));
  std::string bytes;
  if (!run || !read_to_end(run.get(), bytes)) return system_error("Cannot list the threads");
  std::vector<sw_task> tasks(bytes.size() / sizeof(sw_task));
  std::copy_n(bytes.data(), tasks.size() * sizeof(sw_task), reinterpret_cast<char*>(tasks.data()));
  return tasks;
}

std::uint64_t BpfPrograms::missed_events() const {
  std::uint64_t missed = 0;
  for (const char* name :
       {"sw_switch", "sw_waking", "sw_migrate", "sw_fork", "sw_exec", "sw_rename", "sw_exit"}) {
    bpf_prog_info info{};
    std::uint32_t size = sizeof info;
    const int fd = bpf_program__fd(bpf_object__find_program_by_name(object_.get(), name));
    if (bpf_obj_get_info_by_fd(fd, &info, &size) == 0) missed += info.recursion_misses;
  }
  return missed;
}

int BpfPrograms::map_fd(const char* name) const {
  return bpf_object__find_map_fd_by_name(object_.get(), name);
}

}  // namespace schedwhy
