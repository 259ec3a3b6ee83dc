#include "capture/names/name_reader.hpp"

#include <fcntl.h>
#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <mutex>

#include "base/descriptor.hpp"
#include "capture/names/containers.hpp"
#include "capture/names/title.hpp"
#include "sys/files.hpp"
#include "sys/helper_list.hpp"
#include "sys/process.hpp"

namespace schedwhy {
namespace {

// A look takes some microseconds, and a container's first one some milliseconds. After this long, its thread
// is left behind, and a new one goes on with the other processes.
constexpr Nanos kStuckLook = 250 * kMillisecond;
constexpr std::size_t kMostNameThreads = 8;

std::string read_command_line(const std::string& folder) {
  // Java's main class comes after its class path, which can be very long.
  constexpr std::size_t kMostBytes = 32 << 10;
  const Descriptor file(open((folder + "/cmdline").c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  return file && read_at(file.get(), 0, kMostBytes, bytes) ? bytes : "";
}

class ProcessNameLookup {
 public:
  explicit ProcessNameLookup(const CaptureOptions& options)
      : anonymous_(options.anonymous_objects), look_up_container_(options.look_up_container) {}

  std::optional<ProcessNames> names_of(std::uint32_t pid, const std::string& program) {
    std::string folder = "/proc/" + std::to_string(pid);
    std::string command_line = read_command_line(folder);
    if (command_line.empty()) command_line = read_command_line(folder = proc_folder_of(pid));
    if (command_line.empty()) return std::nullopt;
    ProcessNames names = container_names(container_id_in(read_small_file(folder + "/cgroup").value_or("")));
    names.title = title_in(command_line, program, anonymous_);
    return names;
  }

 private:
  ProcessNames container_names(const std::string& id) {
    // This is more than a machine runs at once, and bounds the memory of a capture with no end.
    constexpr std::size_t kMostContainers = 4096;
    if (id.empty() || anonymous_ || look_up_container_ == nullptr)
      return {.container = short_container_id(id)};
    if (containers_.size() >= kMostContainers) containers_.clear();
    const auto [known, is_new] = containers_.try_emplace(id);
    if (is_new) known->second = look_up_container_(id);
    return known->second;
  }

  bool anonymous_;
  decltype(CaptureOptions::look_up_container) look_up_container_;
  std::map<std::string, ProcessNames> containers_;
};

}  // namespace

struct NameReader::Shared {
  explicit Shared(const CaptureOptions& options) : blank_lookup(options) {}

  void serve(std::uint64_t own_turn) {
    const ListedThread listed(Helper::Kind::shares_locks);
    ProcessNameLookup lookup = blank_lookup;
    std::unique_lock lock(mutex);
    for (;;) {
      if (const auto has_work = [&] { return turn != own_turn || !asked.empty(); }; !has_work()) {
        const Waiting waiting;
        changed.wait(lock, has_work);
      }
      if (turn != own_turn) break;
      Look look = std::move(asked.front());
      asked.pop_front();
      busy_since = monotonic_now();
      lock.unlock();
      look.names = lookup.names_of(look.pid, look.program);
      lock.lock();
      finished.push_back(std::move(look));
      if (turn == own_turn) busy_since.reset();
      if (asked.empty()) changed.notify_all();
    }
    --threads;
  }

  const ProcessNameLookup blank_lookup;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Look> asked;
  std::vector<Look> finished;
  std::optional<Nanos> busy_since;
  std::uint64_t turn = 0;  // A thread ends once this has moved on.
  std::size_t threads = 0;
};

NameReader::NameReader(const CaptureOptions& options) : shared_(std::make_shared<Shared>(options)) {}

NameReader::~NameReader() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->asked.clear();
  const bool is_free = shared_->changed.wait_for(lock, std::chrono::nanoseconds(kStuckLook),
                                                 [this] { return !shared_->busy_since; });
  ++shared_->turn;
  lock.unlock();
  shared_->changed.notify_all();
  is_free ? thread_.join() : thread_.detach();
}

std::size_t NameReader::waiting() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->asked.size();
}

// The caller holds the lock.
void NameReader::start_thread() {
  if (thread_.joinable()) thread_.detach();
  shared_->busy_since.reset();
  // The new thread must take no signal that is meant for the program.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    thread_ = std::thread([shared = shared_, turn = ++shared_->turn] { shared->serve(turn); });
    ++shared_->threads;
  } catch (const std::system_error&) {
    thread_ = {};  // The next call of `ask` tries again.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void NameReader::ask(std::vector<Look> looks) {
  std::unique_lock lock(shared_->mutex);
  std::ranges::move(looks, std::back_inserter(shared_->asked));
  if (shared_->asked.empty()) return;
  const bool is_stuck = shared_->busy_since && monotonic_now() - *shared_->busy_since > kStuckLook;
  if ((!thread_.joinable() || is_stuck) && shared_->threads < kMostNameThreads) start_thread();
  lock.unlock();
  shared_->changed.notify_all();
}

std::vector<NameReader::Look> NameReader::take(Nanos patience) {
  std::unique_lock lock(shared_->mutex);
  if (patience > 0) {
    const Waiting waiting;
    shared_->changed.wait_for(lock, std::chrono::nanoseconds(patience),
                              [this] { return shared_->asked.empty() && !shared_->busy_since; });
  }
  return std::exchange(shared_->finished, {});
}

}  // namespace schedwhy
