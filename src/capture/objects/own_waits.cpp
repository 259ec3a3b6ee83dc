#include "capture/objects/own_waits.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "capture/objects/futex_holders.hpp"
#include "capture/objects/proc_objects.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

constexpr const char* kOwnThreads = "/proc/self/task";
// The recorder reads the holder of a lock just as often.
constexpr Nanos kOwnHolderPeriod = 250 * kMillisecond;

// Returns nothing once the thread has gone. pthread_getcpuclockid makes the same id, but needs a pthread_t.
std::optional<Nanos> cpu_time_of_own_thread(std::uint32_t tid) {
  constexpr std::uint32_t kThreadSchedulerClock = 6;
  timespec time{};
  if (clock_gettime(static_cast<clockid_t>(~tid << 3 | kThreadSchedulerClock), &time) != 0)
    return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

WaitObject object_of_own_descriptor(const std::string& folder, int fd) {
  std::optional<OpenFile> file = open_file_of(folder, fd);
  return file ? object_of_open_file(folder, fd, std::move(*file)) : WaitObject();
}

WaitObject object_of_own_arguments(const std::string& folder, sw_argument role,
                                   const CallArguments& arguments) {
  const auto [first, second, third] = arguments;
  ProcMemory memory(folder);
  if (role == SW_ARG_DESCRIPTOR) return object_of_own_descriptor(folder, static_cast<int>(first));
  if (role == SW_ARG_PATH || role == SW_ARG_PATH_AT)
    return object_of_path_argument(memory, role == SW_ARG_PATH ? first : second);
  if (role == SW_ARG_POLL_FDS && static_cast<std::uint32_t>(second) == 1)
    return object_of_own_descriptor(folder, memory.read_as<int>(first).value_or(-1));
  const std::uint32_t child = child_in_call(role, arguments);
  return {ObjectKind::unknown, child != 0 ? fmt::format("pid {}", child) : std::string()};
}

// Without a stack, only a lock that records its owner shows what the futex is for.
void describe_own_futex(const std::string& folder, const CallArguments& arguments, OwnWait& wait) {
  const auto [address, operation, expected] = arguments;
  ProcMemory memory(folder);
  const FutexOwner owner = owner_of_futex(
      {static_cast<std::uint32_t>(getpid()), wait.tid},
      {address, static_cast<std::uint32_t>(operation), static_cast<std::uint32_t>(expected)}, memory);
  wait.object = {owner.use == FutexUse::owned ? ObjectKind::mutex : ObjectKind::futex,
                 fmt::format("{:#x}", address)};
  wait.futex = address;
  wait.holder = owner.holder;
}

}  // namespace

// The folder has a link for each thread, which is far cheaper to count than to list.
void OwnWaitReader::find_threads() {
  struct stat folder{};
  if (stat(kOwnThreads, &folder) != 0 || std::exchange(folder_links_, folder.st_nlink) == folder.st_nlink)
    return;
  const auto own_tid = static_cast<std::uint32_t>(gettid());
  for (const std::uint32_t tid : list_ids(kOwnThreads)) {
    if (tid != own_tid) threads_.try_emplace(tid);
  }
}

std::optional<OwnWait> OwnWaitReader::read(std::uint32_t tid, Nanos running, Thread& thread) {
  const std::string folder = fmt::format("{}/{}", kOwnThreads, tid);
  errno = 0;
  const std::string line =
      read_call_line(Descriptor(open((folder + "/syscall").c_str(), O_RDONLY | O_CLOEXEC)));
  const bool is_refused = line.empty() && (errno == EACCES || errno == EPERM);
  // The kernel answers only once the thread is off its core, so the switch lies before this time.
  const Nanos time = monotonic_now();
  if (line.starts_with("running") || (line.empty() && !is_refused)) return std::nullopt;
  // The files of a thread that is exiting belong to root too.
  was_refused_ = was_refused_ || (is_refused && prctl(PR_GET_DUMPABLE) != 1);
  thread = {running};
  const std::optional<ProcCall> call = parse_call_line(line);
  if (!call || !call->number) return std::nullopt;

  OwnWait wait{time, tid, system_call(*call->number)};
  if (wait.call.argument == SW_ARG_FUTEX) {
    describe_own_futex(folder, call->arguments, wait);
  } else {
    wait.object =
        object_in_call(wait.call, object_of_own_arguments(folder, wait.call.argument, call->arguments));
  }
  if (wait.holder.change == WaitHolder::Change::often) thread.read_again_at = time + kOwnHolderPeriod;
  // If the thread has run meanwhile, the readings may be of different waits.
  return cpu_time_of_own_thread(tid) == running ? std::optional(std::move(wait)) : std::nullopt;
}

std::vector<OwnWait> OwnWaitReader::look() {
  find_threads();
  const Nanos now = monotonic_now();
  std::vector<OwnWait> waits;
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    auto& [tid, thread] = *entry;
    const std::optional<Nanos> running = cpu_time_of_own_thread(tid);
    if (!running) {
      // A new thread may have taken its place in the count.
      folder_links_ = 0;
      entry = threads_.erase(entry);
      continue;
    }
    if (*running != thread.running || now >= thread.read_again_at) {
      if (std::optional<OwnWait> wait = read(tid, *running, thread)) waits.push_back(std::move(*wait));
    }
    ++entry;
  }
  return waits;
}

}  // namespace schedwhy
