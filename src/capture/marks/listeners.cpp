#include "capture/marks/listeners.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

#include <filesystem>

#include "sys/process.hpp"

namespace schedwhy {
namespace {

// Each container costs a descriptor, and a system call in every poll.
constexpr std::size_t kMostContainers = 256;

Descriptor new_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// Returns a name like "net:[4026531840]", or an empty one if the process has gone.
std::string namespace_of(const std::string& folder, const char* kind) {
  std::error_code ignored;
  return std::filesystem::read_symlink(folder + "/ns/" + kind, ignored);
}

// A socket stays in the namespace where it was made, so only a temporary thread has to enter that namespace.
Descriptor new_socket_in_namespace_of(const std::string& folder) {
  struct Task {
    Descriptor network;
    Descriptor socket;
  } task{Descriptor(open((folder + "/ns/net").c_str(), O_RDONLY | O_CLOEXEC)), {}};
  const auto make = [](void* argument) -> void* {
    Task& its = *static_cast<Task*>(argument);
    if (setns(its.network.get(), CLONE_NEWNET) == 0) its.socket = new_socket();
    return nullptr;
  };
  if (pthread_t thread{}; task.network && pthread_create(&thread, nullptr, make, &task) == 0)
    pthread_join(thread, nullptr);
  return std::move(task.socket);
}

}  // namespace

MarkListeners::MarkListeners()
    : own_(new_socket(), untrusted_, MarkListener::Place::own_namespace),
      own_network_(namespace_of("/proc/thread-self", "net")),
      own_users_(namespace_of("/proc/thread-self", "user")) {}

MarkListeners::Reach MarkListeners::listen_for(std::uint32_t pid, const std::string& folder) {
  // In another user namespace our uid shows as nobody, and a program announces nothing to that user.
  if (namespace_of(folder, "user") != own_users_) return Reach::never;
  const std::string network = namespace_of(folder, "net");
  if (network == own_network_) return own_.is_open() ? Reach::always : Reach::never;
  if (!containers_.contains(network)) {
    if (containers_.size() == kMostContainers) return Reach::never;
    containers_[network].listener = std::make_unique<MarkListener>(
        new_socket_in_namespace_of(folder), untrusted_, MarkListener::Place::container);
  }
  Container& container = containers_[network];
  container.pids.insert(pid);
  return container.listener->is_open() ? Reach::from_now_on : Reach::never;
}

bool MarkListeners::is_in_other_namespace(const std::string& folder) const {
  const std::string users = namespace_of(folder, "user");
  const std::string network = namespace_of(folder, "net");
  return (!users.empty() && users != own_users_) || (!network.empty() && network != own_network_);
}

std::vector<MarkClient> MarkListeners::take_clients(Nanos now, bool last) {
  std::vector<MarkClient> clients;
  const auto take = [&](MarkListener& listener) {
    std::ranges::move(listener.take_clients(now, last), std::back_inserter(clients));
    overflowed_ = overflowed_ || listener.overflowed();
  };
  take(own_);
  for (auto& [network, container] : containers_) take(*container.listener);
  if (now >= next_sweep_) {
    // The sweep reads /proc for each container, so it is not done at every poll.
    constexpr Nanos kSweepPeriod = kSecond;
    next_sweep_ = now + kSweepPeriod;
    close_unused();
  }
  untrusted_.close_in_background();
  return clients;
}

// Our socket would otherwise keep a namespace and its network devices alive after its last process has
// exited.
void MarkListeners::close_unused() {
  for (auto entry = containers_.begin(); entry != containers_.end();) {
    const auto has_left = [&entry](std::uint32_t pid) {
      return namespace_of(proc_folder_of(pid), "net") != entry->first;
    };
    Container& container = entry->second;
    std::set<std::uint32_t>& pids = container.pids;
    // One remaining process is enough to keep the listener. The others are checked only when the set has
    // doubled, to keep it small.
    pids.erase(pids.begin(), std::ranges::find_if_not(pids, has_left));
    if (pids.size() > 2 * container.pids_after_pruning) {
      std::erase_if(pids, has_left);
      container.pids_after_pruning = pids.size();
    }
    entry = pids.empty() ? containers_.erase(entry) : std::next(entry);
  }
}

}  // namespace schedwhy
