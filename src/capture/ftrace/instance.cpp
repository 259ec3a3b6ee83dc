#include "capture/ftrace/instance.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "base/c_handle.hpp"
#include "base/option_words.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"
#include "sys/files.hpp"
#include "sys/tracefs.hpp"

namespace schedwhy {
namespace {

constexpr std::string_view kPrefix = "schedwhy-";

Error failure(const std::string& what, int code = errno) {
  std::string advice = fmt::format("choose {}", option_words().another_source);
  if (code == EACCES || code == EPERM) advice = "run this with sudo, or as a user who may write to tracefs";
  if (code == EMFILE) advice = "raise ulimit -Hn, since each core takes a descriptor";
  if (code == ENOMEM) advice = fmt::format("lower {}", option_words().buffer_size);
  return {fmt::format("Cannot {} ({}): {}.", what, std::generic_category().message(code), advice), code};
}

// Our instances are named "schedwhy-PID-TIME". The whole form must match, because a person may have named an
// instance "schedwhy-test".
bool may_be_stale(std::string_view name) {
  if (!name.starts_with(kPrefix)) return false;
  const auto [pid_text, time_text] = split_once(name.substr(kPrefix.size()), '-');
  const auto pid = parse_number<pid_t>(pid_text);
  const auto time = parse_number<Nanos>(time_text);
  if (!pid || !time || *pid <= 0) return false;
  // A recorder that is just starting has no file of its instance open yet. So an instance that is younger
  // than this is stale only if its process has gone.
  constexpr Nanos kLongestStart = 10 * kSecond;
  const bool young = *time > monotonic_now() - kLongestStart;
  return !young || (kill(*pid, 0) != 0 && errno == ESRCH);
}

// A running recorder keeps a file of its instance open, so the kernel refuses to remove that one. Safety
// therefore does not depend on the pid in the name.
void remove_stale(int instances) {
  Descriptor folder(openat(instances, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const CHandle<DIR, closedir> listing(folder ? fdopendir(folder.get()) : nullptr);
  if (!listing) return;
  folder.release();
  std::vector<std::string> names;
  while (const dirent* entry = readdir(listing.get())) {
    if (may_be_stale(entry->d_name)) names.emplace_back(entry->d_name);
  }
  for (const std::string& name : names) unlinkat(instances, name.c_str(), AT_REMOVEDIR);
}

}  // namespace

Result<std::unique_ptr<FtraceInstance>> FtraceInstance::create() {
  const Descriptor tracefs = TRY(open_tracefs());
  Descriptor instances(openat(tracefs.get(), "instances", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!instances) return failure("enter tracefs");
  remove_stale(instances.get());
  std::unique_ptr<FtraceInstance> instance(new FtraceInstance(std::move(instances)));
  TRY(instance->claim_folder());
  TRY(instance->stop());
  TRY(instance->write("trace_clock", "mono"));
  // An instance inherits its options from the top level. We need `overwrite`, because only then does a page
  // show where events were lost. record-cmd and record-tgid are left alone, because changing one of them here
  // would change it for the events of every instance.
  for (const char* option : {"overwrite", "disable_on_free"}) TRY(instance->write("trace_options", option));
  for (const char* option : {"nostacktrace", "nouserstacktrace"})
    (void)instance->write("trace_options", option);  // not every kernel has them
  return instance;
}

// Until `claim_` is open, another recorder may take the new folder for stale and remove it. We then try
// again.
Result<> FtraceInstance::claim_folder() {
  constexpr int kMostTries = 20;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const std::string name = fmt::format("{}{}-{}", kPrefix, getpid(), monotonic_now());
    if (mkdirat(instances_.get(), name.c_str(), 0750) != 0) return failure("create an ftrace instance");
    name_ = name;
    claim_ = open("tracing_on", O_RDONLY);
    if (claim_) return Ok{};
    if (errno != ENOENT && errno != ENODEV) break;
  }
  return failure("open our ftrace instance");
}

FtraceInstance::~FtraceInstance() {
  pipes_.clear();
  free_buffer_.reset();
  claim_.reset();
  // The removal fails while someone reads one of the instance's files. If that goes on, the next run removes
  // the instance.
  constexpr int kMostTries = 10;
  constexpr useconds_t kPauseUs = 10'000;
  for (int tries = name_.empty() ? 0 : kMostTries; tries > 0; --tries) {
    if (unlinkat(instances_.get(), name_.c_str(), AT_REMOVEDIR) == 0 || errno != EBUSY) break;
    usleep(kPauseUs);
  }
}

Descriptor FtraceInstance::open(const std::string& file, int flags) const {
  return Descriptor(openat(instances_.get(), (name_ + "/" + file).c_str(), flags | O_CLOEXEC));
}

std::optional<std::string> FtraceInstance::read(const std::string& file) const {
  return read_small_file(name_ + "/" + file, instances_.get());
}

Result<> FtraceInstance::write(const std::string& file, std::string_view value) const {
  const Descriptor setting = open(file, O_WRONLY);
  if (setting && write_all(setting.get(), value)) return Ok{};
  return failure(fmt::format("set ftrace's {} to {}", file, value));
}

Result<> FtraceInstance::open_pipes(std::size_t cpu_slots) {
  for (std::size_t cpu = 0; cpu < cpu_slots; ++cpu) {
    pipes_.push_back(open(fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu), O_RDONLY | O_NONBLOCK));
    if (!pipes_.back() && errno != ENOENT)
      return failure(fmt::format("open the trace buffer of core {}", cpu));
  }
  // Check that some descriptors are left. Without any, /proc would seem to have no threads.
  constexpr std::size_t kSpares = 8;
  std::vector<Descriptor> spares;
  while (spares.size() < kSpares) {
    if (!spares.emplace_back(fcntl(claim_.get(), F_DUPFD_CLOEXEC, 0))) return failure("open enough files");
  }
  return Ok{};
}

Result<> FtraceInstance::start(const std::vector<std::string>& events, std::size_t buffer_bytes) {
  // Before Linux 6.7, the top-level buffer grows to its usual size when the events of any instance are first
  // used. If we resized our buffer before that, the top-level one would keep its tiny boot size for good. So
  // touch an event first.
  TRY(write("events/" + events.front() + "/enable", "0"));
  free_buffer_ = open("free_buffer", O_WRONLY);
  if (!free_buffer_) return failure("open ftrace's free_buffer");
  TRY(write("buffer_size_kb", std::to_string(buffer_bytes / 1024)));
  for (const std::string& event : events) TRY(write("events/" + event + "/enable", "1"));
  return write("tracing_on", "1");
}

Result<> FtraceInstance::copy_markers(std::size_t buffer_bytes) {
  // If an instance that takes copies is stopped, everyone's writes to trace_marker fail. So this one must
  // keep running even if we are killed.
  TRY(write("trace_options", "nodisable_on_free"));
  free_buffer_ = open("free_buffer", O_WRONLY);
  if (!free_buffer_) return failure("open ftrace's free_buffer");
  TRY(write("buffer_size_kb", std::to_string(buffer_bytes / 1024)));
  TRY(write("tracing_on", "1"));
  return write("trace_options", "copy_trace_marker");
}

std::uint64_t FtraceInstance::dropped(CpuId cpu) const {
  const std::string stats = read(fmt::format("per_cpu/cpu{}/stats", cpu)).value_or("");
  std::uint64_t count = 0;
  for (const char* key : {"commit overrun:", "dropped events:"})
    count += parse_number<std::uint64_t>(find_line(stats, key).value_or("")).value_or(0);
  return count;
}

}  // namespace schedwhy
