#include "process/task_reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <climits>

#include "process/parsing.hpp"
#include "process/sched_file.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy::process {

Result<TaskReader> TaskReader::open(std::size_t files_to_keep) {
  TaskReader reader;
  reader.proc_ = Descriptor(::open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC));
  struct stat self{};
  if (!reader.proc_ || fstatat(reader.proc_.get(), "self", &self, AT_SYMLINK_NOFOLLOW) != 0)
    return Error{"/proc is not mounted, so no process can be found: run mount -t proc proc /proc.", ENOENT};
  reader.files_to_keep_ = files_to_keep;
  // The buffer grows when a file does not fit. It must hold PATH_MAX from the start, for `read_executable`.
  constexpr std::size_t kFirstBufferBytes = 16384;
  reader.buffer_ = std::vector<char>(kFirstBufferBytes);
  return reader;
}

const char* TaskReader::path_of(const Task& task, std::string_view file) {
  constexpr std::size_t kDigits = 10;
  char* at = std::to_chars(path_.data(), path_.data() + kDigits, task.pid).ptr;
  if (task.is_thread()) {
    at = std::copy_n("/task/", 6, at);
    at = std::to_chars(at, at + kDigits, task.tid).ptr;
  }
  if (!file.empty()) *at++ = '/';
  *std::copy(file.begin(), file.end(), at) = 0;
  return path_.data();
}

void TaskReader::note_failure() {
  if (errno == ENOENT || errno == ESRCH || errno == EACCES || errno == EPERM || failure_) return;
  failure_ = system_error("Cannot read the processes in /proc");
}

Descriptor TaskReader::open_file(const Task& task, std::string_view file) {
  Descriptor opened(openat(proc_.get(), path_of(task, file), O_RDONLY | O_CLOEXEC));
  if (!opened) note_failure();
  return opened;
}

// These files return all that fits in one read, so a short read means the end of the file.
std::optional<std::string_view> TaskReader::contents(const Descriptor& file) {
  if (!file) return std::nullopt;
  for (;; buffer_.resize(4 * buffer_.size())) {
    const ssize_t size = pread(file.get(), buffer_.data(), buffer_.size(), 0);
    if (size < 0) break;
    if (size < std::ssize(buffer_)) return std::string_view(buffer_.data(), size);
  }
  note_failure();
  return std::nullopt;
}

std::optional<std::string_view> TaskReader::contents(const Task& task, std::string_view file) {
  return contents(open_file(task, file));
}

// An open file stays bound to its task, so after a reuse of the id it fails and does not show the new task.
bool TaskReader::read_stat(Task& task) {
  if (!task.stat_file && files_to_keep_ > 0) {
    task.stat_file = open_file(task, "stat");
    if (task.stat_file) --files_to_keep_;
  }
  const auto text = task.stat_file ? contents(task.stat_file) : contents(task, "stat");
  // A task that is being released shows 0 threads, and zeros in most other fields.
  return text && parse_stat(*text, task.stat) && task.stat.threads > 0;
}

void TaskReader::forget(Task& task) {
  for (Task& thread : task.threads) forget(thread);
  if (task.stat_file) ++files_to_keep_;
  task.stat_file.reset();
}

bool TaskReader::read(Task& task, Needs needs) {
  const auto lacks = [&](Needs some) { return (needs & some & ~task.known) != 0; };
  const bool has_memory = task.stat.virtual_bytes > 0;
  if ((lacks(need::kStatus) || (lacks(need::kLockedMemory) && has_memory)) && !read_status(task))
    return false;
  if (lacks(need::kOwner) && !read_owner(task)) return false;
  if (lacks(need::kMemory)) {
    const auto text = has_memory ? contents(task, "statm") : "";
    if (!text) return false;
    task.memory = parse_statm(*text);
  }
  if (lacks(need::kCommandLine) && !task.stat.is_kernel_thread() &&
      !read_text(task, "cmdline", task.command_line))
    return false;
  // A kernel may be built without these two.
  if (lacks(need::kWaitChannel)) read_text(task, "wchan", task.wait_channel);
  if (lacks(need::kCgroups)) read_text(task, "cgroup", task.cgroups);
  if (lacks(need::kExecutable)) read_executable(task);
  if (lacks(need::kTimes) && !read_times(task)) return false;
  if (lacks(need::kCounts | need::kSchedFile) && !read_sched(task, needs)) return false;
  task.known |= needs;
  return true;
}

bool TaskReader::read_status(Task& task) {
  const auto text = contents(task, "status");
  if (!text) return false;
  task.status = std::make_unique<Status>(parse_status(*text));
  task.user = task.status->users[kEffective];
  task.group = task.status->groups[kEffective];
  task.memory = task.status->memory;
  task.known |= need::kStatus | need::kLockedMemory | need::kOwner | need::kMemory;
  return true;
}

// The folder's owner is the effective uid and gid, even if the files in it belong to root.
bool TaskReader::read_owner(Task& task) {
  struct stat folder{};
  if (fstatat(proc_.get(), path_of(task, ""), &folder, 0) != 0) return false;
  task.user = folder.st_uid;
  task.group = folder.st_gid;
  return true;
}

bool TaskReader::read_text(const Task& task, std::string_view file, std::string& text) {
  const auto found = contents(task, file);
  text = found.value_or("");
  return found.has_value();
}

void TaskReader::read_executable(Task& task) {
  const ssize_t size = readlinkat(proc_.get(), path_of(task, "exe"), buffer_.data(), PATH_MAX);
  task.executable.assign(buffer_.data(), std::max<ssize_t>(size, 0));
}

bool TaskReader::read_times(Task& task) {
  // With its accounting off, an old kernel prints zeros, even for us.
  if (!has_schedstat_) {
    const auto own = contents(Descriptor(openat(proc_.get(), "self/schedstat", O_RDONLY | O_CLOEXEC)));
    has_schedstat_ = own && *own != "0 0 0\n";
  }
  if (!*has_schedstat_) return true;
  const auto times = parse_proc_schedstat(contents(task, "schedstat").value_or(""));
  if (!times) return false;
  task.counters.running_ns = times->running_ns;
  task.counters.queued_ns = times->queued_ns;
  task.counters.runs = times->runs;
  return true;
}

bool TaskReader::read_sched(Task& task, Needs needs) {
  // Before Linux 6.15, `sched` needs CONFIG_SCHED_DEBUG.
  if (!has_sched_) has_sched_ = faccessat(proc_.get(), "self/sched", F_OK, 0) == 0;
  if (!*has_sched_) {
    if ((needs & need::kCounts) == 0) return true;
    if (!read_status(task)) return false;
    task.counters.voluntary = task.status->voluntary;
    task.counters.involuntary = task.status->involuntary;
    return true;
  }
  const auto text = contents(task, "sched");
  if (!text) return false;
  task.counters.voluntary = find_sched_count(*text, "nr_voluntary_switches");
  task.counters.involuntary = find_sched_count(*text, "nr_involuntary_switches");
  task.counters.migrations = find_sched_count(*text, "se.nr_migrations");
  if ((needs & need::kSchedFile) != 0) task.sched = parse_sched(*text);
  return true;
}

}  // namespace schedwhy::process
