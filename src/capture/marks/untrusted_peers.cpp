#include "capture/marks/untrusted_peers.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "capture/marks/peek.hpp"

namespace schedwhy {
namespace {

// New connections are refused while more threads than this are closing, or more connections than this wait
// for a thread.
constexpr long kMostThreads = 16;
constexpr std::size_t kMostDiscarded = 1024;

// Blocks all signals for its lifetime. A thread or child that starts meanwhile then runs none of the
// program's handlers.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

struct Inspection {
  int connection;
  std::optional<bool> is_memory;
};

// Runs in a child that shares our memory but has its own descriptors. We resume as soon as the child releases
// the memory. An exit does that before it closes files, so a blocking close cannot hold us up.
int inspect(void* argument) {
  Inspection& inspection = *static_cast<Inspection*>(argument);
  // Close the other descriptors, so that a child that gets stuck keeps none of our files open. close_range
  // needs Linux 5.9.
  if (syscall(SYS_dup3, inspection.connection, 0, 0) == 0) inspection.connection = 0;
  syscall(SYS_close_range, inspection.connection + 1, ~0U, 0);
  if (const int file = peek_at_descriptor(inspection.connection); file >= 0)
    inspection.is_memory = fcntl(file, F_GET_SEALS) >= 0;
  return 0;
}

// Reads all the messages, so that the last close of the connection cannot block us or a forked child.
void discard_messages(int connection) {
  // An empty message and the end of the stream both read as 0 bytes. With SO_PASSCRED and no room for the
  // credentials, a message also sets MSG_CTRUNC.
  const int yes = 1;
  setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
  shutdown(connection, SHUT_RDWR);
  for (msghdr message{};
       recvmsg(connection, &message, MSG_DONTWAIT) >= 0 && (message.msg_flags & MSG_CTRUNC) != 0;)
    message = {};
}

}  // namespace

bool UntrustedPeers::is_untrusted(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
         (peer.uid != 0 && peer.uid != geteuid());
}

std::optional<bool> UntrustedPeers::passes_memory(int connection) {
  Inspection inspection{connection, std::nullopt};
  constexpr std::size_t kChildStackBytes = 64 << 10;
  std::vector<std::max_align_t> stack(kChildStackBytes / sizeof(std::max_align_t));
  const SignalsBlocked blocked;
  // The child sends no SIGCHLD, so the host program's own calls of wait do not see it.
  const pid_t child = clone(inspect, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &inspection);
  if (child > 0) discarded().children.push_back(child);
  return inspection.is_memory;
}

UntrustedPeers::Discarded& UntrustedPeers::discarded() {
  if (discarded_ == nullptr) discarded_ = new Discarded{{}, {}, {}, token_};
  return *discarded_;
}

void UntrustedPeers::discard(UnsharedDescriptor connection) {
  discarded().connections.push_back(std::move(connection));
}

void UntrustedPeers::discard_listener(UnsharedDescriptor listener) {
  discarded().listener = std::move(listener);
}

void UntrustedPeers::close_in_background() {
  if (discarded_ == nullptr) return;
  const SignalsBlocked blocked;
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, close_discarded, discarded_) != 0) return;
  pthread_detach(thread);
  discarded_ = nullptr;
}

bool UntrustedPeers::is_overloaded() const {
  return token_.use_count() > kMostThreads ||
         (discarded_ != nullptr && discarded_->connections.size() > kMostDiscarded);
}

void* UntrustedPeers::close_discarded(void* discarded) {
  const std::unique_ptr<Discarded> left(static_cast<Discarded*>(discarded));
  left->listener.reset();
  for (UnsharedDescriptor& connection : left->connections) {
    discard_messages(connection.get());
    connection.reset();
  }
  for (const pid_t child : left->children) waitpid(child, nullptr, __WALL);
  return nullptr;
}

}  // namespace schedwhy
